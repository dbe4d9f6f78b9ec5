package fix

import (
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/race"
)

// The SQLSTATEs that changes answer.
const (
	deadlock             = "40P01"
	serializationFailure = "40001"
	uniqueViolation      = "23505"
	abortedTransaction   = "25P02"
)

// failure is code with what one failing schedule shows about it. Changes are proposed from it.
type failure struct {
	code
	schema    schema
	rules     []race.Never
	isolation result.Isolation
	// failed is the step whose error nothing handled. It has no SQLState if there is none.
	failed result.Step
	// tables holds those on which workers met, starting with that of the stale read.
	tables []string
}

// study marks the lines of the code with what happened to them. Sent reports
// whether a step, of a worker of that session, is that line.
func study(c code, found result.Result, schema schema, sent func(session int, l line, step result.Step) bool) failure {
	f := failure{code: c, schema: schema, isolation: found.Isolation, failed: failedStep(found)}
	steps, shared := found.Steps, make([]bool, len(found.Steps))
	if found.Gap != nil {
		shared[found.Gap.Read] = true
		f.meet(clause.Blocks(steps[found.Gap.Read].SQL))
	}
	blocks := make([][]clause.Block, len(steps))
	for i, step := range steps {
		blocks[i] = clause.Blocks(step.SQL)
		if len(step.WaitedFor) > 0 || step.SQLState != "" {
			shared[i] = true
			f.meet(blocks[i])
		}
		for j, other := range steps[:i] {
			if other.Worker == step.Worker {
				continue
			}
			if table, ok := f.overlap(blocks[i], blocks[j]); ok && !f.missed(step, other) && !f.missed(other, step) {
				shared[i], shared[j] = true, true
				f.meet([]clause.Block{{Tables: []clause.Table{table}}})
			}
		}
	}
	f.sessions = slices.Clone(c.sessions)
	for number := range f.sessions {
		s := &f.sessions[number]
		s.lines = slices.Clone(s.lines)
		for at := range s.lines {
			l := &s.lines[at]
			l.steps, l.shared = nil, false
			for i, step := range steps {
				if l.Command == "" && sent(number, *l, step) {
					l.steps, l.shared = append(l.steps, step), l.shared || shared[i] && l.works()
				}
			}
			l.shared = l.shared || f.mayShare(*l)
		}
		if s.first(isShared) < 0 { // it meets the others where the SQL does not show it, as in a trigger
			for at, l := range s.lines {
				s.lines[at].shared = l.works()
				f.meet(l.blocks())
			}
		}
	}
	return f
}

// failedStep looks behind an aborted transaction for the error that aborted it.
func failedStep(found result.Result) result.Step {
	for _, step := range slices.Backward(found.Steps) {
		if step.SQLState != "" && step.SQLState != abortedTransaction && slices.ContainsFunc(found.Violations, func(v result.Violation) bool {
			return v.SQLState == step.SQLState || v.SQLState == abortedTransaction || v.Kind == result.Failed
		}) {
			return step
		}
	}
	return result.Step{}
}

func (f *failure) meet(blocks []clause.Block) {
	for _, b := range blocks {
		for _, t := range b.Tables {
			if _, known := f.schema[t.Name]; known && !slices.Contains(f.tables, t.Name) {
				f.tables = append(f.tables, t.Name)
			}
		}
	}
}

// mayShare covers the statements whose rows the schedule does not show: those that
// did not run, and those that work through a routine or a view.
func (f failure) mayShare(l line) bool {
	known := false
	for _, b := range l.blocks() {
		for _, t := range b.Tables {
			if f.schema[t.Name].View || len(l.steps) == 0 && slices.Contains(f.tables, t.Name) {
				return true
			}
			known = true
		}
	}
	return !known && l.writes() && !l.is("effect")
}

// overlap finds a table in which two statements may meet the same row, and one writes or locks it.
func (f failure) overlap(first, second []clause.Block) (clause.Table, bool) {
	holds := func(b clause.Block, table string) bool {
		return b.Writes() && b.Table().Name == table || b.Has(clause.Locking)
	}
	for _, a := range first {
		for _, b := range second {
			for _, t := range a.Tables {
				bothAdd := a.Verb == clause.Insert && b.Verb == clause.Insert && !a.Has(clause.OnConflict) && !b.Has(clause.OnConflict)
				if b.Names(t.Name) && (holds(a, t.Name) || holds(b, t.Name)) && !bothAdd && !f.apart(a, b) {
					return t, true
				}
			}
		}
	}
	return clause.Table{}, false
}

// apart reports whether two blocks fix one column to different values, and neither changes it.
func (f failure) apart(a, b clause.Block) bool {
	if len(a.Tables) > 1 || len(b.Tables) > 1 {
		return false
	}
	upserts := a.Verb == clause.Insert && b.Verb == clause.Insert
	return slices.ContainsFunc(f.schema.keys(a), func(key clause.Pair) bool {
		other, _ := valueOf(f.schema.keys(b), key.Column)
		_, changed := valueOf(slices.Concat(a.Assignments(), b.Assignments()), key.Column)
		x, literal := key.Value.Literal()
		y, otherLiteral := other.Literal()
		return literal && otherLiteral && x != y && !changed && (!upserts || slices.Contains(f.schema[a.Table().Name].order(), key.SQL))
	})
}

// missed reports whether a query found one row, and a write names another by its primary key.
func (f failure) missed(query, write result.Step) bool {
	read, written := clause.Main(query.SQL), clause.Main(write.SQL)
	t := f.schema[read.Table().Name]
	if len(query.Rows) != 1 || len(read.Tables) != 1 || !written.Names(read.Table().Name) || written.Verb == clause.Insert || len(t.order()) != 1 {
		return false
	}
	for i, output := range read.Outputs() {
		column, _ := output.Value.Column()
		key, _ := valueOf(written.Keys(), column)
		if value, literal := key.Literal(); literal && t.column(column) == t.order()[0] && i < len(query.Rows[0]) {
			return query.Rows[0][i].Text != value
		}
	}
	return false
}

// met reports whether the line met the error that nothing handled.
func (f failure) met(l line) bool {
	return f.failed.SQLState != "" && slices.ContainsFunc(l.steps, func(step result.Step) bool { return step.SQLState == f.failed.SQLState })
}
