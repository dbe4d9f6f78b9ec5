package pause

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/testbed"
)

// tableMode is a mode that a statement asks for by name, and the weakest that conflicts with it.
type tableMode struct{ held, blocker string }

var tableModes = []tableMode{
	{"ShareUpdateExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareLock", "SHARE UPDATE EXCLUSIVE"},
	{"ShareRowExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"ExclusiveLock", "SHARE UPDATE EXCLUSIVE"},
	{"AccessExclusiveLock", "ACCESS SHARE"},
}

// Held lists the locks that the backend pid, which has just run s, may have taken
// in it. A pause point at each shows whether their order matters.
func (c *Controller) Held(ctx context.Context, s Statement, pid uint32) ([]Point, error) {
	locks, err := c.query(ctx, fmt.Sprintf(`SELECT locktype, coalesce(relation, classid), objid, objsubid, mode
		FROM pg_locks WHERE pid = %d AND locktype IN ('advisory', 'relation') ORDER BY 1, relation::regclass::text, 2, 3, 4, 5`, pid))
	if err != nil {
		return nil, err
	}
	var points []Point
	var rowTables []*footprint.Relation
	for _, lock := range locks {
		id, mode := number(lock[1]), string(lock[4])
		position := slices.IndexFunc(c.catalog.Relations, func(r *footprint.Relation) bool { return int64(r.OID) == id })
		strong := slices.IndexFunc(tableModes, func(m tableMode) bool { return m.held == mode })
		switch {
		case string(lock[0]) == "advisory":
			points = append(points, Point{Advisory, id, number(lock[2]), number(lock[3])})
		case position < 0:
		case strong >= 0:
			points = append(points, Point{Kind: Table, A: int64(position), B: int64(strong)})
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
		for _, p := range locked {
			if points = append(points, p); s.Shares && slices.Contains(s.Written, table) {
				points = append(points, Point{Kind: Upgrade, A: p.A, B: p.B})
			}
		}
	}
	return slices.DeleteFunc(points, func(p Point) bool { return !p.suits(s) || c.lock(p, pid) == "" }), nil
}

// lockedRows gives a point for each row of the table that anyone holds.
func (c *Controller) lockedRows(ctx context.Context, table *footprint.Relation) (points []Point, err error) {
	_, err = c.query(ctx, "BEGIN; LOCK TABLE ONLY "+table.Qualified+" IN ACCESS SHARE MODE NOWAIT")
	if unavailable(err) {
		return nil, c.Release(ctx) // the whole table is locked, so its rows cannot be contended
	} else if err != nil {
		return nil, err
	}
	locks, err := testbed.LockedRows(ctx, c.conn, table.OID, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	tuples := make([]string, len(locks))
	for i, lock := range locks {
		tuples[i] = `"` + lock.Tuple + `"`
	}
	rows, err := c.query(ctx, fmt.Sprintf(`SELECT n FROM (SELECT ctid, row_number() OVER (ORDER BY ctid) FROM ONLY %s) AS numbered (tuple, n)
		WHERE tuple IN (SELECT unnest('{%s}'::tid[])) ORDER BY n`, table.Qualified, strings.Join(tuples, ",")))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		points = append(points, Point{Kind: Row, A: int64(table.Position), B: number(row[0])})
	}
	return points, c.Release(ctx)
}
