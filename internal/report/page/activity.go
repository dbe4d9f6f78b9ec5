package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// activity is a free run as a bar for each worker, 100 units wide and one high.
type activity struct {
	Label   string
	Verdict view.Line
	Workers int // drawn
	Of      int // that ran
	Overlap int // the most that did application work at one moment
	Ticks   []tick
	Strokes []stroke
}

// stroke is all the spans of one statement. Thousands of retries are then one
// element of the page, not thousands.
type stroke struct {
	Kind, Title string
	Path        string
}

func activities(report result.Report) []activity {
	var all []activity
	for _, r := range report.Results {
		if r.Load == nil || len(r.Spans) == 0 {
			continue
		}
		ends := map[int]float64{}
		var last float64
		for _, span := range r.Spans {
			ends[span.Worker], last = max(ends[span.Worker], span.End), max(last, span.End)
		}
		// In order of finishing, a queue is a staircase.
		order := slices.SortedFunc(maps.Keys(ends), func(a, b int) int {
			return cmp.Or(cmp.Compare(ends[a], ends[b]), cmp.Compare(a, b))
		})
		axis := newAxis(last)
		all = append(all, activity{
			Label: view.Label(report, r), Verdict: view.Verdict(r), Workers: len(order), Of: r.Workers,
			Overlap: overlap(r.Spans), Ticks: axis.ticks(view.Duration), Strokes: strokes(r.Spans, order, axis),
		})
	}
	return all
}

func strokes(spans []result.Span, order []int, axis axis) []stroke {
	const thinnest = 0.15 // so that an instant still shows
	paths := map[stroke][]byte{}
	for _, span := range spans {
		s := describe(span)
		paths[s] = fmt.Appendf(paths[s], "M%g %d.5h%g",
			axis.at(span.Start), slices.Index(order, span.Worker), max(axis.at(span.End-span.Start), thinnest))
	}
	all := view.Distinct(spans, describe)
	for i, s := range all {
		all[i].Path = string(paths[s])
	}
	return all
}

func describe(span result.Span) stroke {
	sql := view.Cut(strings.Join(strings.Fields(view.SQL(span.SQL)), " "), 160)
	verb, _, _ := strings.Cut(strings.ToUpper(sql), " ")
	switch {
	case span.SQLState != "":
		return stroke{Kind: "failed", Title: "error " + view.Clean(span.SQLState) + ": " + sql}
	case sql == "":
		return stroke{Kind: "work", Title: "application work"}
	case verb == "SELECT":
		return stroke{Kind: "select", Title: sql}
	case slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE"}, verb):
		return stroke{Kind: "write", Title: sql}
	}
	return stroke{Kind: "other", Title: sql}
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
