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
func Catalogue(s render.Style) string {
	table := view.Table{Columns: []view.Column{{Title: "exercise"}, {Title: "skill"}, {Title: "difficulty"}, {Title: "what goes wrong"}}}
	for _, e := range exercises.All() {
		table.Rows = append(table.Rows, []view.Line{
			{Tone: view.Data, Text: e.Name}, {Text: string(e.Skill)}, {Text: string(e.Difficulty)}, {Text: e.Title()},
		})
	}
	return render.Table(table, s)
}

// Hint gives hint n, from 1, and the command for more help. Subject is how the
// learner named the exercise.
func Hint(e exercises.Exercise, n int, subject string, s render.Style) string {
	next := Command("hint", subject, fmt.Sprint(n+1))
	if n == len(e.Hints) {
		next = Command("solution", subject)
	}
	return paragraph(view.Line{Tone: view.Strong, Text: fmt.Sprintf("%s, hint %d of %d", e.Name, n, len(e.Hints))}, s) +
		paragraph(view.Line{Text: e.Hints[n-1]}, s) + "\nStill stuck?\n" + next
}

// Command is a line to paste that runs a workshop subcommand.
func Command(words ...string) string {
	return "  racedemo workshop " + view.Clean(shellescape.QuoteCommand(words)) + "\n"
}

func paragraph(line view.Line, s render.Style) string {
	const width = 80
	if s.Width == 0 || s.Width > width {
		s.Width = width
	}
	return strings.Join(s.Hang(line, s.Width), "\n") + "\n"
}

func (g Grade) line(text string) view.Line {
	switch g.Outcome {
	case Pass:
		return view.Line{Tone: view.Good, Mark: "✓", Text: text}
	case Fail:
		return view.Line{Tone: view.Bad, Mark: "✗", Text: text}
	case Inconclusive:
		return view.Line{Tone: view.Warn, Mark: "?", Text: text}
	}
	return view.Line{Tone: view.Warn, Mark: "!", Text: text}
}

// evidence is the report whose timeline breaks the answer, if there is one.
func (g Grade) evidence() (result.Report, bool) {
	i := slices.IndexFunc(g.Reports, func(r result.Report) bool { return r.Results[0].Verdict == result.Broken })
	if i < 0 {
		return result.Report{}, false
	}
	return g.Reports[i], true
}

// Print gives a grade in full. The outcome comes last, where a long timeline
// does not push it off the screen.
func (g Grade) Print(w io.Writer, s render.Style) error {
	var text strings.Builder
	report, broke := g.evidence()
	if broke {
		if err := render.Report(&text, report, s); err != nil {
			return err
		}
		text.WriteString("\n")
	}
	reason, hints, _ := strings.Cut(g.Reason, "\n")
	text.WriteString(paragraph(g.line(fmt.Sprintf("%s: %s: %s", g.Outcome, g.Exercise, reason)), s))
	if hints != "" {
		text.WriteString(paragraph(view.Line{Mark: " ", Text: hints}, s))
	}
	if broke {
		text.WriteString("\nFor a hint:\n" + Command("hint", g.File))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Summary is a grade as one line. It is not wrapped, so that it can be searched.
func (g Grade) Summary(s render.Style) string {
	line := g.line(string(g.Outcome))
	text := render.Pad(s.Paint(line.Tone, line.Mark+" "+line.Text), len("x error")) + "  " + view.Clean(g.File)
	if g.Outcome != Pass {
		reason, _, _ := strings.Cut(g.Reason, "\n")
		// An error starts with the file's name, which the line has already.
		reason = strings.NewReplacer(g.File+": ", "", g.File+":", "line ", g.File+" ", "it ").Replace(reason)
		const most = 200
		text += ": " + view.Cut(reason, most)
	}
	return text + "\n"
}

// Totals says how many of the exercises each folder has passed, and how to see more.
func Totals(grades []Grade) string {
	folder := func(g Grade) string { return filepath.Dir(g.File) }
	text := "\n"
	for _, dir := range view.Distinct(grades, folder) {
		passed := map[string]bool{}
		for _, g := range grades {
			if g.Outcome == Pass && folder(g) == dir {
				passed[g.Exercise] = true
			}
		}
		text += fmt.Sprintf("%s: %d of %d exercises passed\n", view.Clean(dir), len(passed), len(exercises.All()))
	}
	if i := slices.IndexFunc(grades, func(g Grade) bool { return g.Outcome != Pass }); i >= 0 {
		text += "\nGrade one file to see why:\n" + Command("grade", grades[i].File)
	}
	return text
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
		Outcome  Outcome           `json:"grade"`
		Reason   string            `json:"reason"`
		Reports  []json.RawMessage `json:"reports"`
	}{view.Clean(g.File), g.Exercise, g.Outcome, strings.Join(view.Lines(g.Reason), "\n"), reports})
}

// Section is a grade as one report, for a page. It has results only where they
// agree with the outcome: a file that fails on an edit may have been safe so far.
func (g Grade) Section(server string) result.Report {
	report, broke := g.evidence()
	if g.Outcome == Pass {
		report = g.Reports[0]
	} else if !broke {
		report = result.Report{Race: g.File, Mode: result.Check, Server: server}
	}
	report.Title = string(g.Outcome) + ": " + strings.ReplaceAll(g.Reason, "\n", "; ")
	return report
}
