package pause

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// Controller arms and releases the pause points of one database, one at a time.
type Controller struct {
	conn    *pgconn.PgConn
	catalog *footprint.Catalog

	installed    bool            // the pause functions exist
	instrumented map[uint32]bool // the tables and functions that have been given points
	reindexed    map[uint32]bool // the tables that have been given points in their indexes
	refused      map[uint32]bool // those of either sort that the server would not let be changed
	constraints  map[uint32][]constraint

	mutex sync.Mutex // workers add sites as they rewrite their statements
	sites []string   // where each counted point is, in words
}

// NewController uses conn, which holds a lock, and may have a transaction open, while a point is armed.
func NewController(conn *pgconn.PgConn, catalog *footprint.Catalog) *Controller {
	return &Controller{
		conn: conn, catalog: catalog,
		instrumented: map[uint32]bool{}, reindexed: map[uint32]bool{}, refused: map[uint32]bool{},
		sites: []string{rowLockSite: words.AfterRowLock},
	}
}

const rowLockSite = 0

// site numbers a place in the SQL.
func (c *Controller) site(where string) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i := slices.Index(c.sites, where); i >= 0 {
		return i
	}
	c.sites = append(c.sites, where)
	return len(c.sites) - 1
}

// Arm takes the point's lock ahead of the backend pid, which is about to run s. It
// reports false when there is no such lock, someone holds it, or s would not wait for it.
func (c *Controller) Arm(ctx context.Context, p Point, s Statement, pid uint32) (bool, error) {
	sql := c.lock(p, pid)
	// Such DDL waits for any transaction in which it has seen a snapshot, so by chance for this one.
	tokens := sqltext.Tokens(s.SQL)
	concurrent := sqltext.Classify(tokens) == sqltext.DDL && sqltext.Has(tokens, "concurrently") && !sqltext.Has(tokens, "refresh")
	if sql == "" || !p.suits(s) || concurrent {
		return false, nil
	}
	// An open transaction would hold up a worker's CREATE INDEX CONCURRENTLY.
	if !p.Kind.Counted() {
		sql = "BEGIN; " + sql
	}
	rows, err := c.query(ctx, sql)
	if err != nil && !unavailable(err) {
		return false, err
	}
	if len(rows) > 0 {
		return true, nil
	}
	return false, c.Release(ctx)
}

// lock is SQL that returns a row if it gets the point's lock, and never waits.
func (c *Controller) lock(p Point, pid uint32) string {
	table := c.table(p.A)
	switch {
	case p.Kind == Nth:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_lock(%d, %d)", nthKey-p.A, pid)
	case p.Kind.Counted():
		return fmt.Sprintf("SELECT setval('racedemo_pause.countdown', %d) WHERE pg_try_advisory_lock(%d, %d)", p.A, p.Kind.key(), pid)
	case p.Kind == Advisory && p.C == 1:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_xact_lock('%d'::int8)", p.A<<32|p.B)
	case p.Kind == Advisory:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_xact_lock('%d'::int4, '%d'::int4)", int32(p.A), int32(p.B))
	case table == nil || p.Kind != Table && (table.Kind != "r" || p.B < 1):
		return ""
	case p.Kind != Table:
		return fmt.Sprintf("SET LOCAL lock_timeout = 1; SELECT FROM ONLY %[1]s WHERE ctid = (SELECT ctid FROM ONLY %[1]s ORDER BY ctid OFFSET %d LIMIT 1) FOR %s SKIP LOCKED",
			table.Qualified, p.B-1, map[Kind]string{Row: "NO KEY UPDATE", Upgrade: "SHARE"}[p.Kind])
	case p.B < int64(len(tableModes)) && (table.Kind == "r" || table.Kind == "p"):
		return fmt.Sprintf("LOCK TABLE ONLY %s IN %s MODE NOWAIT; SELECT", table.Qualified, tableModes[p.B].blocker)
	}
	return ""
}

func (c *Controller) table(position int64) *footprint.Relation {
	if position >= int64(len(c.catalog.Relations)) {
		return nil
	}
	return c.catalog.Relations[position]
}

// Release lets the statement go on.
func (c *Controller) Release(ctx context.Context) error {
	if c.conn.TxStatus() == 'I' {
		return c.conn.Exec(ctx, "SELECT pg_advisory_unlock_all()").Close()
	}
	return c.conn.Exec(ctx, "ROLLBACK").Close()
}

// Where says in words where the backend pid, which is at the point, has stopped.
func (c *Controller) Where(ctx context.Context, p Point, pid uint32) (string, error) {
	switch {
	case p == Start:
		return words.AfterSnapshot, nil
	case p.Kind == Row:
		return words.AtRowLock(p.B, c.table(p.A).Name), nil
	case p.Kind == Upgrade:
		return words.AtUpgrade(p.B, c.table(p.A).Name), nil
	case p.Kind == Table:
		return words.AtTableLock(c.table(p.A).Name), nil
	case p.Kind == Advisory && p.C == 1:
		return words.AtAdvisoryLock(p.A<<32 | p.B), nil
	case p.Kind == Advisory:
		return words.AtAdvisoryLock(int64(int32(p.A)), int64(int32(p.B))), nil
	}
	rows, err := c.query(ctx, fmt.Sprintf(
		"SELECT objid FROM pg_locks WHERE pid = %d AND locktype = 'advisory' AND classid = %d", pid, siteKey))
	if err != nil || len(rows) == 0 {
		return "", err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.sites[number(rows[0][0])], nil
}

// unavailable reports whether a lock could not be had at once, or a worker has dropped its table.
func unavailable(err error) bool {
	const undefinedTable, undefinedSchema, wrongObjectType = "42P01", "3F000", "42809"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{worker.LockNotAvailable, undefinedTable, undefinedSchema, wrongObjectType}, failure.Code)
}

func (c *Controller) query(ctx context.Context, sql string) ([][][]byte, error) {
	results, err := c.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1].Rows, nil
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64) // the server's own integers
	return n
}
