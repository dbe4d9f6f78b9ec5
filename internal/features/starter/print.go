package starter

import (
	"fmt"
	"strconv"
	"strings"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
)

// Incidents lists those of the log, if there is a choice.
func (d *Draft) Incidents(style render.Style) string {
	if d.Count < 2 {
		return ""
	}
	table := view.Table{Columns: []view.Column{{Title: "incident", Number: true}, {Title: "line", Number: true}, {Title: "time"}, {Title: "error"}}}
	for _, incident := range d.Latest {
		table.Rows = append(table.Rows, []view.Line{
			{Text: strconv.Itoa(incident.Number)}, {Text: strconv.Itoa(incident.Line)}, {Text: incident.Time}, {Text: incident.Message},
		})
	}
	heading := fmt.Sprintf("The log has %d incidents", d.Count)
	if d.Count > len(d.Latest) {
		heading += fmt.Sprintf(", of which these are the last %d", len(d.Latest))
	}
	return style.Paragraph(0, view.Line{Text: heading + ". --incident N chooses one."}) + "\n" + render.Table(table, style) + "\n"
}

// Summary says what was written, and what to do next.
func (d *Draft) Summary(reproduced bool, style render.Style) string {
	var out strings.Builder
	say := func(line view.Line) { out.WriteString(style.Paragraph(0, line)) }
	say(view.Line{Tone: view.Strong, Text: fmt.Sprintf("Wrote %s from incident %d, on line %d: %s", d.Path, d.Chosen.Number, d.Chosen.Line, d.Chosen.Message)})
	say(view.Line{Text: "The file now holds values from the log. Read it before you share or commit it."})
	for _, guess := range d.Guesses {
		say(view.Line{Text: guess})
	}
	for _, missing := range d.Missing {
		out.WriteString("\n")
		say(view.Line{Tone: view.Warn, Mark: "Missing:", Text: missing})
	}
	next := []string{"check"}
	if reproduced {
		out.WriteString("\n")
		say(view.Line{Tone: view.Good, Text: "It reproduces the error."})
		next = append(next, "fix")
	}
	out.WriteString("\nNext:\n")
	for _, name := range next {
		out.WriteString("  " + view.Clean(d.Command(name)) + "\n")
	}
	return out.String()
}
