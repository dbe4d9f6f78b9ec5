package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/result"
)

// pairName is such as "2 POST /cart with itself".
func pairName(r result.Result) string {
	name := func(i int) string { return strconv.Itoa(r.Pair[i]) + " " + Cut(r.PairNames[i], maxValue) }
	if r.Pair[0] == r.Pair[1] {
		return name(0) + " with itself"
	}
	return name(0) + " with " + name(1)
}

// trialName tells apart the grids of a scan that has several.
func trialName(report result.Report, r result.Result) string {
	var name []string
	if len(Distinct(report.Results, func(r result.Result) string { return r.Strategy })) > 1 {
		name = append(name, Clean(r.Strategy))
	}
	if len(levels(report.Results)) > 1 {
		name = append(name, r.Isolation.SQL())
	}
	return strings.Join(name, " at ")
}

func pairLabel(report result.Report, r result.Result) string {
	return strings.TrimPrefix(trialName(report, r)+": "+pairName(r), ": ")
}

// letter names a race, since the tasks have the numbers.
func letter(finding int) string {
	if finding == 0 {
		return ""
	}
	return letter((finding-1)/26) + string(rune('A'+(finding-1)%26))
}

// pairGrid has a row and a column for each task.
func pairGrid(report result.Report) Table {
	type key struct {
		strategy string
		level    result.Isolation
		first    int
	}
	keyOf := func(r result.Result) key { return key{r.Strategy, r.Isolation, r.Pair[0]} }
	var t builder
	rows := Distinct(report.Results, keyOf)
	for _, k := range rows {
		t.results = append(t.results, filter(report.Results, func(r result.Result) bool { return keyOf(r) == k })[0])
	}
	t.add(Column{Title: "raced with"}, func(r result.Result) Line {
		line := Line{Tone: Strong, Text: strconv.Itoa(r.Pair[0]) + " " + Cut(r.PairNames[0], maxValue)}
		for _, task := range report.Tasks {
			if task.Strategy == r.Strategy && task.Number == r.Pair[0] && task.Alone != result.Writes {
				line.Text += " (" + string(task.Alone) + " alone)"
			}
		}
		line.Text = strings.TrimPrefix(trialName(report, r)+": "+line.Text, ": ")
		return line
	})
	for _, second := range slices.Sorted(slices.Values(Distinct(report.Results, func(r result.Result) int { return r.Pair[1] }))) {
		column := Column{Title: strconv.Itoa(second)}
		find := func(k key) int {
			return slices.IndexFunc(report.Results, func(r result.Result) bool { return keyOf(r) == k && r.Pair[1] == second })
		}
		for _, k := range rows {
			column.Results = append(column.Results, find(k))
		}
		t.add(column, func(row result.Result) Line {
			i := find(keyOf(row))
			if i < 0 {
				return Line{}
			}
			verdict := Verdict(report.Results[i])
			return Line{Tone: verdict.Tone, Text: strings.TrimSpace(verdict.Mark + " " + letter(report.Results[i].Finding))}
		})
	}
	return t.Table
}

// Tally sums up a scan, and says what the marks in its grid mean. It is empty for other reports.
func Tally(report result.Report) string {
	if report.Mode != result.Scan {
		return ""
	}
	var parts []string
	for _, verdict := range []result.Verdict{result.Broken, result.Inconclusive, result.Safe} {
		if with := filter(report.Results, func(r result.Result) bool { return r.Verdict == verdict }); len(with) > 0 {
			text := fmt.Sprint(len(with), " ", Verdict(with[0]).String())
			if verdict == result.Broken {
				text += " by " + Count(len(Distinct(with, func(r result.Result) int { return r.Finding })), "race")
			}
			parts = append(parts, text)
		}
	}
	seconds := 0.0
	for _, r := range report.Results {
		seconds += r.Seconds
	}
	return Count(len(report.Results), "pair") + " in " + Duration(seconds) + ": " + strings.Join(parts, ", ") + "."
}

// scanFindings explains each race once, the worst first, and then each reason for having no verdict.
func scanFindings(report result.Report) []Finding {
	type cause struct {
		finding int
		reason  string
	}
	causeOf := func(r result.Result) cause { return cause{r.Finding, r.Reason} }
	notable := filter(report.Results, func(r result.Result) bool { return r.Verdict != result.Safe })
	slices.SortStableFunc(notable, func(a, b result.Result) int {
		rank := func(r result.Result) int { return 2*cmp.Or(r.Finding, len(notable)+1) + min(r.Pair[1]-r.Pair[0], 1) }
		return cmp.Compare(rank(a), rank(b))
	})
	var findings []Finding
	for _, c := range Distinct(notable, causeOf) {
		alike := filter(notable, func(r result.Result) bool { return causeOf(r) == c })
		f := explain(report, alike[:1])
		f.Name, f.Check = "", Clean(alike[0].Check)
		if f.Heading.Text = f.Strategy + " is " + string(alike[0].Verdict); c.finding > 0 {
			f.Heading.Text = "Race " + letter(c.finding) + ": " + f.Strategy
		}
		if others := Distinct(alike[1:], func(r result.Result) string { return fmt.Sprint(r.Pair[0], " with ", r.Pair[1]) }); len(others) > 0 {
			f.Sample = "The same goes for " + list(others) + "."
		}
		for i, r := range report.Results {
			if r.Verdict != result.Safe && causeOf(r) == c {
				f.Results = append(f.Results, i)
			}
		}
		findings = append(findings, f)
	}
	return findings
}
