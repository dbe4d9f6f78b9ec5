package search

import (
	_ "embed"
	"strings"
	"testing"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

//go:embed testdata/gaps.txt
var gaps string

// hasItsGap checks a failure's gap, if testdata/gaps.txt lists the case.
func hasItsGap(t *testing.T, name string, found result.Result) {
	t.Helper()
	got := "none"
	if found.Gap != nil {
		got = sqltext.Compact(found.Steps[found.Gap.Read].SQL)
	}
	for line := range strings.Lines(gaps) {
		if want, listed := strings.CutPrefix(strings.TrimSpace(line), name+" "); listed && !strings.HasPrefix(got, want) {
			t.Errorf("the gap is at %q, want %q", got, want)
		}
	}
}
