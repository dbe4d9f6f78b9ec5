package footprint

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// row is one version of a row.
type row struct {
	table  *Relation
	text   string   // as PostgreSQL prints a record
	values []string // each column as an SQL literal
}

// parseRow reads the record that text starts with, and returns the rest. The row
// is nil if it does not fit the table, as when a worker has altered that.
func parseRow(table *Relation, text string) (*row, string) {
	r := &row{table: table}
	var value strings.Builder
	quoted, null := false, true
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && i+1 < len(text) && (c == '\\' || c == '"' && text[i+1] == '"'):
			i++
			value.WriteByte(text[i])
		case c == '"':
			quoted, null = !quoted, false
		case quoted || c != ',' && c != ')':
			null = false
			value.WriteByte(c)
		default:
			literal := "NULL"
			if !null {
				literal = sqltext.Quote(value.String())
			}
			r.values, null = append(r.values, literal), true
			if value.Reset(); c == ')' && len(r.values) == len(table.Columns) {
				r.text = text[:i+1]
				return r, text[i+1:]
			}
		}
	}
	return nil, ""
}

func (r *row) value(column string) string { return r.values[r.table.column(column)] }

// project is what the row holds in some columns, as SQL.
func (r *row) project(columns []string) string {
	if len(columns) == 1 {
		return r.value(columns[0])
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = r.value(column)
	}
	return strings.Join(values, ", ")
}

// rowsAsTable is SQL for a table that holds some columns of the rows, and their numbers from 0.
func rowsAsTable(rows []*row, columns []string) string {
	table := rows[0].table
	selected, tuples := []string{"column1 AS racedemo_number"}, make([]string, len(rows))
	for i, name := range columns {
		selected = append(selected, table.Columns[table.column(name)].cast("column"+itoa(i+2))+" AS "+quoteName(name))
	}
	for i, r := range rows {
		tuples[i] = "(" + strings.TrimSuffix(itoa(i)+", "+r.project(columns), ", ") + ")"
	}
	return "(SELECT " + strings.Join(selected, ", ") + " FROM (VALUES " + strings.Join(tuples, ", ") + ") AS given) AS given"
}

// change is the writing of one row. An insert has no old row and a delete no new
// one. With neither, it stands for any changes to the table.
type change struct {
	table    *Relation
	old, new *row
	by       *Execution
	number   int     // in its run, from 1
	first    *change // the first change of the same row
}

func (c *change) unknown() bool { return c.old == nil && c.new == nil }

// alters reports whether any of the columns differs between the old row and the new.
func (c *change) alters(columns []string) bool {
	return c.old == nil || c.new == nil ||
		slices.ContainsFunc(columns, func(column string) bool { return c.old.value(column) != c.new.value(column) })
}

// versions is the old row and the new, where it has them.
func (c *change) versions() []*row {
	return slices.DeleteFunc([]*row{c.old, c.new}, func(r *row) bool { return r == nil })
}

func sameRow(a, b *row) bool {
	return a != nil && b != nil && a.table == b.table && a.text == b.text
}
