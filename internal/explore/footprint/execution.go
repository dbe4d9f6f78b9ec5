package footprint

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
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

// scan is a search for rows. What it finds depends on every row that its
// condition picks, and that includes a row which is not there yet.
type scan struct {
	table *Relation
	condition
	lock lockMode // that it asks for on each row
	kind scanKind
}

type scanKind int

const (
	ordinary  scanKind = iota
	uniqueKey          // it also waits for rows that others have not yet committed
	parentKey          // a foreign key's check, which keeps its lock and asks only whether the row is there
)

// hold is a lock on some rows, or with none on any.
type hold struct {
	table *Relation
	rows  []*row
	lock  lockMode
	// certain means that it has exactly these rows, and keeps them until its transaction ends.
	certain bool
}

// Execution is one run of a statement. Until it has finished, it stands for
// whatever the statement could do. The step that sent it keeps pointing at it,
// so a statement that had to wait is later judged by the rows that it then met.
type Execution struct {
	Statement *Statement
	// Level is the highest isolation level at which it may have run.
	Level sqltext.Level

	worker      int
	transaction *transaction
	sql         string
	logged      int // how many changes the run had made before it finished
	plan        *plan
	planned     []scan // of the statement itself
	locked      []hold // without being written

	scans    []scan
	holds    []hold
	changes  []*change
	proposed []*row
	advisory []advisoryLock
	order    Order
	tables   bitset.BitSet // all that those name

	finished, failed, waited, timed bool
	rowCount                        int64
}

// scans reports whether SQL of that scope may scan a table.
func (s *Statement) scans(in scope) bool {
	return slices.ContainsFunc(s.touches, func(t touch) bool { return t.scope == in })
}

// wholeScans is a scan of each table that SQL of that scope may read, with no condition.
func (s *Statement) wholeScans(in scope) []scan {
	var scans []scan
	for _, t := range s.touches {
		if t.scope == in {
			scans = append(scans, scan{table: t.table, lock: t.lock})
		}
	}
	return scans
}

// lockOn is the strongest lock that the statement's own scans take in a table, and whether on rows that it leaves unwritten.
func (s *Statement) lockOn(table *Relation) (lock lockMode, bare bool) {
	for _, t := range s.touches {
		if t.table == table && t.scope == outer {
			lock, bare = max(lock, t.lock), bare || t.bare
		}
	}
	return lock, bare
}

func (a *Analyzer) plannedScans(s *Statement, p *plan) []scan {
	tests := a.tests(p)
	scans := make([]scan, len(p.scans))
	for i, planned := range p.scans {
		scans[i] = scan{table: planned.table, condition: condition{test: tests[planned]}}
		scans[i].lock, _ = s.lockOn(planned.table)
	}
	return scans
}

// begin works out what can be known before the statement is sent.
func (a *Analyzer) begin(e *Execution, q worker.Query) {
	s := e.Statement
	plannable := q.SQL != "" && !a.log.untraced && !s.several && !s.ambiguous && s.class.In(sqltext.Query, sqltext.Write)
	if plannable && (s.scans(outer) || s.Advisory) {
		e.plan = a.plan(q)
	}
	if e.planned = s.wholeScans(outer); e.plan != nil {
		e.planned, e.advisory = a.plannedScans(s, e.plan), e.plan.advisory
	}
	if s.hiddenAdvisory || s.Advisory && len(e.advisory) == 0 {
		e.advisory = []advisoryLock{{}}
	}
	for _, scan := range e.planned {
		if _, bare := s.lockOn(scan.table); bare {
			e.lock(a, scan)
		}
	}
	for _, t := range s.touches {
		if t.bare && t.scope != outer {
			e.locked = append(e.locked, hold{table: t.table, lock: t.lock})
		}
	}
	var unknown report
	for _, w := range s.writes {
		unknown.addUnknown(w.table)
	}
	a.describe(e, unknown, s.wholeScans(triggered))
}

// lock notes the rows that a locking scan is about to find. No trigger reports those.
func (e *Execution) lock(a *Analyzer, s scan) {
	h := hold{table: s.table, lock: s.lock}
	if e.plan != nil {
		h.rows, _ = a.committed(s.table, s.test)
	}
	e.locked = append(e.locked, h)
}

func (r *report) addUnknown(table *Relation) {
	if table.stored() && !slices.ContainsFunc(r.changes, func(c *change) bool { return c.table == table && c.unknown() }) {
		r.changes = append(r.changes, &change{table: table})
	}
}

// finish replaces what the statement could do with what it did.
func (a *Analyzer) finish(e *Execution, answer *worker.Answer) {
	s := e.Statement
	if e.finished, e.failed = true, answer == nil || answer.SQLState != ""; answer == nil {
		answer = &worker.Answer{}
	}
	e.rowCount = answer.RowCount
	found := a.reported(e, answer)
	for _, c := range found.changes {
		c.by = e
		a.log.add(c)
	}
	e.logged = a.log.count
	a.addLaterVersions(e)
	triggers, ok := a.triggerScans(found.changes)
	if !ok {
		triggers = s.wholeScans(triggered)
	}
	a.describe(e, found, triggers)
}

// reported is what the triggers reported, with any table of which they may not have told all.
func (a *Analyzer) reported(e *Execution, answer *worker.Answer) report {
	s := e.Statement
	if a.log.untraced && !e.failed && answer.RowCount == 0 && s.class == sqltext.Write && !s.HasParts(0) && !s.upserts {
		return report{}
	}
	found, trusted := a.catalog.readReport(answer.Changes)
	silent := s.class == sqltext.Write && answer.RowCount > 0 && len(found.changes) == 0
	if trusted = trusted && !a.log.untraced && !silent && !s.Defers(); !trusted {
		found = report{}
	}
	// A row is reported once it is written, so not if writing it fails.
	interrupted := e.failed || s.catches
	declined := s.upserts && s.asksLocks && len(found.proposed) != len(found.changes)
	for _, w := range s.writes {
		unseenKey := w.action&inserts != 0 && len(w.table.Keys) > 0 && !w.table.proposes && (interrupted || s.upserts)
		if !trusted || !w.table.traced || unseenKey || w.action&(updates|deletes) != 0 && (interrupted || declined) {
			found.addUnknown(w.table)
		}
	}
	return found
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

// describe fills in what the statement scans, holds and changes.
func (a *Analyzer) describe(e *Execution, found report, triggers []scan) {
	s := e.Statement
	e.changes, e.proposed, e.order = found.changes, found.proposed, s.order
	e.scans, e.holds = slices.Concat(e.planned, triggers, s.wholeScans(inner)), slices.Clone(e.locked)
	if e.oneScan() && len(e.holds) == 1 && !s.Shares && !e.waited && e.holds[0].rows != nil && e.rowCount == int64(len(e.holds[0].rows)) {
		e.holds[0].certain = s.class == sqltext.Query
	}
	for _, r := range found.proposed {
		e.checkKeys(&change{table: r.table, new: r})
	}
	for _, c := range found.changes {
		if c.old != nil || c.unknown() && s.lockFor(c.table) != 0 {
			e.holds = append(e.holds, e.holdOf(c))
		}
		if c.old != nil || !c.table.proposes || c.unknown() {
			e.checkKeys(c)
		}
		if a.checkForeignKeys(e, c); c.old == nil || c.new != nil {
			e.order = e.order.with(c.table.root)
		}
	}
	for _, scan := range e.scans {
		e.tables.Set(uint(scan.table.Position))
	}
	for _, c := range e.changes {
		e.tables.Set(uint(c.table.Position))
	}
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
	h := hold{table: c.table, rows: []*row{c.old}, lock: forNoKeyUpdate, certain: !e.failed && !s.catches && !s.Releases}
	// An update takes the stronger lock when it changes a key. One that locks its row
	// beforehand, for a BEFORE trigger or ON CONFLICT, goes by the columns that it assigns.
	if slices.ContainsFunc(c.table.Keys, func(k *Key) bool { return c.alters(k.hash.columns) }) || c.new == nil {
		h.lock = forUpdate
	} else if s.upserts || c.table.Rewrites != "" {
		h.lock = max(h.lock, s.lockFor(c.table))
	}
	return h
}

// keyOf picks the rows whose test gives what key gives for a row, or all rows if that row is not known.
func keyOf(test, key *expression, r *row) condition {
	if r == nil {
		return condition{}
	}
	return condition{test, key, r}
}

// checkKeys adds the searches for rows with which a new row would collide.
func (e *Execution) checkKeys(c *change) {
	for _, k := range c.table.Keys {
		// An exclusion constraint also compares columns that its hash leaves out.
		if c.unknown() || c.new != nil && (!k.Exact || c.alters(k.hash.columns)) {
			e.scans = append(e.scans, scan{c.table, keyOf(k.hash, k.hash, c.new), forUpdate, uniqueKey})
		}
	}
}

func (a *Analyzer) checkForeignKeys(e *Execution, c *change) {
	// PostgreSQL checks an unchanged key again if the transaction itself wrote the old row.
	own := slices.ContainsFunc(a.log.changes[c.table.Position], func(earlier *change) bool {
		return earlier != c && earlier.by.transaction == e.transaction && (earlier.unknown() || sameRow(earlier.new, c.old))
	})
	for _, fk := range c.table.ForeignKeys {
		if c.unknown() || c.new != nil && (own || c.alters(fk.Columns)) {
			for _, parent := range a.catalog.family(fk.parent) {
				e.scans = append(e.scans, scan{parent, keyOf(fk.parentHash, fk.childHash, c.new), forKeyShare, parentKey})
			}
		}
	}
	for _, fk := range c.table.referrers {
		if c.unknown() && e.Statement.lockFor(c.table) == forUpdate || c.old != nil && c.alters(fk.ParentColumns) {
			for _, child := range a.catalog.family(fk.child) {
				e.scans = append(e.scans, scan{child, keyOf(fk.childHash, fk.parentHash, c.old), forUpdate, ordinary})
			}
		}
	}
}

// Wrote reports whether it may have changed a row.
func (e *Execution) Wrote() bool { return len(e.changes) > 0 || e.Statement.Unknown }
