package fix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// mostAttempts is how many failed changes the text lists. JSON has them all.
const mostAttempts = 6

type printer struct {
	strings.Builder
	render.Style
}

func (p *printer) say(indent int, tone view.Tone, mark, text string) {
	p.WriteString(p.Paragraph(indent, view.Line{Tone: tone, Mark: mark, Text: text}))
}

// Text draws a report's fixes.
func (j *Job) Text(report result.Report, style render.Style) string {
	p := &printer{Style: style}
	p.say(0, view.Strong, "", view.Title(report))
	p.say(0, view.Plain, "", strings.Join(view.Conditions(report), " · "))
	measured := false
	for _, found := range report.Results {
		p.WriteString("\n")
		switch verdict := view.Verdict(found); found.Verdict {
		case result.Broken:
			p.say(0, verdict.Tone, verdict.Mark, found.Strategy+" is broken: "+found.Violations[0].Text)
			if found.Gap != nil {
				p.say(2, view.Plain, "", found.Gap.Text)
			}
			p.repair(found.Repair, j.racesProgram())
			measured = measured || slices.ContainsFunc(found.Fixes, func(fix result.Fix) bool { return fix.PerSecond > 0 })
		case result.Safe:
			p.say(0, view.Good, "✓", found.Strategy+" is safe, and needs no fix.")
		default:
			p.say(0, verdict.Tone, verdict.Mark, found.Strategy+" is inconclusive: "+found.Reason)
		}
	}
	if measured {
		p.WriteString("\n")
		p.say(0, view.Quiet, "", fmt.Sprintf("Rates are rough: %d workers repeat the session for %s, also once it has nothing left to do. "+
			"For better ones, give the file a @bench size and use racedemo bench.", loadWorkers, j.loadTime))
	}
	return p.String()
}

func (p *printer) repair(r *result.Repair, program bool) {
	for i, fix := range r.Fixes {
		p.WriteString("\n")
		p.fix(i+1, fix, program)
	}
	if len(r.Fixes) > 0 && !program {
		p.WriteString("\n" + render.Table(summary(r.Fixes), p.Style))
	}
	if r.NoFix != "" {
		p.WriteString("\n")
		p.say(0, view.Bad, "", "No fix was found.")
		p.say(0, view.Plain, "", r.NoFix)
	}
	tried := r.Tried
	if len(r.Fixes) > 0 {
		tried = slices.DeleteFunc(slices.Clone(tried), func(a result.Attempt) bool { return a.Outcome == notTried })
	}
	if len(tried) > 0 {
		p.WriteString("\nNot offered:\n")
	}
	for i, attempt := range tried {
		if i == mostAttempts && !p.Full {
			p.say(2, view.Quiet, "", fmt.Sprintf("%d more; --full lists them", len(tried)-i))
			break
		}
		p.say(2, view.Plain, "-", attempt.Text)
		p.say(4, view.Quiet, "", attempt.Outcome)
	}
}

var diffTones = map[byte]view.Tone{'+': view.Good, '-': view.Bad, '@': view.Quiet}

func (p *printer) fix(number int, fix result.Fix, program bool) {
	p.say(0, view.Strong, fmt.Sprintf("Fix %d:", number), fix.Text)
	for _, text := range fix.Diff {
		p.WriteString("  " + p.Paint(diffTones[text[0]], text[:1]+" "+view.Clean(text[1:])) + "\n")
	}
	p.say(2, view.Plain, "", fix.Why)
	if program {
		p.say(2, view.Good, "✓", "Checked on the running application, with the change made in flight: safe with "+workers(fix)+" workers.")
	}
	if program && fix.Source == "" && slices.ContainsFunc(fix.Diff, func(text string) bool { return text[0] == '-' }) {
		p.say(2, view.Quiet, "", "To have its source line named, turn on your framework's SQL comments.")
	}
	for _, framework := range []struct {
		name string
		of   func(result.Spelling) string
	}{
		{"Laravel", func(s result.Spelling) string { return s.Laravel }},
		{"Rails", func(s result.Spelling) string { return s.Rails }},
		{"Django", func(s result.Spelling) string { return s.Django }},
	} {
		name := framework.name
		for _, spelling := range fix.Spellings {
			p.WriteString("  " + p.Paint(view.Quiet, render.Pad(name, 9)) + view.Clean(framework.of(spelling)) + "\n")
			name = ""
		}
	}
}

func workers(fix result.Fix) string { return list(view.Distinct(fix.Workers, strconv.Itoa)) }

func summary(fixes []result.Fix) view.Table {
	table := view.Table{Columns: []view.Column{{Title: "fix", Number: true}, {Title: "strategy"}, {Title: "sessions/s", Number: true}, {Title: "verdict"}}}
	for i, fix := range fixes {
		rate := "-"
		if fix.PerSecond > 0 {
			rate = fmt.Sprintf("%.0f", fix.PerSecond)
		}
		table.Rows = append(table.Rows, []view.Line{
			{Text: strconv.Itoa(i + 1)}, {Text: fix.Strategy}, {Text: rate}, {Tone: view.Good, Mark: "✓", Text: "safe with " + workers(fix) + " workers"},
		})
	}
	return table
}

// WithFixes is the report with each fix as a result of its own, for the outputs
// that know only results. A broken strategy is expected only if it has a fix.
func WithFixes(report result.Report) result.Report {
	var all []result.Result
	for _, found := range report.Results {
		if found.Expect = ""; found.Repair == nil {
			all = append(all, found)
			continue
		}
		if len(found.Fixes) > 0 {
			found.Expect = result.Broken
		}
		all = append(all, found)
		for _, fix := range found.Fixes {
			fix.Checked.About = fix.Text + " " + fix.Why
			all = append(all, fix.Checked)
		}
	}
	report.Results = all
	return report
}
