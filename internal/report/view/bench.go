package view

import (
	"cmp"
	"slices"

	"racedemo/internal/result"
)

// Chart compares the strategies' speed at one number of workers.
type Chart struct {
	Workers int
	Bars    []Bar // fastest first, then those that do not count
}

// Bar is one strategy's speed.
type Bar struct {
	Label     string
	PerSecond float64
	// Spread is the range of the rate during the run, or empty.
	Spread string
	P99    float64 // in milliseconds
	// Strategy and Level are positions in the race file and among the levels, so
	// that a renderer can draw the same strategy alike in every report.
	Strategy, Level int
	// Share is the speed against the fastest that counts, in any chart.
	Share float64
	// Excluded says why the speed does not count. Such a strategy has no share:
	// skipping the locks is fast, and a long bar would recommend it.
	Excluded Line
}

// Counts reports whether the bar may be compared with others.
func (b Bar) Counts() bool { return b.Excluded == Line{} }

// Charts ranks the results of a bench, for each number of workers.
func Charts(report result.Report) []Chart {
	var fastest float64
	for _, r := range report.Results {
		if excluded(report, r) == (Line{}) {
			fastest = max(fastest, speed(r).PerSecond)
		}
	}
	var charts []Chart
	for _, workers := range Sizes(report.Results) {
		var ranked, rest []Bar
		for _, r := range filter(report.Results, func(r result.Result) bool { return r.Workers == workers }) {
			bar := Bar{Label: Label(report, r), PerSecond: speed(r).PerSecond, P99: speed(r).P99, Excluded: excluded(report, r)}
			bar.Strategy, bar.Level = r.Position, max(0, slices.Index(result.Isolations(), r.Isolation))
			if s := speed(r); s.Fastest > 0 {
				bar.Spread = Rate(s.Slowest) + " to " + Rate(s.Fastest)
			}
			if !bar.Counts() {
				rest = append(rest, bar)
				continue
			}
			if fastest > 0 {
				bar.Share = bar.PerSecond / fastest
			}
			ranked = append(ranked, bar)
		}
		slices.SortStableFunc(ranked, func(a, b Bar) int { return cmp.Compare(b.PerSecond, a.PerSecond) })
		charts = append(charts, Chart{workers, append(ranked, rest...)})
	}
	return charts
}

func excluded(report result.Report, r result.Result) Line {
	switch {
	case r.Verdict == result.Broken:
		return Line{Bad, "✗", "broken: its speed does not count"}
	case brokeElsewhere(report, r):
		return Line{Bad, "✗", "broken with other numbers of workers"}
	case notHit(r):
		return Line{Warn, "?", "marked broken, not hit this time"}
	case r.Verdict == result.Inconclusive:
		return Line{Warn, "?", "inconclusive"}
	}
	return Line{}
}
