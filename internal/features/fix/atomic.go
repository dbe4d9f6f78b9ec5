package fix

import (
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// readings gives, for each variable that holds what was read from a row, the SQL that reads it afresh.
type readings map[string]clause.Part

// readings collects those of a table that are in force at the line at i.
func (f failure) readings(s session, i int, table string) readings {
	known := readings{}
	for _, l := range s.lines[:i] {
		b := l.main()
		for name, value := range l.stored(f.schema) {
			delete(known, name)
			if b.Verb != clause.Select || len(b.Tables) != 1 || !b.Names(table) || b.Aggregates() || value.Constant() {
				continue
			}
			if known[name] = value; len(value.Tokens) > 1 {
				if column, ok := value.Column(); ok {
					known[name] = clause.Of(f.schema[table].column(column))
				}
			}
		}
		if name, value, _ := strings.Cut(l.argument(), " "); l.is("set") {
			if fresh, uses := known.afresh(clause.Of(value)); uses {
				known[name] = clause.Of(fresh)
			} else {
				delete(known, name)
			}
		}
	}
	return known
}

// afresh writes an expression with columns in place of the variables that were read from them.
func (r readings) afresh(expression clause.Part) (sql string, uses bool) {
	return expression.Map(func(_ int, token sqltext.Token) string {
		name, _ := token.Variable()
		value, known := r[name]
		if token.Kind != sqltext.Variable || !known {
			return token.Text
		}
		if uses = true; len(value.Tokens) > 1 && len(expression.Tokens) > 1 {
			return "(" + value.String() + ")"
		}
		return value.String()
	}), uses
}

// foldTheCheck lets the write work from the row as it then is, and decide for itself.
func foldTheCheck(f failure) (changes []change) {
	for _, table := range f.tables[:min(mostTables, len(f.tables))] {
		decides := false
		changed := f.each(func(s session) session {
			for i := len(s.lines) - 1; i >= 0; i-- {
				if b := s.lines[i].main(); s.lines[i].shared && b.Table().Name == table && b.Verb == clause.Update {
					s = f.relative(s, i)
				}
			}
			i := s.first(func(l line) bool {
				b := l.main()
				return l.shared && b.Table().Name == table && (b.Verb == clause.Update || b.Verb == clause.Delete)
			})
			if i >= 0 {
				var folded bool
				s, folded = f.fold(s, i)
				decides = decides || folded
			}
			return s
		})
		c := change{
			kind: result.Atomic, code: changed, spellings: []result.Spelling{spellRelative},
			text: "let the UPDATE of " + table + " work out the new value",
			why:  "An UPDATE that has waited for a row starts from the row's latest version, so no write is lost.",
		}
		if decides {
			c.text, c.spellings = "put the check in the write to "+table+", and go on only if it changed a row", []result.Spelling{spellConditional}
			c.why = "A write that has waited for a row tests its WHERE clause again on the latest version, so the later worker changes nothing."
		}
		changes = append(changes, c)
	}
	return changes
}

// relative turns SET n = :n + 1 into SET n = n + 1.
func (f failure) relative(s session, i int) session {
	b := s.lines[i].main()
	known := f.readings(s, i, b.Table().Name)
	for _, assignment := range slices.Backward(b.Assignments()) {
		fresh, uses := known.afresh(assignment.Value)
		if uses && slices.ContainsFunc(sqltext.Tokens(fresh), func(t sqltext.Token) bool { return t.Value() == assignment.Column }) {
			s = s.edit(i, func(sql string) string { return sql[:assignment.Value.Start()] + fresh + sql[assignment.Value.End():] })
		}
	}
	return s
}

// fold adds the decisions that lead to the write at i to its WHERE clause.
func (f failure) fold(s session, i int) (session, bool) {
	b := s.lines[i].main()
	known, where := f.readings(s, i, b.Table().Name), b.Clause(clause.Where)
	var conditions []string
	decided := -1 // the innermost branch that depends on the row
	for at := i; ; {
		opens, _ := s.branch(at)
		if opens < 0 {
			break
		}
		at, _ = s.decision(at)
		tests := clause.Of(s.lines[opens].argument()).Conjuncts()
		if s.lines[opens].is("else") {
			tests = []clause.Part{clause.Of("NOT (" + s.lines[at].argument() + ")")}
		}
		for _, test := range tests {
			fresh, uses := known.afresh(test)
			// A test that the row exists needs no repeating, and nor does one that the write has.
			exists := len(test.Variables()) == 1 && slices.Contains(where.Variables(), test.Variables()[0]) && test.Has("is")
			if uses && !exists && !slices.ContainsFunc(b.Conditions(), func(c clause.Part) bool { return strings.EqualFold(c.String(), fresh) }) {
				conditions = append(conditions, parenthesized(clause.Of(fresh)))
			}
			if uses && decided < 0 {
				decided = opens
			}
		}
	}
	if decided < 0 {
		return s, false
	}
	if len(conditions) > 0 {
		if b.Has(clause.Where) {
			conditions = slices.Insert(conditions, 0, parenthesized(where))
		}
		s = s.edit(i, func(sql string) string { return b.With(sql, clause.Where, "WHERE "+strings.Join(conditions, " AND ")) })
	}
	return f.guard(s, i), true
}

func parenthesized(condition clause.Part) string {
	if condition.Has("or") {
		return "(" + condition.String() + ")"
	}
	return condition.String()
}

// otherwise is the other branch of the \if and \else that the line at i is in, if there is one.
func (s session) otherwise(i int) []line {
	opens, closes := s.branch(i)
	if opens < 0 {
		return nil
	}
	first, last := s.decision(i)
	if s.lines[closes].is("else") {
		return s.lines[closes+1 : last]
	}
	if _, end := s.branch(first + 1); s.lines[opens].is("else") && end == opens {
		return s.lines[first+1 : opens]
	}
	return nil
}

// guard makes the rest of a branch depend on whether the write at i changed a row,
// and moves that write ahead of the branch's other writes and effects. A worker
// whose write changes nothing does what the decision's other branch does.
func (f failure) guard(s session, i int) session {
	opens, closes := s.branch(i)
	if opens < 0 || s.lines[i+1].readsStatus() {
		return s
	}
	otherwise := s.otherwise(i)
	from := max(opens, s.transactions()[i]) + 1
	if from > opens+1 { // the branch has a transaction of its own, which must end either way
		for closes = i; closes < len(s.lines)-1 && !s.lines[closes].ends(); {
			closes++
		}
		if inner, _ := s.branch(closes); inner != opens {
			return s
		}
	}
	at := from + slices.IndexFunc(s.lines[from:i+1], line.writes)
	if inner, _ := s.branch(at); inner != opens || s.known(i, clause.Of(s.lines[i].Text), f.schema) > at {
		at = i
	}
	ending := []line{command(`\endif`)}
	if len(otherwise) > 0 {
		ending = slices.Concat([]line{command(`\else`)}, copies(otherwise), ending)
	}
	if s = s.move(i, at); at+1 == closes && len(otherwise) == 0 {
		return s
	}
	if at+1 == closes {
		return s.insert(closes, slices.Concat([]line{command(`\if :ROW_COUNT = 0`)}, ending[1:])...)
	}
	return s.insert(closes, ending...).insert(at+1, command(`\if :ROW_COUNT > 0`))
}
