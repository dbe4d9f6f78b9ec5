package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/explore/footprint"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// maxRows is the largest table that is read after every step.
const maxRows = 10_000

// source is a table to show.
type source struct {
	name, query string
	key         []string // the columns of its primary key
}

// table is what is committed in a source.
type table struct {
	source
	rows []result.Row
	// unread says why there are no rows to show.
	unread string
}

const keyQuery = `SELECT attname, quote_ident(attname) FROM pg_index
JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
WHERE indrelid = $1::regclass AND indisprimary ORDER BY attnum`

// touched finds the tables that the sessions may read or change, in the order met.
func touched(ctx context.Context, s *testbed.Testbed) ([]source, error) {
	catalog, err := footprint.Load(ctx, s.Conn, s.Isolation.SQL())
	if err != nil {
		return nil, err
	}
	var relations []*footprint.Relation
	for _, session := range s.Strategy.Sessions {
		for command := range race.Walk(session.Body) {
			if statement, ok := command.(*race.Statement); ok {
				analysed := catalog.Analyse(statement.SQL)
				relations = slices.Concat(relations, analysed.Written, analysed.Read)
			}
		}
	}
	var sources []source
	for _, relation := range view.Distinct(relations, func(r *footprint.Relation) *footprint.Relation { return r }) {
		if relation.Kind != "r" {
			continue
		}
		key := s.Conn.ExecParams(ctx, keyQuery, [][]byte{[]byte(relation.Qualified)}, nil, nil, nil).Read()
		if key.Err != nil {
			return nil, key.Err
		}
		found, order := source{name: relation.Name}, ""
		for _, column := range key.Rows {
			found.key, order = append(found.key, string(column[0])), order+string(column[1])+", "
		}
		found.query = fmt.Sprintf("SELECT * FROM ONLY %s ORDER BY %sctid LIMIT %d", relation.Qualified, order, maxRows+1)
		sources = append(sources, found)
	}
	return sources, nil
}

// committed reads the tables while no worker moves. Its connection is at READ
// COMMITTED, which SERIALIZABLE workers never notice, and gives way to any table lock.
func committed(ctx context.Context, database *db.Database, sources []source) ([]table, error) {
	conn, err := database.Connect(ctx, db.Settings{})
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, "SET lock_timeout = '20ms'").Close(); err != nil {
		return nil, err
	}
	tables := make([]table, len(sources))
	for i, from := range sources {
		if tables[i], err = read(ctx, conn, from); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func read(ctx context.Context, conn *pgconn.PgConn, from source) (table, error) {
	t := table{source: from}
	answer := conn.ExecParams(ctx, from.query, nil, nil, nil, nil).Read()
	switch failure, refused := errors.AsType[*pgconn.PgError](answer.Err); {
	case refused && failure.Code == worker.LockNotAvailable:
		t.unread = "locked against readers"
	case refused && !db.IsFault(failure):
		t.unread = failure.Message
	case answer.Err != nil:
		return t, answer.Err
	case len(answer.Rows) > maxRows:
		t.unread = fmt.Sprint("more than ", maxRows, " rows")
	default:
		for _, values := range answer.Rows {
			row := make(result.Row, len(values))
			for i, field := range answer.FieldDescriptions {
				row[i] = worker.Cell(field.Name, field.DataTypeOID, values[i])
			}
			t.rows = append(t.rows, row)
		}
	}
	return t, nil
}

// change is a row as it was at the start and as it is now. Either may be nil.
type change struct{ was, is result.Row }

func (c change) some() bool { return !slices.Equal(c.was, c.is) }

// at reports whether one column of a row that is still there has changed.
func (c change) at(column int) bool {
	return column < min(len(c.was), len(c.is)) && c.was[column] != c.is[column]
}

// since pairs a table's rows with those at the start, by key or else by all their values.
func (t table) since(start table) []change {
	unmatched := map[string][]result.Row{}
	for _, row := range start.rows {
		unmatched[t.identity(row)] = append(unmatched[t.identity(row)], row)
	}
	match := func(row result.Row) (was result.Row) {
		if id := t.identity(row); len(unmatched[id]) > 0 {
			was, unmatched[id] = unmatched[id][0], unmatched[id][1:]
		}
		return was
	}
	var changes []change
	for _, row := range t.rows {
		if start.unread != "" {
			changes = append(changes, change{row, row}) // nothing is known to have changed
		} else {
			changes = append(changes, change{match(row), row})
		}
	}
	for _, row := range start.rows {
		if gone := match(row); gone != nil {
			changes = append(changes, change{was: gone})
		}
	}
	return changes
}

func (t table) identity(row result.Row) string {
	var id strings.Builder
	for _, cell := range row {
		if len(t.key) == 0 || slices.Contains(t.key, cell.Name) {
			fmt.Fprint(&id, cell.Text, cell.Bare, "\x00")
		}
	}
	return id.String()
}
