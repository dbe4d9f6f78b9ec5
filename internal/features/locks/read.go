package locks

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/testbed"
)

var (
	//go:embed backends.sql
	backendsQuery string
	//go:embed rows.sql
	rowsQuery string
)

// maxRows is how many row locks are read from one table.
const maxRows = 1000

// scene is what the server said at one look.
type scene struct {
	backends []backend
	rows     map[uint32][]rowLock // by table
	waits    testbed.Waits
}

type backend struct {
	PID                uint32
	State, Query, Sent string
	Event              string // what it waits on
	Locks              []lock
}

// lock is a row of pg_locks.
type lock struct {
	Type, Mode string
	Granted    bool
	OID        uint32 // of a user's table or view; else 0
	Table      string
	Tuple, XID string
	Key        string // of an advisory lock
}

type rowLock struct {
	Tuple, XID string
	Key        string // such as "id = 1"; empty when there is no primary key
}

// locksRows reports whether this is the table lock that goes with locking or writing rows.
func (l lock) locksRows() bool {
	return l.Type == "relation" && l.OID != 0 && (l.Mode == "RowShareLock" || l.Mode == "RowExclusiveLock")
}

// xids lists the transaction and subtransactions that a backend has open.
func (b backend) xids() []string {
	var xids []string
	for _, l := range b.Locks {
		if l.Type == "transactionid" && l.Granted && l.Mode == "ExclusiveLock" {
			xids = append(xids, l.XID)
		}
	}
	return xids
}

func read(ctx context.Context, s *testbed.Testbed) (scene, error) {
	found := scene{rows: map[uint32][]rowLock{}}
	backends, err := ask[backend](ctx, s.Conn, backendsQuery)
	if err != nil {
		return found, err
	}
	var pids, tables []uint32
	var xids []string
	for _, b := range backends {
		pids, xids = append(pids, b.PID), append(xids, b.xids()...)
		for _, l := range b.Locks {
			if l.locksRows() && !slices.Contains(tables, l.OID) {
				tables = append(tables, l.OID)
			}
		}
	}
	found.backends = backends
	if found.waits, err = s.Waits(ctx, pids, func(uint32) bool { return true }); err != nil {
		return found, err
	}
	for _, table := range tables {
		if found.rows[table], err = lockedRows(ctx, s.Conn, table, xids); err != nil && !isRefusal(err) {
			return found, err
		}
	}
	return found, nil
}

func lockedRows(ctx context.Context, conn *pgconn.PgConn, table uint32, xids []string) ([]rowLock, error) {
	query, err := value(ctx, conn, rowsQuery, strconv.FormatUint(uint64(table), 10))
	if query == nil || err != nil {
		return nil, err
	}
	return ask[rowLock](ctx, conn, string(query), "{"+strings.Join(xids, ",")+"}", strconv.Itoa(maxRows))
}

// isRefusal reports whether a table could not be read for what a terminal did
// to it, such as locking or dropping it.
func isRefusal(err error) bool {
	const timedOut = "57014"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == timedOut || !db.IsFault(failure))
}

// ask runs a query that returns a JSON array.
func ask[T any](ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) (items []T, err error) {
	text, err := value(ctx, conn, sql, args...)
	if err == nil {
		err = json.Unmarshal(text, &items)
	}
	return items, err
}

// value runs a query for its one value, which is nil if there is no row.
func value(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([]byte, error) {
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	answer := conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	if len(answer.Rows) == 0 {
		return nil, answer.Err
	}
	return answer.Rows[0][0], answer.Err
}
