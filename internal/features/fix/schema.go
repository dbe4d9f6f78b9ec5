package fix

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/syntax/clause"
)

//go:embed schema.sql
var schemaQuery string

// schema holds the tables by name. Of two with one name it has that on the search path.
type schema map[string]table

type table struct {
	SQL        string
	View       bool
	Columns    []column
	Uniques    []unique // the primary key first
	References []reference
}

type column struct{ Name, SQL string }

// unique is a unique index.
type unique struct {
	Name    string
	Primary bool
	Keys    []string // as SQL
	Where   string
}

// reference is a column that holds the key of another table.
type reference struct{ Column, Table, Key string }

func readSchema(ctx context.Context, conn *pgconn.PgConn) (s schema, err error) {
	answer := conn.ExecParams(ctx, schemaQuery, nil, nil, nil, nil).Read()
	if answer.Err != nil {
		return nil, answer.Err
	}
	err = json.Unmarshal(answer.Rows[0][0], &s)
	return s, err
}

// order lists the columns that put a table's rows in one order, as SQL.
func (t table) order() []string {
	if len(t.Uniques) == 0 {
		return nil
	}
	return t.Uniques[0].Keys
}

// column is the column with a name, as SQL, or "".
func (t table) column(name string) string {
	if i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i].SQL
	}
	return ""
}

// parents lists what a table refers to, by foreign keys or only by the names of its columns.
func (s schema) parents(child string) []reference {
	references := slices.Clone(s[child].References)
	for _, c := range s[child].Columns {
		for _, name := range slices.Sorted(maps.Keys(s)) {
			guess := reference{c.Name, name, "id"}
			if (clause.RefersTo(c.Name, name) || clause.RefersTo(c.Name+"_id", name)) && s[name].column("id") != "" && !slices.Contains(references, guess) {
				references = append(references, guess)
			}
		}
	}
	return references
}

// keys is a block's Keys, also for an INSERT that does not list its columns.
func (s schema) keys(b clause.Block) []clause.Pair {
	rows, columns := b.Rows(), s[b.Table().Name].Columns
	if len(rows) != 1 || len(b.Columns()) > 0 {
		return b.Keys()
	}
	var keys []clause.Pair
	for i, value := range rows[0][:min(len(columns), len(rows[0]))] {
		keys = append(keys, clause.Pair{Column: columns[i].Name, SQL: columns[i].SQL, Value: value})
	}
	return keys
}

func valueOf(pairs []clause.Pair, column string) (clause.Part, bool) {
	if i := slices.IndexFunc(pairs, func(p clause.Pair) bool { return p.Column == column }); i >= 0 {
		return pairs[i].Value, true
	}
	return clause.Part{}, false
}
