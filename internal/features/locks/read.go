package locks

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

//go:embed backends.sql
var backendsQuery string

// maxRows is how many row locks are read from one table.
const maxRows = 1000

// scene is what the server said at one look.
type scene struct {
	backends []backend
	rows     map[uint32][]testbed.RowLock // by table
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
	found := scene{rows: map[uint32][]testbed.RowLock{}}
	backends, err := testbed.QueryJSON[backend](ctx, s.Conn, backendsQuery)
	if err != nil {
		return found, err
	}
	var pids, tables []uint32
	for _, b := range backends {
		pids = append(pids, b.PID)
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
		if found.rows[table], err = testbed.LockedRows(ctx, s.Conn, table, maxRows); err != nil && !isRefusal(err) {
			return found, err
		}
	}
	return found, nil
}

// isRefusal reports whether a table could not be read for what a terminal did
// to it, such as locking or dropping it.
func isRefusal(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == worker.QueryCanceled || !db.IsFault(failure))
}
