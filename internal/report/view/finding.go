package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/result"
)

// Finding is the account of one result that goes under the table of verdicts.
type Finding struct {
	Strategy string // with its level, when the report has several
	Name     string // what the strategy is commonly called, where its own name is a code
	Results  []int  // the indexes of those that it is about
	Heading  Line
	Sample   string // which result the evidence is from, when the heading covers several
	Timeline *result.Timeline
	// Source is the "file:line" of the stale read.
	Source   string
	Evidence []Evidence
	Remarks  []Line
	Why      string // from the comment under the strategy, if that fits the verdict
	Command  string // replays the timeline
	Check    string // checks a scan's pair alone
}

// Evidence is a violation with what proves it.
type Evidence struct {
	Text    string
	Details []string
	// Rule is a @never that would catch it, line by line, and Advice introduces it.
	Advice string
	Rule   []string
}

// Findings explains the results that need it. Those of one strategy that went
// the same way, at several isolation levels or sizes, share a finding, unless each has a timeline.
func Findings(report result.Report) []Finding {
	if report.Mode == result.Scan {
		return scanFindings(report)
	}
	type way struct {
		strategy, cause string
		verdict         Line
		isolation       result.Isolation
	}
	wayOf := func(r result.Result) way {
		w := way{strategy: r.Strategy, cause: r.Reason, verdict: Verdict(r)}
		if len(r.Violations) > 0 {
			w.cause = r.Violations[0].Text
		}
		if r.Timeline != nil {
			w.isolation = r.Isolation
		}
		return w
	}
	notable := filter(report.Results, func(r result.Result) bool { return isNotable(report, r) })
	var findings []Finding
	for _, w := range Distinct(notable, wayOf) {
		f := explain(report, filter(notable, func(r result.Result) bool { return wayOf(r) == w }))
		for i, r := range report.Results {
			if isNotable(report, r) && wayOf(r) == w {
				f.Results = append(f.Results, i)
			}
		}
		findings = append(findings, f)
	}
	return findings
}

func isNotable(report result.Report, r result.Result) bool {
	switch {
	case report.Mode == result.Replay, r.Surprise(), r.Example != nil:
		return true
	case notHit(r):
		return !brokeElsewhere(report, r)
	case r.Verdict == result.Held: // a fix shown on its own, or beside the bug, has room for its lesson
		return report.Mode == result.Run && len(report.Results) <= 2 && why(r) != ""
	}
	return r.Verdict != result.Safe
}

// brokeElsewhere reports whether the strategy broke at this level with any number of workers.
func brokeElsewhere(report result.Report, r result.Result) bool {
	return slices.ContainsFunc(report.Results, func(other result.Result) bool {
		return other.Strategy == r.Strategy && other.Isolation == r.Isolation && other.Verdict == result.Broken
	})
}

func explain(report result.Report, alike []result.Result) Finding {
	r := alike[0]
	f := Finding{Strategy: Label(report, r), Heading: heading(report, alike), Timeline: cmp.Or(r.Timeline, r.Example), Why: why(r)}
	if len(report.Results) > 2 && named(report.Results) {
		f.Name = plainName(r)
	}
	if r.Example != nil {
		f.Heading.Text += ". Here " + happens(*r.Example) + "."
		f.Command = Clean(r.Example.Command)
	}
	for _, violation := range r.Violations {
		f.Evidence = append(f.Evidence, evidence(r, violation))
	}
	if searched(r) {
		f.Sample = "Found by " + r.Reason + "."
	} else if len(alike) > 1 && len(f.Evidence) > 0 {
		f.Sample = "Shown for " + Count(r.Workers, "worker") + " at " + r.Isolation.SQL() + "."
	}
	remark := func(tone Tone, mark, text string) { f.Remarks = append(f.Remarks, Line{tone, mark, text}) }
	if t := r.Timeline; t != nil {
		if t.Gap != nil {
			remark(Stale, "◆", "The gap: "+Cut(t.Gap.Text, maxText))
			f.Source = Cut(t.Steps[t.Gap.Read].Source, maxText)
		}
		if t.Serial && r.Verdict == result.Broken {
			remark(Warn, "!", "This failure needs no concurrency: no two workers overlapped.")
		}
		if report.Mode == result.Replay && len(r.Show) > 0 {
			remark(Data, "→", "In the end: "+Row(r.Show))
		}
		if report.Mode != result.Replay {
			f.Command = Clean(t.Command)
		}
	}
	switch {
	case r.Verdict == result.Inconclusive:
		remark(Plain, "", paragraph(cmp.Or(r.Reason, "it did not finish")))
		if r.Coverage != nil {
			remark(Plain, "", "Tried so far: "+covered(alike)+". What was not tried may still break it.")
		}
	case notHit(r):
		remark(Plain, "", marked(r)+". Missing a bug once does not make the code right.")
	case r.Surprise() && r.Verdict == result.Safe:
		remark(Warn, "!", "Surprise. "+marked(r)+", but the search saw no violation ("+covered(alike)+
			"). Either the mark is out of date, or the bug needs more workers, other data or another rule.")
	case r.Surprise() && r.Expect != "":
		remark(Warn, "!", "Surprise. "+marked(r)+", but it broke.")
	}
	if r.Expect != result.Broken && report.Grade == nil && report.Program == "" {
		for _, advice := range Distinct(r.Violations, handling) {
			if advice != "" {
				remark(Plain, "", advice)
			}
		}
	}
	return f
}

// handling says how a session declares that it expects an error.
func handling(v result.Violation) string {
	switch {
	case v.Kind != result.Unhandled:
	case strings.HasPrefix(v.SQLState, "23"): // a constraint was violated
		return "If your application handles this error, say so in the session:\n  -- @catch " + Clean(v.SQLState)
	case strings.HasPrefix(v.SQLState, "40"): // the transaction was rolled back
		return "If your application retries after this error, say so in the session:\n  -- @retry " + Clean(v.SQLState)
	}
	return ""
}

// searched reports whether a bench's violations are from a search, and so not about its own workers.
func searched(r result.Result) bool { return r.Verdict == result.Broken && r.Reason != "" }

func marked(r result.Result) string {
	text := "It is marked @expect " + string(r.Expect)
	if r.Isolation != result.ReadCommitted {
		text += " (for READ COMMITTED)"
	}
	return text
}

func heading(report result.Report, alike []result.Result) Line {
	r := alike[0]
	line := Verdict(r)
	switch {
	case notHit(r):
		line.Text = "was not hit this time"
	case r.Verdict == result.Held:
		line.Text = string(r.Verdict)
	default:
		line.Text = "is " + string(r.Verdict)
	}
	line.Text = Clean(r.Strategy) + " " + line.Text
	if len(levels(report.Results)) > 1 {
		line.Text += " at " + levelNames(alike)
	}
	if report.Mode == result.Bench && len(Sizes(report.Results)) > 1 && !searched(r) {
		line.Text += " with " + workers(alike)
	}
	return line
}

// why quotes the comment under a strategy. It was written for the expected
// verdict at READ COMMITTED, and would be a false account of any other.
func why(r result.Result) string {
	text := lesson(r)
	switch {
	case text == "" || r.Isolation != result.ReadCommitted:
	case r.Verdict == r.Expect:
		return "Why: " + text
	case (r.Verdict == result.Broken || r.Verdict == result.Safe) && r.Expect == "":
		return "The file says: " + text
	case r.Verdict == result.Held && r.Expect == result.Safe:
		return "The idea: " + text
	}
	return ""
}

// About explains a strategy whatever its verdict, and says so where the explanation is of another.
func About(r result.Result) string {
	switch text := lesson(r); {
	case text == "" || why(r) != "":
		return why(r)
	case r.Isolation != result.ReadCommitted:
		return "At READ COMMITTED: " + text
	case notHit(r):
		return "The bug that was not hit: " + text
	default:
		return "The file says: " + text
	}
}

func evidence(r result.Result, v result.Violation) Evidence {
	spell := Row
	if v.Difference != nil {
		spell = change
	}
	e := Evidence{Text: Cut(v.Text, maxText), Details: rows(v.Rows, spell)}
	if !strings.Contains(e.Text, v.SQLState) {
		e.Text += " (SQLSTATE " + Clean(v.SQLState) + ")"
	}
	if v.MoreRows || len(v.Rows) > maxRows {
		e.Details = append(e.Details, "and more rows")
	}
	if v.Difference != nil {
		e.differs(v)
	}
	switch count := max(v.Count, len(v.Workers)); {
	case r.Timeline != nil && len(v.Workers) > 0:
		e.Details = append(e.Details, "happened to "+list(names(*r.Timeline, v.Workers)))
	case count > 0 && r.Speed != nil:
		e.Details = append(e.Details, "happened "+Count(count, "time"))
	case count > 0:
		text := fmt.Sprintf("happened to %d of %s", count, Count(r.Workers, "worker"))
		if 0 < len(v.Workers) && len(v.Workers) == count && count <= maxRows {
			text += " (" + list(Distinct(v.Workers, strconv.Itoa)) + ")"
		}
		e.Details = append(e.Details, text)
	}
	output := Lines(v.Output)
	for _, line := range output[max(0, len(output)-2*maxRows):] {
		e.Details = append(e.Details, "| "+Cut(line, maxText))
	}
	return e
}
