package pause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
)

// Rewrite turns sql, which is s with its values, into a statement that has the same
// result and passes the points of that kind which no trigger or function gives it.
func (c *Controller) Rewrite(kind Kind, s Statement, sql string) string {
	if kind == Fine {
		sql = apply(sql, c.fineEdits(sqltext.Tokens(sql), false))
	}
	if !s.LockingQuery || kind != Nth && kind != Fine {
		return sql
	}
	// The OFFSET is 0. It is worked out before any row is read, which makes it
	// Start, and it keeps the WHERE from being moved inside, ahead of the locks.
	tokens := sqltext.Statements(sql)[0]
	return fmt.Sprintf("SELECT * FROM (SELECT * FROM (%s) AS racedemo OFFSET racedemo_pause.start()::int) AS racedemo WHERE NOT racedemo_pause.pause(%d)",
		sql[:tokens[len(tokens)-1].End()], rowLockSite)
}

// edit replaces the text between two offsets.
type edit struct {
	from, to int
	text     string
}

func apply(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	copied := 0
	for _, e := range edits {
		out.WriteString(text[copied:e.from] + e.text)
		copied = e.to
	}
	return out.String() + text[copied:]
}

// fineEdits adds the Fine points to a statement or a body.
func (c *Controller) fineEdits(tokens []sqltext.Token, body bool) []edit {
	if block, ok := doBlock(tokens); ok {
		rewritten := c.rewriteBody(&footprint.Function{Language: "plpgsql", Body: block.Value()}, func(statement string) string {
			return c.call("fine", words.InBlock(statement))
		})
		return []edit{{block.Offset, block.End(), " " + sqltext.Quote(rewritten)}}
	}
	var edits []edit
	for _, query := range lockingQueries(tokens, body) {
		first, end := query[0], query[len(query)-1].End()
		opening := edit{first.Offset, first.Offset, "SELECT * FROM ("}
		if first.Is("perform") {
			opening = edit{first.Offset, first.End(), "PERFORM FROM (SELECT"}
		}
		// A condition on the whole row stays outside the query, and so comes after its
		// lock. OFFSET would do that too, but also keep the user's conditions out.
		edits = append(edits, opening, edit{end, end, fmt.Sprintf(") AS racedemo WHERE NOT racedemo_pause.fine(%d, racedemo IS NULL)", rowLockSite)})
	}
	for i := range tokens {
		if callsWrapped(tokens, i) && !definesSchema(tokens[:i+1]) {
			edits = append(edits, namesake(tokens, i))
		}
	}
	return edits
}

// namesake makes the built-in name at i refer to racedemo's own object of that name.
func namesake(tokens []sqltext.Token, i int) edit {
	from := tokens[i].Offset
	if sqltext.At(tokens, i-1).Is(".") {
		from = tokens[i-2].Offset
	}
	return edit{from, tokens[i].Offset, "racedemo_pause."}
}

// HideLocks makes a statement blind to the locks of a counted point in pg_locks.
func HideLocks(sql string) string {
	var edits []edit
	tokens := sqltext.Tokens(sql)
	for i, token := range tokens {
		if token.Is("pg_locks") && !sqltext.At(tokens, i+1).Is(".") {
			edits = append(edits, namesake(tokens, i))
		}
	}
	return apply(sql, edits)
}

// ReadsOnlyPgLocks reports whether HideLocks hides all that s could see of a pause.
func (s Statement) ReadsOnlyPgLocks() bool {
	tokens := sqltext.Tokens(s.SQL)
	return sqltext.Has(tokens, "pg_locks") && !sqltext.Has(tokens, "pg_blocking_pids", "wait_event", "wait_event_type")
}

// definesSchema reports whether the statement that the tokens end in is DDL, which would store a call.
func definesSchema(tokens []sqltext.Token) bool {
	for i := len(tokens) - 1; i >= 0 && !tokens[i].Is(";"); i-- {
		if tokens[i].Is("create", "alter") {
			return true
		}
	}
	return false
}

// doBlock finds the body of a DO statement in PL/pgSQL.
func doBlock(tokens []sqltext.Token) (body sqltext.Token, ok bool) {
	if sqltext.Classify(tokens) != sqltext.Do {
		return body, false
	}
	for i, token := range tokens {
		if language := sqltext.At(tokens, i-1).Is("language"); language && token.Value() != "plpgsql" {
			return body, false
		} else if !language && token.Kind == sqltext.String {
			body, ok = token, true
		}
	}
	return body, ok
}

// lockingQueries finds the queries with FOR UPDATE or the like that can lock
// several rows unseen: those in parentheses and, in a body, those that stand alone.
func lockingQueries(tokens []sqltext.Token, body bool) [][]sqltext.Token {
	var queries [][]sqltext.Token
	for start, token := range tokens {
		before := sqltext.At(tokens, start-1)
		alone := body && (start == 0 || before.Is(";", "begin", "atomic", "then", "else", "loop", "in", "query"))
		if !token.Is("select", "with", "perform") || !before.Is("(") && !alone {
			continue
		}
		end, depth, locks, plain := start, 0, false, true
		for ; end < len(tokens) && (depth > 0 || !tokens[end].Is(")", ";", "loop")); end++ {
			switch token := tokens[end]; {
			case token.Is("("):
				depth++
			case token.Is(")"):
				depth--
			case locksRows(tokens, end):
				locks = locks || depth == 0
			case token.Is("into", "insert", "update", "delete"):
				plain = false // INTO takes one row, and a write cannot be put in a subquery
			}
		}
		if locks && plain {
			queries = append(queries, tokens[start:end])
		}
	}
	return queries
}

// locksRows reports whether the token at i is the last word of FOR UPDATE or the like.
func locksRows(tokens []sqltext.Token, i int) bool {
	return tokens[i].Is("update", "share") && sqltext.At(tokens, i-1).Is("for", "key")
}

// wrapped is a built-in function that acts at once on what other workers see. It
// has a namesake that passes a Fine point first.
type wrapped struct {
	name, returns string
	signatures    [][]string
}

var wrappedFunctions = func() []wrapped {
	all := []wrapped{
		{"nextval", "int8", [][]string{{"regclass"}}},
		{"setval", "int8", [][]string{{"regclass", "int8"}, {"regclass", "int8", "boolean"}}},
	}
	keys := [][]string{{"int8"}, {"int4", "int4"}}
	for _, mode := range []string{"", "_shared"} {
		all = append(all, wrapped{"pg_advisory_unlock" + mode, "boolean", keys})
		for _, lock := range []string{"advisory_lock", "advisory_xact_lock"} {
			all = append(all, wrapped{"pg_" + lock + mode, "void", keys}, wrapped{"pg_try_" + lock + mode, "boolean", keys})
		}
	}
	return all
}()

// callsWrapped reports whether the token at i names a wrapped function in a call.
func callsWrapped(tokens []sqltext.Token, i int) bool {
	return sqltext.At(tokens, i+1).Is("(") &&
		(!sqltext.At(tokens, i-1).Is(".") || sqltext.At(tokens, i-2).Value() == "pg_catalog") &&
		slices.ContainsFunc(wrappedFunctions, func(w wrapped) bool { return w.name == tokens[i].Value() })
}

// wrappers defines the namesakes. They cost what built-in functions do, so that
// conditions are tested in the same order.
func (c *Controller) wrappers() string {
	var sql strings.Builder
	for _, w := range wrappedFunctions {
		verb := "RETURN"
		if w.returns == "void" {
			verb = "PERFORM"
		}
		for _, types := range w.signatures {
			fmt.Fprintf(&sql, "CREATE FUNCTION racedemo_pause.%[1]s(%s) RETURNS %s LANGUAGE plpgsql STRICT COST 1 AS "+
				"'BEGIN PERFORM %s; %s pg_catalog.%[1]s(%[6]s); END';", w.name, strings.Join(types, ", "), w.returns,
				c.call("fine", words.BeforeCall(w.name)), verb, strings.Join([]string{"$1", "$2", "$3"}[:len(types)], ", "))
		}
	}
	return sql.String()
}
