package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// Shared reports whether any statement of another worker, in the run that has
// just ended, may conflict with e. If none has, nobody can tell when e ran.
func (a *Analyzer) Shared(e *Execution, observed Order) bool {
	return a.byOthers(e, func(other *Execution) bool {
		return a.Meet(e, other) || e.order.meets(other.order, observed) ||
			min(e.Level, other.Level) == sqltext.Serializable || e.Statement.things.meet(other.Statement.things)
	})
}

// Divisible reports whether another worker could tell that e had stopped part-way.
// They must share two rows, keys or locks for that. If they share only one, a pause
// before it looks as if e had not started, and a pause after it as if e had finished.
func (a *Analyzer) Divisible(e *Execution, observed Order) bool {
	s := e.Statement
	// What a commit runs is in the footprints of the statements that left it for then.
	if s.Releases && slices.ContainsFunc(e.transaction.executions, func(earlier *Execution) bool {
		return earlier.Statement.deferrable && a.Shared(earlier, observed)
	}) {
		return true
	}
	if !a.Shared(e, observed) {
		return false
	}
	// A function may come back to a table any number of times.
	rest := &Execution{Statement: s, Level: e.Level, worker: e.worker, advisory: e.advisory, order: e.order, scans: s.wholeScans(inner), tables: e.tables}
	if !e.finished || s.GivesUp() || s.Shares || s.Releases || slices.ContainsFunc(e.changes, (*change).unknown) || a.Shared(rest, observed) {
		return true
	}
	// A statement that failed may have gone on to share more, had e not finished.
	if a.byOthers(e, func(other *Execution) bool { return other.failed && a.Meet(e, other) }) {
		return true
	}
	return a.sharedScans(e)+a.sharedRows(e) > 1
}

// byOthers reports whether any statement of a worker other than e's passes the test.
func (a *Analyzer) byOthers(e *Execution, test func(other *Execution) bool) bool {
	return slices.ContainsFunc(a.log.executions, func(other *Execution) bool { return other.worker != e.worker && test(other) })
}

// sharedScans counts the keys that e checks and others touch, and its scans that
// depend on rows which others change and it does not lock.
func (a *Analyzer) sharedScans(e *Execution) (count int) {
	for _, s := range e.scans {
		alone := &Execution{Statement: e.Statement, plan: e.plan, worker: e.worker, rowCount: e.rowCount, finished: true, scans: []scan{s}}
		if a.byOthers(e, func(other *Execution) bool {
			if s.kind != ordinary {
				return a.mayWait(alone, other) || a.Reads(alone, other) || s.kind == uniqueKey &&
					slices.ContainsFunc(other.proposed, func(r *row) bool { return r.table == s.table && a.picks(s.condition, r) })
			}
			return slices.ContainsFunc(other.changes, func(c *change) bool {
				return c.table == s.table && alone.notices(s, c) && a.picksChange(s.condition, c) && (s.lock == 0 || !a.holdsRowOf(e, c))
			})
		}) {
			count++
			if s.kind == uniqueKey && slices.ContainsFunc(s.table.Keys, func(k *Key) bool { return !k.Exact }) {
				count++ // an exclusion constraint is checked after the row is in its index
			}
		}
	}
	return count
}

// holdsRowOf reports whether e has locked some version of the row that c changes.
func (a *Analyzer) holdsRowOf(e *Execution, c *change) bool {
	return slices.ContainsFunc(e.holds, func(h hold) bool {
		return slices.ContainsFunc(h.rows, func(r *row) bool { return a.log.firstChange(r) == c.first })
	})
}

// sharedRows counts the rows that e locks and others ask for, except those that it finds by a key.
func (a *Analyzer) sharedRows(e *Execution) int {
	var counted []*row
	for _, h := range e.newHolds {
		if h.rows == nil {
			return maxRows
		}
		for _, r := range h.rows {
			alone := &Execution{newHolds: []hold{{table: h.table, rows: []*row{r}, lock: h.lock}}}
			known := slices.ContainsFunc(counted, func(other *row) bool { return a.log.oneRow(r, other) }) ||
				e.Statement.upserts && slices.ContainsFunc(e.scans, func(s scan) bool { return s.kind == uniqueKey && a.meetsHold(s, alone.newHolds) })
			if !known && a.byOthers(e, func(other *Execution) bool { return a.mayWait(other, alone) || a.mayWait(alone, other) }) {
				counted = append(counted, r)
			}
		}
	}
	return len(counted)
}

// Lasts reports whether something of e would remain if its transaction were rolled
// back, or another worker could notice that it had been.
func (a *Analyzer) Lasts(e *Execution, observed Order) bool {
	s := e.Statement
	return s.everything || e.order.meets(observed, observed) || (s.Holds || s.Advisory || e.Level == sqltext.Serializable) && a.Shared(e, observed)
}
