package proxy

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/syntax/sqltext"
)

// split cuts a call's messages into one part for each statement that it runs.
func split(messages []frame) [][]frame {
	if len(messages) == 1 && messages[0].kind() == query {
		var m pgproto3.Query
		messages[0].decode(&m)
		var parts [][]frame
		for _, sql := range splitText(m.String) {
			parts = append(parts, []frame{{bytes: encode(&pgproto3.Query{String: sql})}})
		}
		return parts
	}
	isExecute := func(f frame) bool { return f.kind() == execute }
	var parts [][]frame
	for {
		end := slices.IndexFunc(messages, isExecute) + 1
		if end == 0 || !slices.ContainsFunc(messages[end:], isExecute) {
			return append(parts, messages)
		}
		parts, messages = append(parts, slices.Clip(messages[:end])), messages[end:]
	}
}

// splitText cuts SQL at each semicolon that ends a statement. Those between the
// actions of a rule, or in a BEGIN ATOMIC body, do not.
func splitText(sql string) []string {
	var texts []string
	start, parentheses, atomic := 0, 0, false
	for i, piece := range sqltext.Statements(sql) {
		if i > 0 && parentheses <= 0 && !atomic {
			texts, start = append(texts, sql[start:piece[0].Offset]), piece[0].Offset
		}
		atomic = atomic && !piece[0].Is("end")
		for j, token := range piece {
			switch {
			case token.Is("("):
				parentheses++
			case token.Is(")"):
				parentheses--
			case token.Is("atomic") && sqltext.At(piece, j-1).Is("begin"):
				atomic = !sqltext.At(piece, j+1).Is("end")
			}
		}
	}
	return append(texts, sql[start:])
}
