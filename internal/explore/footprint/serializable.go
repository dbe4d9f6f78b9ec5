package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// SERIALIZABLE records who read what by page or by table, so rows say little about
// it. But it fails no statement until one of the transactions involved has
// committed. Before that, statements only add to the record, and two of them can
// do so differently only if one reads a table that the other writes.

// serializable is what a statement at that level adds to its footprint.
func (l *log) serializable(e *Execution) Footprint {
	t := e.transaction
	if !slices.Contains(l.serializables, t) {
		l.serializables = append(l.serializables, t)
	}
	mayFail := slices.ContainsFunc(l.serializables, func(open *transaction) bool { return open.outlived || open.undone })
	// Reads by transactions that have written nothing commute even then.
	if e.Statement.Releases || mayFail && t.holds {
		return writing(predicates)
	}
	return reading(predicates)
}

func (l *log) end(t *transaction) {
	if i := slices.Index(l.serializables, t); i >= 0 {
		l.serializables = slices.Delete(l.serializables, i, i+1)
		for _, open := range l.serializables {
			open.outlived = open.outlived || t.committed
		}
	}
}

func (a *Analyzer) sharePredicate(e, other *Execution) bool {
	return min(e.Level, other.Level) == sqltext.Serializable && (a.mayBeRecorded(e, other) || a.mayBeRecorded(other, e))
}

// mayBeRecorded reports whether their order may decide if PostgreSQL records a
// read-write conflict from e to writer. If e is sure to come upon a row that
// writer changed, it records one in both orders.
func (a *Analyzer) mayBeRecorded(e, writer *Execution) bool {
	sameTable := false
	for i, s := range e.scans {
		complete := e.finished && !e.failed && (s.kind == parentKey && !e.Statement.deferrable && s.test != nil || i == 0 && e.readsAll())
		for _, c := range writer.changes {
			if c.table.Position != s.table.Position || s.kind == uniqueKey && !e.Statement.upserts {
				continue
			}
			if sameTable = true; complete && !c.unknown() && !writer.failed && !writer.Statement.catches && a.surelyPicks(s.condition, c.versions()[0]) {
				return false
			}
		}
	}
	return sameTable
}

// readsAll reports whether it is one scan, which goes through every row that its test picks.
func (e *Execution) readsAll() bool {
	return e.plan != nil && len(e.planned) == 1 && e.plan.scans[0].exact && e.plan.whole && !e.Statement.picksRows
}
