package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"racedemo/internal/report/view"
	"racedemo/internal/report/view/viewtest"
	"racedemo/internal/result"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"Poêle \"在庫\" 👩‍💻 a\\b \ufffd": "Poêle \"在庫\" 👩‍💻 a\\b \ufffd",
		"\x1b]0;title\a\x00":           `\x1b]0;title\a\x00`,
		"a\r\n\tb":                     `a\r\n\tb`,
		"\x7f\u009b\x9b":               `\x7f\u009b\x9b`,
		"\u202e\u2066\u200f\u2028":     `\u202e\u2066\u200f\u2028`,
	} {
		if got := view.Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCutBoundsTextWithoutWidth(t *testing.T) {
	if got := view.Cut("a"+strings.Repeat("\u0301", 1<<20), 10); len(got) > 200 || !strings.HasSuffix(got, "…") {
		t.Errorf("got %d bytes: %.50q", len(got), got)
	}
}

func TestVictimFailsBeforeOthersGoOn(t *testing.T) {
	var got []string
	for _, event := range view.Lay(*viewtest.Ring(3), false).Frames[5] {
		got = append(got, fmt.Sprint(event.Worker, " ", event.Lines[0].Text, " ", event.Waiting))
	}
	want := []string{"3 waits for cart 1 [1 2]", "3 step 6 stops waiting [1 2]", "2 step 5 stops waiting [1]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLessonIsQuotedOnlyForItsOwnVerdict(t *testing.T) {
	want := map[string]string{
		"broken broken read-committed": "Why: Because.",
		"broken  read-committed":       "The file says: Because.",
		"safe safe read-committed":     "Why: Because.",
		"safe  read-committed":         "The file says: Because.",
		"held safe read-committed":     "The idea: Because.",
	}
	for _, verdict := range []result.Verdict{result.Broken, result.Held, result.Safe, result.Inconclusive} {
		for _, expect := range []result.Verdict{"", result.Broken, result.Safe} {
			for _, level := range result.Isolations() {
				r := result.Result{About: "Because.\n\nMore.", Verdict: verdict, Expect: expect, Isolation: level}
				got := view.Findings(result.Report{Mode: result.Replay, Results: []result.Result{r}})[0].Why
				if key := fmt.Sprintf("%s %s %s", verdict, expect, level); got != want[key] {
					t.Errorf("%s: got %q, want %q", key, got, want[key])
				}
			}
		}
	}
}

func TestBrokenStrategyNeverWins(t *testing.T) {
	for _, chart := range view.Charts(viewtest.Reports()["bench"]) {
		first, last := chart.Bars[0], chart.Bars[len(chart.Bars)-1]
		if first.Label != "atomic" || last.Label != "naive" || last.Counts() || last.Share != 0 {
			t.Errorf("%d workers: %+v", chart.Workers, chart.Bars)
		}
	}
}
