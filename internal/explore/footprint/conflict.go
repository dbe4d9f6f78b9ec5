package footprint

import "slices"

// Conflicts reports whether the order of two steps can matter, whatever comes after them.
// Observed says which sequences, tables and clock are known to show their order.
func (a *Analyzer) Conflicts(f, g Footprint, observed Order) bool {
	return a.conflicts(f, g, observed, false)
}

// Raced is Conflicts for two steps of a run that has ended. It is then known
// what each snapshot was used to read.
func (a *Analyzer) Raced(f, g Footprint, observed Order) bool {
	return a.conflicts(f, g, observed, true)
}

func (a *Analyzer) conflicts(f, g Footprint, observed Order, ended bool) bool {
	if f.meet(g.things) || awaitsEnd(f, g) || awaitsEnd(g, f) {
		return true
	}
	for _, p := range f.parts {
		for _, q := range g.parts {
			if p.phase&q.phase&runs != 0 && (p.order.meets(q.order, observed) || a.sharePredicate(p.Execution, q.Execution)) ||
				a.depends(p, q) || a.depends(q, p) {
				return true
			}
		}
	}
	return a.snapshotMisses(f, g, ended) || a.snapshotMisses(g, f, ended)
}

// depends reports whether what p does can depend on whether q came before it.
func (a *Analyzer) depends(p, q part) bool {
	locks := q.phase&(runs|releases) != 0
	switch {
	case p.Statement.listens && q.Statement.notifies && q.phase&(releases|publishes) != 0:
		return true
	case p.phase&runs == 0:
		return false
	case locks && advisoryMeet(p.advisory, q.advisory), objectsMeet(p, q):
		return true
	case !meet(&p.tables, &q.tables):
		return false
	}
	return locks && a.mayWait(p.Execution, q.Execution) || q.phase&publishes != 0 && a.Reads(p.Execution, q.Execution)
}

// MayWait guesses whether e, which has just been sent, will meet one of a worker's locks.
func (a *Analyzer) MayWait(e *Execution, holder *Tracker) bool {
	held := holder.Disconnect()
	return e.Statement.things.meet(held.things) || slices.ContainsFunc(held.parts, func(p part) bool {
		return advisoryMeet(e.advisory, p.advisory) || e.Statement.awaits(p.Statement) ||
			slices.ContainsFunc(e.planned, func(s scan) bool { return a.meetsHold(s, p.holds) }) ||
			e.Statement.upserts && meet(&e.tables, &p.tables)
	})
}

// mayWait reports whether e asks for a row that holder has.
func (a *Analyzer) mayWait(e, holder *Execution) bool {
	for _, s := range e.scans {
		if s.lock != 0 && (s.kind != ordinary || !slices.Contains(e.settled, s.table)) && a.meetsHold(s, holder.newHolds) {
			return true
		}
		if s.kind == uniqueKey && slices.ContainsFunc(holder.changes, func(c *change) bool {
			return c.table.Position == s.table.Position && a.picksChange(s.condition, c)
		}) {
			return true
		}
	}
	// The row behind a foreign key is known only by that key.
	return slices.ContainsFunc(holder.scans, func(s scan) bool { return s.kind == parentKey && a.meetsHold(s, e.newHolds) })
}

func (a *Analyzer) meetsHold(s scan, holds []hold) bool {
	return slices.ContainsFunc(holds, func(h hold) bool {
		return h.table.Position == s.table.Position && s.lock.blocks(h.lock) && (h.rows == nil || a.picksAny(s.condition, h.rows))
	})
}

// Reads reports whether what e finds depends on a row that writer changed.
func (a *Analyzer) Reads(e, writer *Execution) bool { return a.reads(e, writer, false) }

// With olderSnapshot, e's snapshot was taken before writer committed. Locking a row
// that has changed since then fails, whichever column changed.
func (a *Analyzer) reads(e, writer *Execution, olderSnapshot bool) bool {
	if e.Statement.everything && writer.Wrote() || writer.Statement.Unknown && writer.Statement.everything && len(e.scans) > 0 ||
		e.Statement.sees(writer.Statement) {
		return true
	}
	for _, s := range e.scans {
		for _, c := range writer.changes {
			if c.table.Position == s.table.Position && (olderSnapshot && s.lock != 0 || e.notices(s, c)) && a.picksChange(s.condition, c) {
				return true
			}
		}
	}
	return false
}

// notices is false for an update that leaves alone all the columns that a scan looks at.
func (e *Execution) notices(s scan, c *change) bool {
	switch {
	case s.kind == parentKey && s.test != nil:
		return c.alters(s.test.columns)
	case s.lock != 0 || c.old == nil || c.new == nil || e.plan == nil || e.Statement.indirect || e.dependsOnRowOrder() && !s.oneRow:
		return true
	}
	for i, column := range c.table.Columns {
		if c.old.values[i] != c.new.values[i] && e.Statement.names[value{c.table.root.Position, column.Name}] {
			return true
		}
	}
	return false
}

// snapshotMisses reports whether g commits something that a snapshot taken by f goes on to read.
func (a *Analyzer) snapshotMisses(f, g Footprint, ended bool) bool {
	for _, t := range f.snapshots {
		for _, q := range g.parts {
			if q.phase&publishes == 0 || !q.Wrote() {
				continue
			}
			if !ended || slices.ContainsFunc(t.executions, func(e *Execution) bool { return a.reads(e, q.Execution, true) }) {
				return true
			}
		}
	}
	return false
}

// Meet reports whether two statements share a row or a lock.
func (a *Analyzer) Meet(e, other *Execution) bool {
	const whole = runs | releases | publishes
	p, q := part{e, whole}, part{other, whole}
	return e.Statement.everything || other.Statement.everything || a.depends(p, q) || a.depends(q, p)
}
