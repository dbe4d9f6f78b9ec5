package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/footprint"
)

// Keeper shuts and opens gates in one database, one at a time.
type Keeper struct {
	conn    *pgconn.PgConn
	catalog *footprint.Catalog

	installed bool            // the pause functions exist
	sites     []string        // what each pause point is called; the first is that of WithPoints
	equipped  map[uint32]bool // the tables and functions that have pause points
}

// NewKeeper uses conn, which has a transaction open while a gate is shut.
func NewKeeper(conn *pgconn.PgConn, catalog *footprint.Catalog) *Keeper {
	return &Keeper{conn: conn, catalog: catalog, equipped: map[uint32]bool{}, sites: []string{"after locking a row"}}
}

// tableModes are the modes that a statement asks for by name. The gate takes the
// weakest mode that conflicts with each.
var tableModes = []struct{ held, gate string }{
	{"ShareUpdateExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareRowExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"AccessExclusiveLock", "ACCESS SHARE"},
}

// Shut takes the gate's lock ahead of the backend pid, which is about to run s. It
// reports false when there is no such lock, someone holds it, or s would not wait for it.
func (k *Keeper) Shut(ctx context.Context, g Gate, s *footprint.Statement, pid uint32) (bool, error) {
	sql := k.lock(g, pid)
	if sql == "" || !g.suits(s) {
		return false, nil
	}
	results, err := k.conn.Exec(ctx, "BEGIN; "+sql).ReadAll()
	if err != nil && !taken(err) {
		return false, err
	}
	if err == nil && len(results[len(results)-1].Rows) > 0 {
		return true, nil
	}
	return false, k.Open(ctx)
}

// lock is SQL that returns a row if it gets the gate's lock, and never waits.
func (k *Keeper) lock(g Gate, pid uint32) string {
	table := k.table(g.A)
	switch {
	case g.Kind == Point:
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
		return fmt.Sprintf("LOCK TABLE ONLY %s IN %s MODE NOWAIT; SELECT", table.Qualified, tableModes[g.B].gate)
	}
	return ""
}

func (k *Keeper) table(position int64) *footprint.Relation {
	if position >= int64(len(k.catalog.Relations)) {
		return nil
	}
	return k.catalog.Relations[position]
}

// Open lets the statement go on.
func (k *Keeper) Open(ctx context.Context) error {
	return k.conn.Exec(ctx, "ROLLBACK").Close()
}

// Where says in words where the backend pid, which is at the gate, has stopped.
func (k *Keeper) Where(ctx context.Context, g Gate, pid uint32) (string, error) {
	if g == Start {
		return "just after taking its snapshot", nil
	}
	switch g.Kind {
	case Row:
		return fmt.Sprintf("as it locks row %d of %s", g.B, k.table(g.A).Name), nil
	case Upgrade:
		return fmt.Sprintf("as it takes row %d of %s for itself", g.B, k.table(g.A).Name), nil
	case Table:
		return "as it locks the table " + k.table(g.A).Name, nil
	case Advisory:
		if g.C == 1 {
			return fmt.Sprintf("as it takes advisory lock %d", g.A<<32|g.B), nil
		}
		return fmt.Sprintf("as it takes advisory lock (%d, %d)", int32(g.A), int32(g.B)), nil
	}
	rows, err := k.query(ctx, fmt.Sprintf(
		"SELECT objid FROM pg_locks WHERE pid = %d AND locktype = 'advisory' AND classid = %d", pid, siteKey))
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return k.sites[number(rows[0][0])], nil
}

// Held lists the locks that the backend pid, which has just run s, may have
// taken in it. A gate at each shows whether their order matters.
func (k *Keeper) Held(ctx context.Context, s *footprint.Statement, pid uint32) ([]Gate, error) {
	locks, err := k.query(ctx, fmt.Sprintf(`SELECT locktype, coalesce(relation, classid), objid, objsubid, mode
		FROM pg_locks WHERE pid = %d AND locktype IN ('advisory', 'relation') ORDER BY 1, relation::regclass::text, 2, 3, 4, 5`, pid))
	if err != nil {
		return nil, err
	}
	var named, rows []Gate
	var rowTables []*footprint.Relation
	for _, lock := range locks {
		id, mode := number(lock[1]), string(lock[4])
		position := slices.IndexFunc(k.catalog.Relations, func(r *footprint.Relation) bool { return int64(r.OID) == id })
		strong := slices.IndexFunc(tableModes, func(m struct{ held, gate string }) bool { return m.held == mode })
		switch {
		case string(lock[0]) == "advisory":
			named = append(named, Gate{Advisory, id, number(lock[2]), number(lock[3])})
		case position < 0:
		case strong >= 0:
			named = append(named, Gate{Kind: Table, A: int64(position), B: int64(strong)})
		case mode != "AccessShareLock":
			table := k.catalog.Relations[position]
			if table.Kind == "r" && slices.Contains(s.Locked, table) && !slices.Contains(rowTables, table) {
				rowTables = append(rowTables, table)
			}
		}
	}
	for _, table := range rowTables {
		locked, err := k.lockedRows(ctx, table)
		if err != nil {
			return nil, err
		}
		for _, g := range sample(locked) {
			if rows = append(rows, g); s.Shares && slices.Contains(s.Written, table) {
				rows = append(rows, Gate{Kind: Upgrade, A: g.A, B: g.B})
			}
		}
	}
	return slices.DeleteFunc(append(sample(named), rows...), func(g Gate) bool { return !g.suits(s) || k.lock(g, pid) == "" }), nil
}

// lockedRows finds the rows that anyone holds, by trying to lock them.
func (k *Keeper) lockedRows(ctx context.Context, table *footprint.Relation) ([]Gate, error) {
	rows, err := k.query(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = 1;
		SELECT n FROM (SELECT ctid, xmax, row_number() OVER (ORDER BY ctid) FROM ONLY %[1]s) AS numbered (place, locker, n)
		WHERE locker::text <> '0' AND NOT EXISTS (SELECT FROM ONLY %[1]s AS t WHERE t.ctid = numbered.place FOR NO KEY UPDATE SKIP LOCKED) ORDER BY n`,
		table.Qualified))
	if taken(err) {
		return nil, nil // the whole table is locked, so its rows cannot be contended
	}
	gates := make([]Gate, len(rows))
	for i, row := range rows {
		gates[i] = Gate{Kind: Row, A: int64(table.Position), B: number(row[0])}
	}
	return gates, err
}

// taken reports whether a lock could not be had at once, or a worker has dropped its table.
func taken(err error) bool {
	const lockNotAvailable, undefinedTable, undefinedSchema, wrongObjectType = "55P03", "42P01", "3F000", "42809"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{lockNotAvailable, undefinedTable, undefinedSchema, wrongObjectType}, failure.Code)
}

// sample thins out a long list. A statement may go through it from either end.
func sample(gates []Gate) []Gate {
	if len(gates) <= Every {
		return gates
	}
	var some []Gate
	for position := int64(1); position < int64(len(gates)); position = After(position) {
		some = append(some, gates[position-1])
	}
	return append(some, gates[len(gates)-1])
}

func (k *Keeper) query(ctx context.Context, sql string) ([][][]byte, error) {
	results, err := k.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1].Rows, nil
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64) // the server's own integers
	return n
}
