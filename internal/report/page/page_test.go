package page

import (
	"slices"
	"strings"
	"testing"

	"racedemo/internal/report/view"
	"racedemo/internal/report/view/viewtest"
	"racedemo/internal/result"
)

func draw(t *testing.T, reports ...result.Report) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, reports); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// inEveryMode repeats a report, so that its text reaches every part of the page.
func inEveryMode(r result.Report) []result.Report {
	var reports []result.Report
	for _, r.Mode = range []result.Mode{result.Run, result.Check, result.Replay, result.Bench} {
		reports = append(reports, r)
	}
	return reports
}

func TestTextStaysText(t *testing.T) {
	for name, r := range viewtest.Reports() {
		page := draw(t, inEveryMode(r)...)
		// The last is what html/template leaves in place of a value that it refuses.
		for _, unwanted := range []string{"<img", "\x1b", "\u202e", "\u009b", "http:", "https:", "NaN", "ZgotmplZ"} {
			if strings.Contains(page, unwanted) {
				t.Errorf("%s contains %q", name, unwanted)
			}
		}
		if strings.Count(page, "</script>") != 1 || strings.Count(page, "<section id=\"report") != 4 || len(page) > 1_000_000 {
			t.Errorf("%s is not one small page of four reports (%d bytes)", name, len(page))
		}
	}
}

func TestColumnsShowTheWait(t *testing.T) {
	var got []string
	for _, frame := range newTimeline(view.Lay(*viewtest.Oversold(), false), "").Frames[5:9] {
		for _, row := range frame.Rows {
			var text string
			for i, waits := range row.Columns {
				text += map[[2]bool]string{{}: ".", {true}: "E", {false, true}: "|", {true, true}: "W"}[[2]bool{row.Worker == i+1, waits}]
			}
			got = append(got, text)
		}
	}
	if want := []string{".W", "E|", "E|", ".E", ".E"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestActivityTellsOverlapFromAQueue(t *testing.T) {
	all := activities(viewtest.Reports()["run"])
	if all[0].Overlap != 50 || all[1].Overlap != 1 {
		t.Errorf("overlap is %d under naive and %d under for-update", all[0].Overlap, all[1].Overlap)
	}
}

func TestBarsAreInOrderOfFinishing(t *testing.T) {
	spans := []result.Span{
		{Worker: 1, End: 4, SQL: "select 1"},
		{Worker: 1, Start: 4, End: 5, SQL: "COMMIT", SQLState: "40001"},
		{Worker: 2, End: 1, SQL: "select 1"},
	}
	failed := []result.Violation{{Kind: result.Unhandled, SQLState: "40001", Workers: []int{1}, Count: 1}}
	got := activities(result.Report{Results: []result.Result{{Violations: failed, Load: &result.Load{Spans: spans}}}})[0].Strokes
	want := []stroke{{"select", "select 1", "M0 1.5h80M0 0.5h20"}, {"failed", "error 40001: COMMIT", "M80 1.5h20"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStrokesAreWhatTheTableCounts(t *testing.T) {
	r := result.Result{
		Violations: []result.Violation{{Kind: result.Unhandled, SQLState: "40P01", Workers: []int{2}, Count: 1}},
		Load: &result.Load{Errors: 1, Spans: []result.Span{
			{Worker: 1, End: 1, SQL: "WITH sold AS (UPDATE t SET n = 0 RETURNING n) SELECT n FROM sold"},
			{Worker: 1, End: 2, SQL: "WITH one AS (SELECT 1) SELECT * FROM one"},
			{Worker: 1, End: 3, SQL: "DELETE FROM t", SQLState: "40P01"},
			{Worker: 2, End: 1, SQL: "COMMIT", SQLState: "40001"},
			{Worker: 2, End: 2, SQL: "DELETE FROM t", SQLState: "40P01"},
		}},
	}
	var got []string
	for _, span := range r.Spans {
		got = append(got, describer(r)(span).Kind)
	}
	if want := []string{"write", "select", "handled", "handled", "failed"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStrategyKeepsItsColour(t *testing.T) {
	colours := func(report result.Report) map[string]int {
		all := map[string]int{}
		for _, line := range sweeps(view.Charts(report))[0].Series {
			all[line.Label] = line.Colour
		}
		return all
	}
	other := viewtest.Reports()["bench"]
	other.Results = other.Results[6:] // without naive and for-update
	other.Results[3].PerSecond = 1e6  // and with another winner
	if first, second := colours(viewtest.Reports()["bench"]), colours(other); first["atomic"] == first["serializable"] ||
		first["atomic"] != second["atomic"] || first["serializable"] != second["serializable"] {
		t.Errorf("colours were %v, and then %v", first, second)
	}
}

func TestSweepLeavesOutTheBroken(t *testing.T) {
	charts := view.Charts(viewtest.Reports()["bench"])
	speed := sweeps(charts)[0]
	labels := view.Distinct(speed.Series, func(s series) string { return s.Label })
	if want := []string{"atomic", "for-update", "serializable"}; !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
	if want := []point{{5, 55, "4400"}, {50, 76.25, "6100"}, {95, 65, "5200"}}; !slices.Equal(speed.Series[0].Points, want) {
		t.Errorf("got %v, want %v", speed.Series[0].Points, want)
	}
	if one := sweeps(charts[:1]); one != nil {
		t.Errorf("one size is no sweep: %v", one)
	}
}

func TestAxisReachesItsTop(t *testing.T) {
	for top := 1e-5; top < 1e7; top *= 1.07 {
		if a := newAxis(top); a.at(top) > 100 || a.at(top) < 60 || a.steps > 6 {
			t.Errorf("newAxis(%g) = %+v", top, a)
		}
	}
}
