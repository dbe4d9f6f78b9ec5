// Package render draws results as text for a terminal, and as JSON.
package render

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/fatih/color"

	"racedemo/internal/report/view"
)

// Style is what the output device can show.
type Style struct {
	Width int // in columns; 0 means 80
	Color bool
	Full  bool // nothing in a timeline is folded or shortened
}

const (
	minWidth = 40
	maxProse = 100 // longer lines are hard to read, however wide the terminal
)

func (s Style) width() int { return max(cmp.Or(s.Width, 80), minWidth) }

// Paint colours one line of text by its tone, if the style has colour.
func (s Style) Paint(tone view.Tone, text string) string {
	if !s.Color || tone == view.Plain || text == "" {
		return text
	}
	paint := color.New(attributes[tone]...)
	paint.EnableColor()
	return paint.Sprint(text)
}

var attributes = map[view.Tone][]color.Attribute{
	view.Strong: {color.Bold},
	view.Quiet:  {color.Faint},
	view.Data:   {color.FgCyan},
	view.Good:   {color.FgGreen, color.Bold},
	view.Warn:   {color.FgYellow},
	view.Bad:    {color.FgRed, color.Bold},
	view.Stale:  {color.FgMagenta, color.Bold},
}

// Wrap cleans uncoloured text and breaks it into lines of at most width
// columns, keeping its own line breaks and indentation.
func Wrap(text string, width int) []string {
	// A break after a hyphen would part -40 from its sign, and --flag from its name.
	const hyphen, unbreakable = "-", "\u2011"
	var lines []string
	for _, line := range view.Lines(text) {
		words := strings.TrimSpace(line)
		indent := fill("", min(strings.Index(line, words), (width-2)/2))
		wrapped := ansi.Wrap(strings.ReplaceAll(words, hyphen, unbreakable), max(width-len(indent), 2), "")
		for part := range strings.SplitSeq(wrapped, "\n") {
			lines = append(lines, indent+strings.ReplaceAll(part, unbreakable, hyphen))
		}
	}
	return lines
}

// Pad fills text, which may be coloured, with spaces up to width columns.
func Pad(text string, width int) string { return text + fill(text, width) }

func fill(text string, width int) string {
	return strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Hang wraps and paints a line, with its mark hanging to the left of its text.
func (s Style) Hang(line view.Line, width int) []string {
	lead := ""
	if line.Mark != "" {
		lead = line.Mark + " "
	}
	indent := fill("", ansi.StringWidth(lead))
	lines := Wrap(line.Text, width-len(indent))
	for i, text := range lines {
		lines[i] = s.Paint(line.Tone, lead+text)
		lead = indent
	}
	return lines
}

// Paragraph wraps and paints a line of prose.
func (s Style) Paragraph(indent int, line view.Line) string {
	var out strings.Builder
	for _, text := range s.Hang(line, min(s.width(), maxProse)-indent) {
		out.WriteString(fill("", indent) + text + "\n")
	}
	return out.String()
}
