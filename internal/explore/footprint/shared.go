package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// Shared reports whether any statement of another worker, in the run that has
// just ended, has to do with e. If none has, nobody can tell when e ran.
func (a *Analyzer) Shared(e *Execution, observed Order) bool {
	return slices.ContainsFunc(a.log.executions, func(other *Execution) bool {
		return other.worker != e.worker && (a.Meet(e, other) || e.order.meets(other.order, observed) ||
			min(e.Level, other.Level) == sqltext.Serializable || e.Statement.things.meet(other.Statement.things))
	})
}

// Divisible reports whether another worker could tell that e had stopped part-way.
// None can if all that e shares is the one row with which it starts: from then on
// it looks like a statement that has finished and not committed.
func (a *Analyzer) Divisible(e *Execution, observed Order) bool {
	first := e.firstRow()
	if first == nil {
		// What a commit runs is in the footprints of the statements that left it for then.
		return a.Shared(e, observed) || e.Statement.Releases && slices.ContainsFunc(e.transaction.executions, func(earlier *Execution) bool {
			return earlier.Statement.deferrable && a.Shared(earlier, observed)
		})
	}
	rest := *e
	rest.scans = slices.DeleteFunc(slices.Clone(e.scans), func(s scan) bool { return s.table == first })
	rest.holds = slices.DeleteFunc(slices.Clone(e.holds), func(h hold) bool { return h.table == first })
	rest.changes = slices.DeleteFunc(slices.Clone(e.changes), func(c *change) bool { return c.table == first })
	rest.order = e.order.without(Order{}.with(first.root))
	return a.Shared(&rest, observed)
}

// firstRow is the table in which e starts by locking one row, and which it does not touch again.
func (e *Execution) firstRow() *Relation {
	if !e.oneScan() || e.rowCount > 1 || e.Statement.Advisory {
		return nil
	}
	table := e.planned[0].table
	again := slices.ContainsFunc(e.scans[1:], func(s scan) bool { return s.table == table })
	if again || slices.ContainsFunc(e.holds, func(h hold) bool { return h.table == table && (h.rows == nil || len(h.rows) > 1 && !e.waited) }) {
		return nil
	}
	return table
}

// Lasts reports whether something of e would remain if its transaction were rolled
// back, or another worker could notice that it had been.
func (a *Analyzer) Lasts(e *Execution, observed Order) bool {
	s := e.Statement
	return s.everything || e.order.meets(observed, observed) || (s.Holds || s.Advisory || e.Level == sqltext.Serializable) && a.Shared(e, observed)
}
