package search

import (
	"cmp"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// rowsFound is whether the workers found any rows to compete for.
type rowsFound struct {
	written, read bool
	// The first write or lock, and the first read of a table, that found none.
	emptyWrite, emptyRead string
}

func (f *rowsFound) add(answer schedule.Answer) {
	switch s := answer.Statement; {
	case s.Local || s.Releases && !s.Holds:
	case answer.Execution.Wrote(), len(s.Locked) > 0 && (answer.RowCount > 0 || s.MayLockUncounted()):
		f.written = true
	case len(s.Locked) > 0:
		f.emptyWrite = cmp.Or(f.emptyWrite, s.SQL)
	case len(s.Read) > 0 && answer.RowCount > 0:
		f.read = true
	case len(s.Read) > 0:
		f.emptyRead = cmp.Or(f.emptyRead, s.SQL)
	}
}

func (f *rowsFound) merge(other rowsFound) {
	*f = rowsFound{f.written || other.written, f.read || other.read, cmp.Or(f.emptyWrite, other.emptyWrite), cmp.Or(f.emptyRead, other.emptyRead)}
}

// untested is an error if no write or lock found a row, or none was even tried because no read did.
func (f *rowsFound) untested(profiles []worker.Profile) error {
	writes := slices.ContainsFunc(profiles, func(profile worker.Profile) bool {
		return slices.ContainsFunc(profile.Sources, func(sql string) bool { return sqltext.Classify(sqltext.Tokens(sql)) == sqltext.Write })
	})
	if f.written || f.emptyWrite == "" && (f.read || f.emptyRead == "" || !writes) {
		return nil
	}
	return worker.Unsure(words.Untested(sqltext.Compact(cmp.Or(f.emptyWrite, f.emptyRead))))
}
