package footprint

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// scan is a search for rows. What it finds depends on every row that its
// condition picks, and that includes a row which is not there yet.
type scan struct {
	table *Relation
	condition
	lock lockMode // that it asks for on each row
	kind scanKind
	// oneRow means that it can find no more than one row, so the places of rows do not matter to it.
	oneRow bool
}

type scanKind int

const (
	ordinary  scanKind = iota
	uniqueKey          // it also waits for rows that others have not yet committed
	parentKey          // a foreign key's check, which keeps its lock and asks only whether the row is there
	childKey           // the search for rows that point at a key which is going
)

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
	newHolds []hold      // less those that its transaction had already
	settled  []*Relation // the tables in which it neither took a new lock nor waited for one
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
	tableless := s.Advisory && !s.mentions["from"] && len(s.Functions) == 0
	plannable := q.SQL != "" && (!a.log.untraced || tableless) && !s.several && !s.misplanned && s.class.In(sqltext.Query, sqltext.Write)
	if plannable && (s.scans(outer) || s.Advisory) {
		e.plan = a.plan(q)
	}
	if e.planned = s.wholeScans(outer); e.plan != nil {
		e.planned, e.advisory = a.plannedScans(s, e.plan), e.plan.advisory
	}
	if s.hiddenAdvisory || s.Advisory && len(e.advisory) < max(1, s.advisoryCalls) {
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
	if e.waited && e.plan != nil && e.plan.joins != nil { // it went on with later versions of the rows that narrowed its joins
		e.planned = a.plannedScans(s, e.plan)
	}
	if !a.confirmLocks(e) {
		a.addLaterVersions(e)
	}
	if e.plan != nil && !e.waited && !s.indirect && e.dependsOnRowOrder() {
		for i, planned := range e.planned {
			e.planned[i].oneRow = planned.lock == 0 && s.ignoresColumnOf(planned.table) && a.picksOneRow(planned)
		}
	}
	triggers, ok := a.triggerScans(found.changes)
	if !ok {
		triggers = s.wholeScans(triggered)
	}
	a.describe(e, found, triggers)
}

// ignoresColumnOf reports whether a worker may update a table without changing what the statement reads.
func (s *Statement) ignoresColumnOf(table *Relation) bool {
	return table.updated && slices.ContainsFunc(table.Columns, func(column Column) bool { return !s.names[value{table.root.Position, column.Name}] })
}

// picksOneRow reports whether all the versions that a scan could find are of one row.
func (a *Analyzer) picksOneRow(s scan) bool {
	if s.test == nil || len(s.table.Keys) == 0 { // without a key, two rows may look the same
		return false
	}
	rows := a.visible(s.table, s.test)
	return rows != nil && !slices.ContainsFunc(rows, func(r *row) bool { return !a.log.oneRow(r, rows[0]) })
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

// describe fills in what the statement scans, holds and changes.
func (a *Analyzer) describe(e *Execution, found report, triggers []scan) {
	s := e.Statement
	e.changes, e.proposed, e.order = found.changes, found.proposed, s.order
	e.scans, e.holds = slices.Concat(e.planned, triggers, s.wholeScans(inner)), slices.Clone(e.locked)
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
	e.findNewHolds()
	for _, scan := range e.scans {
		e.tables.Set(uint(scan.table.Position))
	}
	for _, c := range e.changes {
		e.tables.Set(uint(c.table.Position))
	}
}

// Wrote reports whether it may have changed a row.
func (e *Execution) Wrote() bool { return len(e.changes) > 0 || e.Statement.Unknown }
