package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/result"
)

// Title names a report.
func Title(r result.Report) string {
	if r.Title == "" {
		return Cut(r.Race, maxText)
	}
	return Cut(r.Race, maxText) + ": " + Cut(r.Title, maxText)
}

// Conditions lists what the results were measured under.
func Conditions(r result.Report) []string {
	var all []string
	if len(r.Results) > 0 {
		all = append(all, workers(r.Results))
	}
	if len(r.Params) > 0 {
		all = append(all, Row(r.Params))
	}
	if r.Duration > 0 {
		all = append(all, Duration(r.Duration)+" each")
	}
	if level := levelCondition(r.Results); level != "" {
		all = append(all, level)
	}
	return append(all, "PostgreSQL "+Cut(r.Server, maxValue))
}

// Sizes lists the numbers of workers that were tried, smallest first.
func Sizes(results []result.Result) []int {
	return slices.Sorted(slices.Values(Distinct(results, func(r result.Result) int { return r.Workers })))
}

func workers(results []result.Result) string {
	sizes := Sizes(results)
	counts := Distinct(sizes, strconv.Itoa)
	counts[len(counts)-1] = Count(sizes[len(sizes)-1], "worker")
	return list(counts)
}

// Label names a result, with its isolation level when the report has several.
func Label(report result.Report, r result.Result) string {
	if report.Mode == result.Scan {
		return pairLabel(report, r)
	}
	if len(levels(report.Results)) > 1 {
		return Clean(r.Strategy) + " at " + r.Isolation.SQL()
	}
	return Clean(r.Strategy)
}

func notHit(r result.Result) bool {
	return r.Verdict == result.Held && r.Expect == result.Broken
}

// Verdict is a result's verdict, qualified where the bare word would mislead.
func Verdict(r result.Result) Line {
	word := string(r.Verdict)
	if r.Surprise() && r.Expect != "" {
		word += " (surprise)"
	}
	switch {
	case r.Verdict == result.Broken:
		return Line{Bad, "✗", word}
	case r.Surprise():
		return Line{Warn, "!", word}
	case r.Verdict == result.Safe:
		return Line{Good, "✓", word}
	case notHit(r):
		return Line{Warn, "?", word + " (not hit)"}
	case r.Verdict == result.Held:
		return Line{Data, "•", word}
	}
	return Line{Warn, "?", word}
}

// Covered says how much a search tried.
func Covered(r result.Result) string {
	if r.Coverage == nil {
		return Count(r.Workers, "worker")
	}
	return covered([]result.Result{r})
}

// covered gives each figure as the range that the searches span.
func covered(results []result.Result) string {
	parts := []string{workers(results)}
	add := func(noun string, figure func(result.Coverage) int) {
		figures := Distinct(results, func(r result.Result) int { return figure(*cmp.Or(r.Coverage, &result.Coverage{})) })
		switch low, high := slices.Min(figures), slices.Max(figures); {
		case low < high:
			parts = append(parts, fmt.Sprintf("%d to %s", low, Count(high, noun)))
		case high > 0 || noun == "schedule":
			parts = append(parts, Count(high, noun))
		}
	}
	add("schedule", func(c result.Coverage) int { return c.Schedules })
	add("crash point", func(c result.Coverage) int { return c.Crashes })
	add("pause point", func(c result.Coverage) int { return c.Pauses })
	add("timeout", func(c result.Coverage) int { return c.Timeouts })
	add("seed", func(c result.Coverage) int { return c.Seeds })
	return strings.Join(parts, ", ")
}

func filter(results []result.Result, keep func(result.Result) bool) []result.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return !keep(r) })
}

// Caveats is what a reader must know before believing a report's verdicts.
func Caveats(report result.Report) []string {
	var all []string
	for _, note := range report.Notes {
		all = append(all, strings.Join(Lines(note), "\n"))
	}
	with := func(verdict result.Verdict) []result.Result {
		return filter(report.Results, func(r result.Result) bool { return r.Verdict == verdict })
	}
	for _, r := range slices.Backward(report.Results) {
		if r.Load != nil && 0 < r.Connections && r.Connections < r.Workers {
			all = append(all, fmt.Sprintf("%d workers had to queue for %s, as requests do for a pool.",
				r.Workers, Count(r.Connections, "connection")))
			break
		}
	}
	if len(with(result.Held)) > 0 {
		tried := "run"
		if report.Mode == result.Replay {
			tried = "one schedule"
		}
		all = append(all, fmt.Sprintf(`"held" proves nothing: this %s saw no violation, but another might. `+
			"To search the schedules, use racedemo check.", tried))
	}
	if safe := with(result.Safe); len(safe) > 0 {
		level := "at the level shown"
		if len(levels(report.Results)) == 1 && len(Distinct(safe, ranAt)) == 1 {
			level = "at " + ranAt(safe[0])
		}
		all = append(all, fmt.Sprintf(`"safe" means that the search finished and saw no violation %s (%s). `+
			"It says nothing of more workers, other data, the passing of time, or more than one pause, crash or timeout in a schedule.", level, covered(safe)))
	}
	return all
}

// lesson is the first paragraph of the comment under a strategy.
func lesson(r result.Result) string {
	lines := Lines(strings.TrimSpace(r.About))
	if end := slices.Index(lines, ""); end >= 0 {
		lines = lines[:end]
	}
	return Cut(strings.Join(strings.Fields(strings.Join(lines, " ")), " "), 3*maxText)
}

// named reports whether the strategies' comments open with names for them.
// Where most open with a sentence, a short one is no name either.
func named(results []result.Result) bool {
	return 2*len(filter(results, func(r result.Result) bool { return plainName(r) != "" })) > len(results)
}

// plainName is the opening of the comment under a strategy, if short enough to be a name.
func plainName(r result.Result) string {
	text := lesson(r) + " "
	for _, stop := range []string{": ", ". "} {
		text, _, _ = strings.Cut(text, stop)
	}
	if text = strings.TrimSpace(text); len([]rune(text)) > 40 {
		return ""
	}
	return text
}
