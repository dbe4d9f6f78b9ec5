package footprint

import "slices"

// condition picks rows of a table. The zero condition picks all.
type condition struct {
	// test is true of the rows that it picks.
	test *expression
	// With a key, it picks the rows whose test gives what key gives for that row.
	key *expression
	row *row
}

// question is an expression's value for the rows of a table that agree in its columns.
type question struct {
	table       int
	sql, values string
}

// What evaluate gives besides values. No boolean or hash looks like them.
const (
	null      = "NULL"
	undecided = "?"
)

// picks reports whether c may pick the row.
func (a *Analyzer) picks(c condition, r *row) bool {
	picks, sure := a.decide(c, r)
	return picks || !sure
}

func (a *Analyzer) surelyPicks(c condition, r *row) bool {
	picks, sure := a.decide(c, r)
	return picks && sure
}

func (a *Analyzer) picksAny(c condition, rows []*row) bool {
	return slices.ContainsFunc(rows, func(r *row) bool { return a.picks(c, r) })
}

// picksChange reports whether c may pick the row before or after a change.
func (a *Analyzer) picksChange(c condition, ch *change) bool {
	return ch.unknown() || ch.old != nil && a.picks(c, ch.old) || ch.new != nil && a.picks(c, ch.new)
}

func (a *Analyzer) decide(c condition, r *row) (picks, sure bool) {
	if c.test == nil {
		return true, true
	}
	want := "true"
	if c.key != nil {
		if want = a.evaluate(c.key, c.row); want == null || want == undecided {
			return false, want == null
		}
	}
	got := a.evaluate(c.test, r)
	return got == want, got != undecided
}

// evaluate has PostgreSQL work out an expression for a row, so that every
// operator and collation means what it means to the workers. It asks about the
// run's other rows of that table in the same query, and remembers the answers.
func (a *Analyzer) evaluate(e *expression, r *row) string {
	ask := func(r *row) question { return question{r.table.Position, e.sql, r.project(e.columns)} }
	wanted := ask(r)
	if answer, ok := a.answers[wanted]; ok {
		return answer
	}
	const remembered, batch = 200_000, 500
	if len(a.answers) > remembered {
		clear(a.answers)
	}
	rows, asked := []*row{r}, map[question]bool{wanted: true}
	for _, other := range a.log.rows[r.table.Position] {
		if q := ask(other); len(rows) < batch && !asked[q] && a.answers[q] == "" {
			rows, asked[q] = append(rows, other), true
		}
	}
	// One row that makes the expression fail must not decide the answer for another.
	for _, rows := range [][]*row{rows, rows[:1]} {
		if answers, ok := a.server.query("SELECT (" + e.sql + ")::text FROM " + rowsAsTable(rows, e.columns) + " ORDER BY racedemo_number"); ok {
			for i, answer := range answers {
				if a.answers[ask(rows[i])] = string(answer[0]); answer[0] == nil {
					a.answers[ask(rows[i])] = null
				}
			}
			return a.answers[wanted]
		}
	}
	a.answers[wanted] = undecided
	return undecided
}

// committed finds the rows that a test picks now. It reports false if there are too many.
func (a *Analyzer) committed(table *Relation, test *expression) ([]*row, bool) {
	where := "true"
	if test != nil {
		where = test.sql
	}
	found, ok := a.server.query("SELECT pg_catalog.concat(racedemo.*) FROM ONLY " + table.Qualified + " AS racedemo WHERE " + where + " LIMIT " + itoa(maxRows+1))
	rows := make([]*row, len(found))
	for i, text := range found {
		rows[i], _ = parseRow(table, string(text[0]))
	}
	if !ok || len(rows) > maxRows || slices.Contains(rows, nil) {
		return nil, false
	}
	a.log.rows[table.Position] = append(a.log.rows[table.Position], rows...)
	return rows, true
}
