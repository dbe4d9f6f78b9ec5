package starter

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/features/serverlog"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// session is a transaction from the log, as lines of a race file.
type session struct {
	name  string
	lines []string
}

func newSession(t serverlog.Transaction, d *Draft) session {
	statements := slices.Clone(t.Statements)
	for i, sql := range statements {
		statements[i] = strings.ToValidUTF8(sql, "?")
	}
	raiseLevel(statements, d)
	endings := make([]string, len(statements))
	passIDs(statements, endings, d)
	check, condition, end := existenceCheck(statements, endings, d)

	s := session{lines: []string{fmt.Sprintf("-- Backend %d.", t.PID)}}
	if t.NoStart {
		s.lines = append(s.lines, "-- MISSING: the earlier statements of this request.")
	}
	indent := ""
	for i, sql := range statements {
		if t.NoEnd && i == len(statements)-1 {
			s.lines = append(s.lines, indent+"-- The log goes no further. Add anything that the request does next.")
		}
		if i == end {
			s.lines, indent = append(s.lines, `\endif`), ""
		}
		s.lines = append(s.lines, indent+line(sql, endings[i], d))
		if i == check {
			s.lines, indent = append(s.lines, "-- A guess: the request inserts only if it finds no row.", `\if `+condition), "  "
		}
	}
	if indent != "" {
		s.lines = append(s.lines, `\endif`)
	}
	return s
}

// line writes a statement so that nothing in it is read as part of the race file.
func line(sql, ending string, d *Draft) string {
	scanner, depth, whole := sqltext.NewScanner(sql), 0, true
	for token := range scanner.All() {
		switch {
		case token.Kind == sqltext.Placeholder:
			d.miss("The log lacks the values for $1, $2 and so on. They are logged with log_statement = 'all', " +
				"unless log_parameter_max_length is 0; or write them in by hand.")
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
		whole = whole && !token.Is(`\`, "stdin") && !scanner.Unclosed()
	}
	if !whole || depth != 0 {
		d.miss("A statement is cut short in the log, or needs data that is not logged. It is left as a comment: complete it by hand. " +
			"A deadlock's report keeps only track_activity_query_size bytes of each.")
		return comment("MISSING: the rest of "+sql) + "\nSELECT 'complete the statement above'::regclass;"
	}
	if ending == "" {
		return sql + ";"
	}
	return sql + " " + ending
}

// raiseLevel names the isolation level that a serialization failure implies, when
// it came from a default that the log does not show.
func raiseLevel(statements []string, d *Draft) {
	if d.Chosen.SQLState != serverlog.SerializationFailure || sqltext.LevelIn(strings.Join(statements, " ")) != sqltext.ReadCommitted {
		return
	}
	level := "REPEATABLE READ"
	if strings.Contains(d.Chosen.Message, "read/write dependencies") {
		level = "SERIALIZABLE"
	}
	d.guess("The log names no isolation level, but this error needs " + level + ", so the file sets that.")
	if at := slices.IndexFunc(statements, func(sql string) bool { return classOf(sql) == sqltext.Begin }); at >= 0 {
		statements[at] = "BEGIN ISOLATION LEVEL " + level
	} else {
		statements[0] = "SET default_transaction_isolation = '" + level + "';\n" + statements[0]
	}
}

func classOf(sql string) sqltext.Class { return sqltext.Classify(sqltext.Tokens(sql)) }

// passIDs hands on the id of each new row, since the scratch database will generate another than the log has.
func passIDs(statements, endings []string, d *Draft) {
	for i, sql := range statements {
		insert := clause.Main(sql)
		if outputs := insert.Outputs(); insert.Verb != clause.Insert || len(insert.Rows()) != 1 || len(outputs) == 0 ||
			outputs[0].Column != "id" || slices.Contains(insert.Columns(), "id") {
			continue
		}
		table, prefix := insert.Table().Name, fmt.Sprintf("new%d_", i)
		logged := ""
		for later := i + 1; later < len(statements); later++ {
			block := clause.Main(statements[later])
			for _, pair := range slices.Concat(block.Keys(), block.Assignments()) {
				value, literal := pair.Value.Literal()
				refers := clause.RefersTo(pair.Column, table) || pair.Column == "id" && block.Verb == clause.Update && block.Table().Name == table
				if literal && refers && (logged == value || logged == "" && !keyed(statements[:i], table, value)) {
					logged, statements[later], endings[i] = value, pair.Value.Replace(":"+prefix+"id"), `\gset `+prefix
					d.guess("Ids that the log gives for new rows are replaced by those that the inserts return.")
					break
				}
			}
		}
	}
}

// keyed reports whether one of the statements names the row of a table with an id.
func keyed(statements []string, table, id string) bool {
	return slices.ContainsFunc(statements, func(sql string) bool {
		block := clause.Main(sql)
		return slices.ContainsFunc(block.Keys(), func(key clause.Pair) bool {
			value, _ := key.Value.Literal()
			return value == id && (clause.RefersTo(key.Column, table) || key.Column == "id" && block.Names(table))
		})
	})
}

// existenceCheck finds the query that looked for the row which a duplicate key's
// insert then made. Without that decision the second request would always fail.
// It returns the query's index, the condition, and where the branch ends; or -1.
func existenceCheck(statements, endings []string, d *Draft) (check int, condition string, end int) {
	for check = len(statements) - 1; check >= 0 && d.Chosen.SQLState == serverlog.UniqueViolation; check-- {
		if !slices.ContainsFunc(statements[check+1:], func(sql string) bool { return looksFor(statements[check], clause.Main(sql)) }) {
			continue
		}
		query := clause.Main(statements[check])
		switch first := query.Outputs()[0]; {
		case !sqltext.IsName(first.Column) && (query.Aggregates() || len(query.Tables) == 0):
			continue
		case first.Value.At(0).Is("count"):
			condition, endings[check] = ":"+first.Column+" = 0", `\gset`
		case first.Value.At(0).Is("exists"):
			condition, endings[check] = "NOT :"+first.Column, `\gset`
		case query.Aggregates():
			continue
		default:
			condition = ":ROW_COUNT = 0"
		}
		d.guess(`A log shows no decisions. The \if before the insert is a guess: compare it with the code.`)
		for end = check + 1; end < len(statements) && !classOf(statements[end]).In(sqltext.Begin, sqltext.Commit); {
			end++
		}
		if end < len(statements) && classOf(statements[end]) == sqltext.Begin {
			end = len(statements)
		}
		return check, condition, end
	}
	return -1, "", -1
}

// looksFor reports whether a query asks only for values that an insert stores in the same table.
func looksFor(sql string, insert clause.Block) bool {
	if insert.Verb != clause.Insert || clause.Main(sql).Verb != clause.Select || len(clause.Main(sql).Outputs()) == 0 {
		return false
	}
	found := false
	for _, block := range clause.Blocks(sql) {
		for _, token := range block.Clause(clause.Where).Tokens {
			if !block.Names(insert.Table().Name) || token.Kind != sqltext.String && token.Kind != sqltext.Number {
				continue
			}
			if found = slices.ContainsFunc(insert.Keys(), func(key clause.Pair) bool {
				value, _ := key.Value.Literal()
				return strings.EqualFold(value, token.Value())
			}); !found {
				return false
			}
		}
	}
	return found
}
