package proxy

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// withValues writes the statement for people, with its values in place of $1 and the like.
func (p *portal) withValues() string {
	var sql strings.Builder
	written := 0
	for _, token := range sqltext.Tokens(p.sql) {
		if token.Kind != sqltext.Placeholder {
			continue
		}
		if n, err := strconv.Atoi(token.Text[1:]); err == nil && 1 <= n && n <= len(p.Parameters) {
			sql.WriteString(p.sql[written:token.Offset])
			if literal := p.literal(n - 1); literal[0] == '-' && strings.HasSuffix(sql.String(), "-") {
				sql.WriteString(" " + literal) // two dashes would start a comment
			} else {
				sql.WriteString(literal)
			}
			written = token.End()
		}
	}
	return strings.TrimSuffix(sqltext.Compact(sql.String()+p.sql[written:]), ";")
}

var number = regexp.MustCompile(`^-?(0|[1-9]\d{0,17})(\.\d{1,18})?$`)

func (p *portal) literal(i int) string {
	var oid uint32 // most drivers leave the type to the server
	if i < len(p.types) {
		oid = p.types[i]
	}
	text := asText(oid, format(p.ParameterFormatCodes, i), p.Parameters[i])
	switch kind := worker.Value(oid, text).Kind; {
	case text == nil:
		return "NULL"
	case (kind == expr.Number || oid == 0) && number.Match(text):
		return string(text)
	case oid == pgtype.BoolOID && (string(text) == "t" || string(text) == "f"):
		return strconv.FormatBool(string(text) == "t")
	}
	return sqltext.Quote(worker.Cell("", pgtype.TextOID, text).Text)
}

func (p *portal) row(f frame) result.Row {
	var m pgproto3.DataRow
	f.decode(&m)
	row := make(result.Row, len(m.Values))
	for i, value := range m.Values {
		column := pgproto3.FieldDescription{Name: []byte("?column?")}
		if i < len(p.columns) {
			column = p.columns[i]
		}
		text := asText(column.DataTypeOID, format(p.ResultFormatCodes, i), value)
		row[i] = worker.Cell(string(column.Name), column.DataTypeOID, text)
	}
	return row
}

// format reads a list of format codes, in which a single code stands for all.
func format(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgtype.TextFormatCode
	}
	return codes[min(i, len(codes)-1)]
}

// asText gives a value in the text format. One of unknown type is written as bytea is.
func asText(oid uint32, format int16, value []byte) []byte {
	if format == pgtype.TextFormatCode || value == nil {
		return value
	}
	types := pgtype.NewMap()
	if known, ok := types.TypeForOID(oid); ok {
		if decoded, err := known.Codec.DecodeValue(types, oid, format, value); err == nil {
			if text, err := types.Encode(oid, pgtype.TextFormatCode, decoded, []byte{}); err == nil && text != nil {
				return text
			}
		}
	}
	return hex.AppendEncode([]byte(`\x`), value)
}
