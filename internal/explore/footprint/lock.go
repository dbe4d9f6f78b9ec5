package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// lockMode is a row lock's mode, or 0 for none.
type lockMode int

const (
	forKeyShare lockMode = iota + 1
	forShare
	forNoKeyUpdate
	forUpdate
)

// blocks is PostgreSQL's table of conflicting row locks.
func (m lockMode) blocks(other lockMode) bool { return m != 0 && other != 0 && m+other > forUpdate }

// hold is a lock on some rows. Nil rows stand for any row of the table.
type hold struct {
	table *Relation
	rows  []*row
	lock  lockMode
	// sure is the lock that it certainly has on exactly these rows until its transaction ends, or 0.
	sure lockMode
}

// lockOn is the strongest lock that the statement's own scans take in a table.
// Bare means that it may lock a row there without writing it.
func (s *Statement) lockOn(table *Relation) (lock lockMode, bare bool) {
	for _, t := range s.touches {
		if t.table == table && t.scope == outer {
			lock, bare = max(lock, t.lock), bare || t.bare
		}
	}
	return lock, bare
}

// lock notes the rows that a locking scan is about to find. No trigger reports those.
func (e *Execution) lock(a *Analyzer, s scan) {
	h := hold{table: s.table, lock: s.lock}
	if e.plan != nil {
		h.rows, _ = a.committed(s.table, s.test)
	}
	e.locked = append(e.locked, h)
}

// confirmLocks reports whether a locking query is known to hold just the rows that its test picks.
func (a *Analyzer) confirmLocks(e *Execution) bool {
	if !e.oneScan() || e.Statement.class != sqltext.Query || e.Statement.Shares || len(e.locked) != 1 {
		return false
	}
	h, s := e.locked[0], e.planned[0]
	if h.rows == nil || int64(len(h.rows)) != e.rowCount || slices.ContainsFunc(a.log.changes[s.table.Position], func(c *change) bool {
		return c.by.transaction == e.transaction
	}) {
		return false
	}
	if e.waited { // the rows that it found are still there, perhaps in later versions
		if h.rows, _ = a.committed(s.table, s.test); h.rows == nil || int64(len(h.rows)) != e.rowCount {
			return false
		}
	}
	h.sure = h.lock
	e.locked = []hold{h}
	return true
}

// addLaterVersions adds the locked rows that were not committed when the statement
// began: its own transaction's, and those that others wrote while it waited. A row
// that stops matching during a wait is locked all the same.
func (a *Analyzer) addLaterVersions(e *Execution) {
	for _, s := range e.planned {
		if _, bare := e.Statement.lockOn(s.table); s.lock == 0 || !bare && !e.waited {
			continue
		}
		for _, c := range a.log.changes[s.table.Position] {
			if c.by != e && (e.waited || c.by.transaction == e.transaction) && a.picksChange(s.condition, c) {
				h := hold{table: s.table, lock: s.lock}
				if !c.unknown() {
					h.rows = c.versions()
				}
				e.locked = append(e.locked, h)
			}
		}
	}
}

// findNewHolds sets apart the locks that are new. A statement that takes none, and
// did not wait, goes the same way whoever else asks for its rows meanwhile.
func (e *Execution) findNewHolds() {
	e.newHolds, e.settled = e.holds, nil
	if !e.finished || e.failed || e.waited || e.Statement.GivesUp() || e.Statement.catches || e.transaction.undone {
		return
	}
	if e.oneScan() && len(e.holds) == 0 {
		// Sent earlier, it might have waited for a row. OnlyWaits skips its race with
		// the holder's commit, so the one with the holder's lock must stay.
		return
	}
	e.newHolds = slices.DeleteFunc(slices.Clone(e.holds), func(h hold) bool {
		return h.rows != nil && !slices.ContainsFunc(h.rows, func(r *row) bool { return e.transaction.lockOn(r, e) < h.lock })
	})
	for _, s := range e.scans {
		if !slices.ContainsFunc(e.newHolds, func(h hold) bool { return h.table == s.table }) {
			e.settled = include(e.settled, s.table)
		}
	}
}

// lockOn is the strongest lock that the transaction is sure to have had on a row before e.
func (t *transaction) lockOn(r *row, e *Execution) (lock lockMode) {
	for _, earlier := range slices.Backward(t.executions) {
		if earlier == e {
			continue
		}
		for _, c := range slices.Backward(earlier.changes) {
			if sameRow(c.new, r) && !earlier.Statement.catches {
				if r = c.old; r == nil {
					return forUpdate // nobody else can see it
				}
			}
		}
		for _, h := range earlier.holds {
			if slices.ContainsFunc(h.rows, func(held *row) bool { return sameRow(held, r) }) {
				lock = max(lock, h.sure)
			}
		}
	}
	return lock
}

// lockFor is the strongest lock that the statement's writes may take on a row that exists.
func (s *Statement) lockFor(table *Relation) (lock lockMode) {
	for _, w := range s.writes {
		if w.table == table {
			lock = max(lock, w.lock)
		}
	}
	return lock
}

func (e *Execution) holdOf(c *change) hold {
	s := e.Statement
	if c.unknown() {
		return hold{table: c.table, lock: s.lockFor(c.table)}
	}
	h := hold{table: c.table, rows: []*row{c.old}, lock: forNoKeyUpdate}
	if !e.failed && !s.catches && !s.Releases {
		h.sure = forNoKeyUpdate
	}
	// An update takes the stronger lock when it changes a key. One that locks its row
	// beforehand, for a BEFORE trigger or ON CONFLICT, goes by the columns that it assigns.
	if slices.ContainsFunc(c.table.Keys, func(k *Key) bool { return c.alters(k.hash.columns) }) || c.new == nil {
		h.lock = forUpdate
	} else if s.upserts || c.table.Rewrites != "" {
		h.lock = max(h.lock, s.lockFor(c.table))
	}
	return h
}
