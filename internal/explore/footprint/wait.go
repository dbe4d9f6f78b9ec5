package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// Holding is the locks that a worker is sure to have at some moment.
type Holding struct {
	transaction *transaction
	executions  []*Execution // those of the transaction so far
	session     []string     // advisory keys
}

// OnlyWaits reports whether e, had it been sent while another worker was holding
// those locks, would have waited with nothing done and then ended as it did. Such
// a schedule adds nothing; the one in which e gets the lock first does.
// The run must have ended.
func (a *Analyzer) OnlyWaits(e *Execution, h Holding, observed Order) bool {
	// The time and a sequence's number are read before the wait. So is a snapshot that outlives the statement.
	if e == nil || h.transaction == nil || !e.plain() || e.waited || e.timed || e.Level > sqltext.ReadCommitted || e.Statement.order.meets(observed, observed) {
		return false
	}
	switch lock, advisory := e.soleAdvisory(); {
	case advisory:
		return lock.excludes() && (slices.Contains(h.session, lock.key) || slices.ContainsFunc(h.executions, func(held *Execution) bool {
			other, ok := held.soleAdvisory()
			return ok && other.excludes() && other.Xact && other.key == lock.key
		}))
	case e.Statement.Advisory:
		return false
	case e.oneScan():
		return a.waitsForRow(e, h, observed)
	}
	return a.waitsForKey(e, h)
}

// plain reports whether it succeeded, and does nothing before it asks for its first lock.
func (e *Execution) plain() bool {
	s := e.Statement
	return e.finished && !e.failed && !s.everything && !s.Unknown && !s.several && !s.Releases && !s.GivesUp() && !s.scans(inner) &&
		!slices.ContainsFunc(s.Functions, func(f *Function) bool { return !f.simple })
}

// soleAdvisory is its call of an advisory lock function, if that is all that it does.
func (e *Execution) soleAdvisory() (advisoryLock, bool) {
	if e.plan == nil || !e.plan.plain || len(e.scans) > 0 || len(e.advisory) != 1 || e.Statement.changesRows() || !e.finished || e.failed || e.rowCount != 1 {
		return advisoryLock{}, false
	}
	return e.advisory[0], e.Statement.advisoryCalls == 1
}

// oneScan reports whether it is one scan, which locks exactly the rows that its test picks.
func (e *Execution) oneScan() bool {
	return e.plain() && e.plan != nil && e.plan.plain && len(e.planned) == 1 && e.plan.scans[0].exact &&
		e.planned[0].lock >= forShare && !e.Statement.upserts && !e.Statement.inserts(e.planned[0].table)
}

func (s *Statement) inserts(table *Relation) bool {
	return slices.ContainsFunc(s.writes, func(w write) bool { return w.table == table && w.action&inserts != 0 })
}

// waitsForRow is OnlyWaits for a scan. Of the rows that the holder's transaction
// locks or writes, e's test must pick just one, in its old version or its new.
func (a *Analyzer) waitsForRow(e *Execution, h Holding, observed Order) bool {
	s := e.planned[0]
	var first, last *row // that row as the holder found it and left it
	for _, other := range h.transaction.executions {
		for _, held := range other.holds {
			if held.table != s.table {
				continue
			}
			for _, r := range held.rows {
				if first == nil && a.picks(s.condition, r) {
					if !a.surelyPicks(s.condition, r) || held.sure == 0 || !slices.Contains(h.executions, other) {
						return false
					}
					first, last = r, r
				}
			}
		}
		for _, c := range other.changes {
			if c.table == s.table && sameRow(c.old, last) {
				last = c.new
			} else if c.table == s.table && a.picksChange(s.condition, c) {
				return false // another row comes or goes, or the row was not picked at first
			}
		}
	}
	if first == nil || h.transaction.undone {
		return false
	}
	if !h.transaction.committed {
		last = first
	}
	var met []*row
	for _, held := range e.holds {
		if held.table == s.table {
			if met = append(met, held.rows...); held.rows == nil {
				return false
			}
		}
	}
	if len(met) > 0 {
		return !slices.ContainsFunc(met, func(r *row) bool { return !sameRow(r, last) }) && e.rowCount == 1
	}
	if last == nil {
		return s.table.root.Kind != "p" // a wait for a row that moves to another partition ends in an error
	}
	// After a wait it would keep the lock on a row that no longer matches. That only
	// delays others if it commits next, and nobody gives up on a lock.
	return !a.picks(s.condition, last) && e.transaction.single && !observed.meets(waitOrder, waitOrder)
}

// waitsForKey is OnlyWaits for an insert of one row. The table must have one unique
// key besides a generated id, and the holder must have written the same value of it.
func (a *Analyzer) waitsForKey(e *Execution, h Holding) bool {
	if e.Statement.class != sqltext.Write || len(e.planned) > 0 || len(e.proposed) != 1 || h.transaction.undone {
		return false
	}
	proposed := e.proposed[0]
	keys := slices.DeleteFunc(slices.Clone(proposed.table.Keys), func(k *Key) bool {
		return k.Exact && len(k.Parts) == 1 && k.Parts[0] == "("+proposed.table.serial()+")"
	})
	if len(keys) != 1 || !keys[0].Exact {
		return false
	}
	taken := keyOf(keys[0].hash, keys[0].hash, proposed)
	return slices.ContainsFunc(h.executions, func(other *Execution) bool {
		return !other.failed && !other.Statement.catches && slices.ContainsFunc(other.changes, func(c *change) bool {
			return c.table == proposed.table && c.new != nil && a.surelyPicks(taken, c.new)
		})
	})
}

// serial is the name of the column that a sequence fills, if there is one.
func (r *Relation) serial() string {
	for _, column := range r.Columns {
		if column.Sequence != 0 {
			return column.Name
		}
	}
	return ""
}
