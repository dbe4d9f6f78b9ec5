package session

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// query is a statement with its values, ready to send.
type query struct {
	sql    string
	types  []uint32
	values [][]byte
	key    string // tells apart queries that need different prepared statements
}

// takesParameters reports whether the statement has variables, and PostgreSQL accepts $1 in it.
func takesParameters(s *race.Statement) bool {
	return len(s.Parts) > 1 && sqltext.Classify(sqltext.Tokens(s.SQL)).TakesParameters()
}

// bind sends as parameters the values whose type a literal would lose, and when
// sustained also those that would make each run of the statement a different text.
// The rest are literals, which fit wherever PostgreSQL wants a constant. It
// reports false if a variable is unknown.
func bind(s *race.Statement, lookup func(string) (expr.Value, bool), sustained bool) (query, bool) {
	var q query
	var sql strings.Builder
	sql.Grow(len(s.SQL) + 32)
	var bound []string
	var suffix []byte
	for _, part := range s.Parts {
		if part.Variable == "" {
			sql.WriteString(part.SQL)
			continue
		}
		value, ok := lookup(part.Variable)
		if !ok {
			return q, false
		}
		if part.AsText {
			value = value.AsText()
		}
		oid := parameterType(value, sustained)
		if oid == 0 {
			sql.WriteString(" " + value.Literal() + " ")
			continue
		}
		// One number for each variable, or GROUP BY would not match the select list.
		i := slices.Index(bound, part.Variable)
		if i < 0 {
			i, bound = len(bound), append(bound, part.Variable)
			q.types, q.values = append(q.types, oid), append(q.values, nil)
			if value.Kind != expr.Null {
				q.values[i] = []byte(value.Text)
			}
			suffix = strconv.AppendUint(append(suffix, ' '), uint64(oid), 10)
		}
		sql.WriteString(" $" + strconv.Itoa(i+1) + " ")
	}
	q.sql = sql.String()
	q.key = q.sql + string(suffix)
	return q, true
}

// parameterType is the type to send a value as, or 0 for a literal.
func parameterType(value expr.Value, sustained bool) uint32 {
	switch value.Type {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.UnknownOID, pgtype.RecordOID, voidOID:
		return 0
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		if value.Kind == expr.Null {
			return pgtype.Int4OID
		}
	case 0:
	default:
		return value.Type
	}
	if !sustained || value.Kind != expr.Number {
		return 0
	}
	// The type that the literal would have, so that f(:n) finds f(int).
	switch n, err := strconv.ParseInt(value.Text, 10, 64); {
	case err != nil:
		return pgtype.NumericOID
	case n == int64(int32(n)):
		return pgtype.Int4OID
	}
	return pgtype.Int8OID
}

const voidOID = 2278
