package pause

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
)

// Controller arms and opens points in one database, one at a time.
type Controller struct {
	conn    *pgconn.PgConn
	catalog *footprint.Catalog

	installed    bool            // the pause functions exist
	sites        []string        // what each pause point is called; the first is that of WithPoints
	instrumented map[uint32]bool // the tables and functions that have pause points
}

// NewController uses conn, which has a transaction open while a pause point is armed.
func NewController(conn *pgconn.PgConn, catalog *footprint.Catalog) *Controller {
	return &Controller{conn: conn, catalog: catalog, instrumented: map[uint32]bool{}, sites: []string{words.AfterRowLock}}
}

// tableModes are the modes that a statement asks for by name. The pause point takes the
// weakest mode that conflicts with each.
var tableModes = []struct{ held, point string }{
	{"ShareUpdateExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareRowExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"AccessExclusiveLock", "ACCESS SHARE"},
}

// Arm takes the pause point's lock ahead of the backend pid, which is about to run s. It
// reports false when there is no such lock, someone holds it, or s would not wait for it.
func (c *Controller) Arm(ctx context.Context, g Point, s *footprint.Statement, pid uint32) (bool, error) {
	sql := c.lock(g, pid)
	if sql == "" || !g.suits(s) {
		return false, nil
	}
	results, err := c.conn.Exec(ctx, "BEGIN; "+sql).ReadAll()
	if err != nil && !taken(err) {
		return false, err
	}
	if err == nil && len(results[len(results)-1].Rows) > 0 {
		return true, nil
	}
	return false, c.Release(ctx)
}

// lock is SQL that returns a row if it gets the pause point's lock, and never waits.
func (c *Controller) lock(g Point, pid uint32) string {
	table := c.table(g.A)
	switch {
	case g.Kind == Nth:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_xact_lock(%d, %d)", pointKey-g.A, pid)
	case g.Kind == Advisory && g.C == 1:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_xact_lock('%d'::int8)", g.A<<32|g.B)
	case g.Kind == Advisory:
		return fmt.Sprintf("SELECT WHERE pg_try_advisory_xact_lock('%d'::int4, '%d'::int4)", int32(g.A), int32(g.B))
	case table == nil || g.Kind != Table && (table.Kind != "r" || g.B < 1):
		return ""
	case g.Kind != Table:
		return fmt.Sprintf("SET LOCAL lock_timeout = 1; SELECT FROM ONLY %[1]s WHERE ctid = (SELECT ctid FROM ONLY %[1]s ORDER BY ctid OFFSET %d LIMIT 1) FOR %s SKIP LOCKED",
			table.Qualified, g.B-1, map[Kind]string{Row: "NO KEY UPDATE", Upgrade: "SHARE"}[g.Kind])
	case g.B < int64(len(tableModes)) && (table.Kind == "r" || table.Kind == "p"):
		return fmt.Sprintf("LOCK TABLE ONLY %s IN %s MODE NOWAIT; SELECT", table.Qualified, tableModes[g.B].point)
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
	return c.conn.Exec(ctx, "ROLLBACK").Close()
}

// Where says in words where the backend pid, which is at the pause point, has stopped.
func (c *Controller) Where(ctx context.Context, g Point, pid uint32) (string, error) {
	if g == Start {
		return words.AfterSnapshot, nil
	}
	switch g.Kind {
	case Row:
		return words.AtRowLock(g.B, c.table(g.A).Name), nil
	case Upgrade:
		return words.AtUpgrade(g.B, c.table(g.A).Name), nil
	case Table:
		return words.AtTableLock(c.table(g.A).Name), nil
	case Advisory:
		if g.C == 1 {
			return words.AtAdvisoryLock(g.A<<32 | g.B), nil
		}
		return words.AtAdvisoryLock(int64(int32(g.A)), int64(int32(g.B))), nil
	}
	rows, err := c.query(ctx, fmt.Sprintf(
		"SELECT objid FROM pg_locks WHERE pid = %d AND locktype = 'advisory' AND classid = %d", pid, siteKey))
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return c.sites[number(rows[0][0])], nil
}

// Held lists the locks that the backend pid, which has just run s, may have
// taken in it. A pause point at each shows whether their order matters.
func (c *Controller) Held(ctx context.Context, s *footprint.Statement, pid uint32) ([]Point, error) {
	locks, err := c.query(ctx, fmt.Sprintf(`SELECT locktype, coalesce(relation, classid), objid, objsubid, mode
		FROM pg_locks WHERE pid = %d AND locktype IN ('advisory', 'relation') ORDER BY 1, relation::regclass::text, 2, 3, 4, 5`, pid))
	if err != nil {
		return nil, err
	}
	var named, rows []Point
	var rowTables []*footprint.Relation
	for _, lock := range locks {
		id, mode := number(lock[1]), string(lock[4])
		position := slices.IndexFunc(c.catalog.Relations, func(r *footprint.Relation) bool { return int64(r.OID) == id })
		strong := slices.IndexFunc(tableModes, func(m struct{ held, point string }) bool { return m.held == mode })
		switch {
		case string(lock[0]) == "advisory":
			named = append(named, Point{Advisory, id, number(lock[2]), number(lock[3])})
		case position < 0:
		case strong >= 0:
			named = append(named, Point{Kind: Table, A: int64(position), B: int64(strong)})
		case mode != "AccessShareLock":
			table := c.catalog.Relations[position]
			if table.Kind == "r" && slices.Contains(s.Locked, table) && !slices.Contains(rowTables, table) {
				rowTables = append(rowTables, table)
			}
		}
	}
	for _, table := range rowTables {
		locked, err := c.lockedRows(ctx, table)
		if err != nil {
			return nil, err
		}
		for _, g := range sample(locked) {
			if rows = append(rows, g); s.Shares && slices.Contains(s.Written, table) {
				rows = append(rows, Point{Kind: Upgrade, A: g.A, B: g.B})
			}
		}
	}
	return slices.DeleteFunc(append(sample(named), rows...), func(g Point) bool { return !g.suits(s) || c.lock(g, pid) == "" }), nil
}

// lockedRows finds the rows that anyone holds, by trying to lock them.
func (c *Controller) lockedRows(ctx context.Context, table *footprint.Relation) ([]Point, error) {
	rows, err := c.query(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = 1;
		SELECT n FROM (SELECT ctid, xmax, row_number() OVER (ORDER BY ctid) FROM ONLY %[1]s) AS numbered (place, locker, n)
		WHERE locker::text <> '0' AND NOT EXISTS (SELECT FROM ONLY %[1]s AS t WHERE t.ctid = numbered.place FOR NO KEY UPDATE SKIP LOCKED) ORDER BY n`,
		table.Qualified))
	if taken(err) {
		return nil, nil // the whole table is locked, so its rows cannot be contended
	}
	points := make([]Point, len(rows))
	for i, row := range rows {
		points[i] = Point{Kind: Row, A: int64(table.Position), B: number(row[0])}
	}
	return points, err
}

// taken reports whether a lock could not be had at once, or a worker has dropped its table.
func taken(err error) bool {
	const lockNotAvailable, undefinedTable, undefinedSchema, wrongObjectType = "55P03", "42P01", "3F000", "42809"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{lockNotAvailable, undefinedTable, undefinedSchema, wrongObjectType}, failure.Code)
}

// sample thins out a long list. A statement may go through it from either end.
func sample(points []Point) []Point {
	if len(points) <= Every {
		return points
	}
	var some []Point
	for position := int64(1); position < int64(len(points)); position = After(position) {
		some = append(some, points[position-1])
	}
	return append(some, points[len(points)-1])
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
