package result

import (
	"bytes"
	"encoding/json"
)

// Row is a database row. It keeps its columns in order, in JSON too.
type Row []Cell

// Cell is one column of a row.
type Cell struct {
	Name string
	Text string // as PostgreSQL prints it, except for "true", "false" and "NULL"
	// Bare marks a number, a boolean or NULL, which need no quotes.
	Bare bool
}

// MarshalJSON writes the row as an object.
func (r Row) MarshalJSON() ([]byte, error) {
	fields := make([][]byte, len(r))
	for i, cell := range r {
		fields[i] = append(append(quote(cell.Name), ':'), cell.json()...)
	}
	return append(append([]byte{'{'}, bytes.Join(fields, []byte{','})...), '}'), nil
}

func (c Cell) json() []byte {
	switch {
	case c.Bare && c.Text == "NULL":
		return []byte("null")
	case c.Bare && json.Valid([]byte(c.Text)): // NaN is a number to PostgreSQL alone
		return []byte(c.Text)
	}
	return quote(c.Text)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
