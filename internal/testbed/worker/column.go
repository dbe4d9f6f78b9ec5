package worker

import (
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
)

// Value reads a column that arrived in PostgreSQL's text format.
func Value(oid uint32, text []byte) expr.Value {
	value := expr.Value{Kind: expr.Text, Text: string(text), Type: oid}
	switch {
	case text == nil:
		value.Kind = expr.Null
	case oid == pgtype.BoolOID:
		value = expr.Boolean(value.Text == "t")
		value.Type = oid
	case oid == pgtype.Int2OID, oid == pgtype.Int4OID, oid == pgtype.Int8OID,
		oid == pgtype.NumericOID, oid == pgtype.Float4OID, oid == pgtype.Float8OID:
		value.Kind = expr.Number
	}
	return value
}

// Cell reads a column for display. A huge value is cut, so that it is not kept.
func Cell(name string, oid uint32, text []byte) result.Cell {
	const longest = 2000
	if len(text) > longest {
		return result.Cell{Name: name, Text: strings.ToValidUTF8(string(text[:longest]), "") + "…"}
	}
	return Value(oid, text).Cell(name)
}
