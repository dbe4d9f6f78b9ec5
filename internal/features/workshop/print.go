package workshop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/scenarios/exercises"
)

// Catalogue lists the exercises.
func Catalogue(course exercises.Course, s render.Style) string {
	table := view.Table{Columns: []view.Column{{Title: "exercise"}, {Title: "skill"}, {Title: "difficulty"}, {Title: "what goes wrong"}}}
	for _, e := range course {
		table.Rows = append(table.Rows, []view.Line{{Tone: view.Data, Text: e.Name}, {Text: e.Skill}, {Text: e.Difficulty}, {Text: e.Race.Title}})
	}
	return render.Table(table, s)
}

// Hint gives hint n, from 1.
func (s Submission) Hint(n int, style render.Style) string {
	hints := s.Version().Hints
	return paragraph(view.Line{Tone: view.Strong, Text: fmt.Sprintf("%s, hint %d of %d", s.Exercise.Name, n, len(hints))}, style) +
		paragraph(view.Line{Text: hints[n-1]}, style)
}

// Command is a line to paste that runs a workshop subcommand.
func (l Library) Command(words ...string) string { return "  " + view.Clean(l.command(words)) + "\n" }

func (l Library) command(words []string, last ...string) string {
	if l.from != "" {
		words = append(slices.Clone(words), "--from", l.from)
	}
	return "racedemo workshop " + shellescape.QuoteCommand(slices.Concat(words, last))
}

func paragraph(line view.Line, s render.Style) string {
	const width = 80
	if s.Width == 0 || s.Width > width {
		s.Width = width
	}
	return strings.Join(s.Hang(line, s.Width), "\n") + "\n"
}

// evidence is the report whose timeline breaks the answer, if there is one.
func (g Grade) evidence() (result.Report, bool) {
	i := slices.IndexFunc(g.Reports, func(r result.Report) bool { return r.Results[0].Verdict == result.Broken })
	if i < 0 {
		return result.Report{}, false
	}
	report := g.Reports[i]
	report.Grade = &g.Grade
	return report, true
}

// Text gives a grade in full. A failure's reason comes last, where a long timeline
// does not push it off the screen.
func (g Grade) Text(s render.Style) string {
	var text strings.Builder
	if report, broke := g.evidence(); broke {
		_ = render.Report(&text, report, s) // a Builder takes every write
		text.WriteString("\n")
	}
	reason, advice, _ := strings.Cut(g.Reason, "\n")
	text.WriteString(paragraph(view.Outcome(g.Outcome, fmt.Sprintf("%s: %s: %s", g.Outcome, g.Exercise, reason)), s))
	if advice != "" {
		text.WriteString(paragraph(view.Line{Mark: " ", Text: advice}, s))
	}
	if g.Review != nil {
		text.WriteString(g.Review.text(g.Submission.Version().Why, s))
	}
	return text.String()
}

func (r Review) text(modelWhy string, s render.Style) string {
	var text strings.Builder
	for _, t := range r.Yours {
		text.WriteString("\n" + paragraph(view.Line{Tone: view.Strong, Text: "Your answer uses " + t.Name + "."}, s))
		text.WriteString(paragraph(view.Line{Mark: " ", Text: t.Why + "\nThe cost: " + strings.ToLower(t.Cost[:1]) + t.Cost[1:]}, s))
	}
	var names []string
	for _, t := range r.Model {
		names = append(names, t.Name)
	}
	heading := "The model answer uses " + strings.Join(names, " and ") + "."
	if len(names) == 0 {
		heading = "The model answer:"
	} else if len(r.Yours) == len(r.Model) && !slices.ContainsFunc(r.Yours, func(t technique) bool { return !slices.Contains(r.Model, t) }) {
		heading = "The model answer works the same way."
	}
	if len(names) > 0 || modelWhy != "" {
		text.WriteString("\n" + paragraph(view.Line{Tone: view.Strong, Text: heading}, s))
	}
	if modelWhy != "" {
		text.WriteString(paragraph(view.Line{Mark: " ", Text: modelWhy}, s))
	}
	return text.String()
}

// Next is the command that follows naturally from a grade, with a word on it.
func (l Library) Next(g Grade) string {
	switch _, broke := g.evidence(); {
	case g.Outcome == result.Passed:
		return "\nTo see its code:\n" + l.Command("solution", g.File)
	case broke && len(g.Submission.Version().Hints) > 0:
		return "\nFor a hint:\n" + l.Command("hint", g.File)
	}
	return ""
}

// Summary is a grade as one line. It is not wrapped, so that it can be searched.
func (g Grade) Summary(s render.Style) string {
	line := view.Outcome(g.Outcome, string(g.Outcome))
	text := render.Pad(s.Paint(line.Tone, line.String()), len("x error")) + "  " + view.Clean(g.File)
	if g.Outcome != result.Passed {
		const most = 200
		text += ": " + view.Cut(g.Cause, most)
	}
	return text + "\n"
}

// Totals sums grades up: a count for one folder, and a grid for a class.
func (l Library) Totals(grades []Grade, s render.Style) string {
	var plain []result.Grade
	passed, known := map[string]bool{}, map[string]bool{}
	for _, g := range grades {
		plain = append(plain, g.Grade)
		if g.Outcome == result.Passed {
			passed[g.Exercise] = true
		}
		for _, e := range g.Submission.Course {
			known[e.Name] = true
		}
	}
	text := "\n"
	if folders := view.Distinct(grades, func(g Grade) string { return filepath.Dir(g.File) }); len(folders) == 1 {
		text += fmt.Sprintf("%s: %d of %d exercises passed\n", view.Clean(folders[0]), len(passed), len(known))
	} else {
		class := view.ClassOf(plain)
		const nbsp = "\u00a0" // so that a number stays beside its name
		legend := strings.ReplaceAll(strings.ReplaceAll(strings.Join(class.Exercises, ","), " ", nbsp), ",", ", ")
		text += render.Table(class.Grid, s) + "\n" + strings.ReplaceAll(paragraph(view.Line{Text: legend}, s), nbsp, " ")
		if len(class.Failures.Rows) > 0 {
			text += "\n" + render.Table(class.Failures, s)
		}
		if slices.ContainsFunc(grades, func(g Grade) bool { return g.Submission.Copied }) {
			text += "\n" + paragraph(view.Line{Tone: view.Warn, Mark: "!", Text: "Each folder was graded against its own copy of your exercises, " +
				"which a learner can edit. Add --from FOLDER to grade against the originals."}, s)
		}
	}
	if i := slices.IndexFunc(grades, func(g Grade) bool { return g.Outcome != result.Passed }); i >= 0 {
		text += "\nGrade one file to see why:\n" + l.Command("grade", grades[i].File)
	}
	return text
}

// Text is a test as one line, with the reason below it if it does not hold.
func (t Test) Text(s render.Style) string {
	if t.Holds {
		return paragraph(view.Outcome(result.Passed, t.Exercise+": "+t.Claim), s)
	}
	return paragraph(view.Outcome(result.NotPassed, t.Exercise+": it is not true that "+t.Claim), s) +
		paragraph(view.Line{Mark: " ", Text: fmt.Sprintf("%s: %s", t.Grade.Outcome, t.Grade.Reason)}, s)
}

// PrintJSON writes a grade as one line, with the reports as check --json has them.
func (g Grade) PrintJSON(w io.Writer) error {
	reports := []json.RawMessage{}
	for _, report := range g.Reports {
		var line bytes.Buffer
		if err := render.JSON(&line, report); err != nil {
			return err
		}
		reports = append(reports, line.Bytes())
	}
	return json.NewEncoder(w).Encode(struct {
		File     string            `json:"file"`
		Exercise string            `json:"exercise"`
		Outcome  result.Outcome    `json:"grade"`
		Reason   string            `json:"reason"`
		Review   *Review           `json:"review,omitempty"`
		Reports  []json.RawMessage `json:"reports"`
	}{view.Clean(g.File), g.Exercise, g.Outcome, strings.Join(view.Lines(g.Reason), "\n"), g.Review, reports})
}

// Section is a grade as one report, for a page. It has results only where they
// agree with the outcome: a file that fails on an edit may have been safe so far.
func (g Grade) Section(server string) result.Report {
	report, broke := g.evidence()
	if g.Outcome == result.Passed {
		report = g.Reports[0]
	} else if !broke {
		report = result.Report{Race: g.File, Mode: result.Check, Server: server}
	}
	report.Title, report.Grade = string(g.Outcome)+": "+strings.ReplaceAll(g.Reason, "\n", "; "), &g.Grade
	return report
}
