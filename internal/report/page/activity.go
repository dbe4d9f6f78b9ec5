package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// activity is a free run as a bar for each worker, 100 units wide and one high.
type activity struct {
	ID, Back string
	Label    string
	About    string
	Verdict  view.Line
	Workers  int // drawn
	Of       int // that ran
	Worked   int // how many of those drawn did application work
	Overlap  int // the most that did it at one moment
	Ticks    []tick
	Strokes  []stroke
}

// stroke is all the spans of one statement. Thousands of retries are then one
// element of the page, not thousands.
type stroke struct {
	Kind, Title string
	Path        string
}

// activities draws each result that has spans, and returns the charts by the result's index.
func activities(report result.Report) map[int]*activity {
	all := map[int]*activity{}
	for i, r := range report.Results {
		if r.Load == nil || len(r.Spans) == 0 {
			continue
		}
		ends := map[int]float64{}
		worked := map[int]bool{}
		var last float64
		for _, span := range r.Spans {
			ends[span.Worker], last = max(ends[span.Worker], span.End), max(last, span.End)
			if span.SQL == "" {
				worked[span.Worker] = true
			}
		}
		// In order of finishing, a queue is a staircase.
		order := slices.SortedFunc(maps.Keys(ends), func(a, b int) int {
			return cmp.Or(cmp.Compare(ends[a], ends[b]), cmp.Compare(a, b))
		})
		axis := newAxis(last)
		all[i] = &activity{
			Label: view.Label(report, r), About: view.About(r), Verdict: view.Verdict(r), Workers: len(order), Of: r.Workers,
			Worked: len(worked), Overlap: overlap(r.Spans), Ticks: axis.ticks(view.Duration), Strokes: strokes(r, order, axis),
		}
	}
	return all
}

func strokes(r result.Result, order []int, axis axis) []stroke {
	const thinnest = 0.15 // so that an instant still shows
	paths := map[stroke][]byte{}
	describe := describer(r)
	for _, span := range r.Spans {
		s := describe(span)
		paths[s] = fmt.Appendf(paths[s], "M%g %d.5h%g",
			axis.at(span.Start), slices.Index(order, span.Worker), max(axis.at(span.End-span.Start), thinnest))
	}
	all := view.Distinct(r.Spans, describe)
	for i, s := range all {
		all[i].Path = string(paths[s])
	}
	return all
}

// describer returns a function that says what kind of thing a span of the result is.
func describer(r result.Result) func(result.Span) stroke {
	// An error that nothing handles is its worker's last.
	lastError := map[int]result.Span{}
	for _, span := range r.Spans {
		if span.SQLState != "" {
			lastError[span.Worker] = span
		}
	}
	unhandled := func(span result.Span) bool {
		return span == lastError[span.Worker] && slices.ContainsFunc(r.Violations, func(v result.Violation) bool {
			return v.SQLState == span.SQLState && (v.Count > len(v.Workers) || slices.Contains(v.Workers, span.Worker))
		})
	}
	return func(span result.Span) stroke {
		sql := view.Cut(strings.Join(strings.Fields(view.SQL(span.SQL)), " "), 160)
		switch {
		case span.SQLState != "" && unhandled(span):
			return stroke{Kind: "failed", Title: "error " + view.Clean(span.SQLState) + ": " + sql}
		case span.SQLState != "":
			return stroke{Kind: "handled", Title: view.Clean(span.SQLState) + ", caught or retried: " + sql}
		case sql == "":
			return stroke{Kind: "work", Title: "application work"}
		}
		switch tokens := sqltext.Tokens(span.SQL); {
		case sqltext.Writes(tokens):
			return stroke{Kind: "write", Title: sql}
		case sqltext.Classify(tokens) == sqltext.Query:
			return stroke{Kind: "select", Title: sql}
		}
		return stroke{Kind: "other", Title: sql}
	}
}

// key is an entry of the charts' legend.
type key struct{ Kind, Label string }

// legend explains the kinds of stroke that the charts have.
func legend(charts []*activity) []key {
	keys := []key{
		{"select", "SELECT"},
		{"work", "application work"},
		{"write", "write"},
		{"other", "BEGIN, COMMIT and others"},
		{"handled", "caught or retried"},
		{"failed", "error"},
	}
	return slices.DeleteFunc(keys, func(k key) bool {
		return !slices.ContainsFunc(charts, func(a *activity) bool {
			return slices.ContainsFunc(a.Strokes, func(s stroke) bool { return s.Kind == k.Kind })
		})
	})
}

func overlap(spans []result.Span) int {
	change := map[float64]int{}
	for _, span := range spans {
		if span.SQL == "" {
			change[span.Start]++
			change[span.End]--
		}
	}
	now, most := 0, 0
	for _, moment := range slices.Sorted(maps.Keys(change)) {
		now += change[moment]
		most = max(most, now)
	}
	return most
}
