package schedule

import (
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// Facts is what is known about a step, beyond what the timeline shows.
type Facts struct {
	// InTransaction means that its worker already had a transaction open.
	InTransaction bool
	// KeepsSnapshot means that its transaction may have one snapshot throughout.
	KeepsSnapshot bool
	// Written names the tables that it may write.
	Written []string
	// Writes means that it may change something, and Judged that a rule looks at that.
	Writes, Judged bool
	// RunsCode means that it may run a trigger or function, and Defers that it may do so at the commit.
	RunsCode, Defers bool
	// Opaque means that what it reads and writes is not known.
	Opaque bool
	// GivesUp means that it may give up on a lock rather than wait.
	GivesUp bool
}

// Facts describes step i of the timeline.
func (r *Run) Facts(i int) Facts {
	t := r.traces[i]
	if t.execution == nil {
		return Facts{InTransaction: t.inTransaction}
	}
	s := t.execution.Statement
	facts := Facts{
		InTransaction: t.inTransaction, KeepsSnapshot: t.execution.Level >= sqltext.RepeatableRead,
		Writes: len(s.Written) > 0 || s.Unknown, Judged: s.Unknown, Opaque: s.Unknown,
		RunsCode: len(s.Functions) > 0, Defers: s.Defers(), GivesUp: s.GivesUp(),
	}
	for _, table := range s.Written {
		facts.Written = append(facts.Written, table.Name)
		facts.Judged = facts.Judged || slices.ContainsFunc(r.runner.trial.Strategy.Nevers, func(never race.Never) bool {
			rule := r.runner.catalog.Analyse(never.Query.SQL)
			return rule.Unknown || slices.Contains(rule.Read, table)
		})
	}
	return facts
}

// Meet reports whether two steps have a row or a lock in common. Like Reads, it
// can be asked only until the next run starts.
func (r *Run) Meet(i, j int) bool { return r.relate(i, j, r.Analyzer().Meet) }

// Reads reports whether what step i finds depends on a row that step j changed.
func (r *Run) Reads(i, j int) bool { return r.relate(i, j, r.Analyzer().Reads) }

func (r *Run) relate(i, j int, related func(a, b *footprint.Execution) bool) bool {
	a, b := r.traces[i].execution, r.traces[j].execution
	return a != nil && b != nil && !a.Statement.Local && !b.Statement.Local && related(a, b)
}
