package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/view"
)

const (
	gutter  = "  "
	minCell = 18 // a column is not squeezed below this
)

// Table draws a table within the style's width. When it is too wide, titles
// wrap, then the widest cells; failing that it is cut into several tables, each
// of which repeats the first column.
func Table(t view.Table, s Style) string {
	if len(t.Columns) == 0 {
		return ""
	}
	all := make([]int, len(t.Columns))
	for i := range all {
		all[i] = i
	}
	if widths, ok := squeeze(t, s.width()); ok {
		return band(t, all, widths, s)
	}
	widths := measure(t, longestWord)
	for i := range widths {
		widths[i] = min(widths[i], s.width()/2-len(gutter))
	}
	var bands []string
	for rest := all[1:]; len(rest) > 0; {
		columns, used := []int{0}, widths[0]
		for len(rest) > 0 && used+len(gutter)+widths[rest[0]] <= s.width() {
			used += len(gutter) + widths[rest[0]]
			columns, rest = append(columns, rest[0]), rest[1:]
		}
		bands = append(bands, band(t, columns, widths, s))
	}
	return strings.Join(bands, "\n")
}

func measure(t view.Table, title func(string) int) []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = title(view.Clean(column.Title))
		for _, row := range t.Rows {
			widths[i] = max(widths[i], ansi.StringWidth(view.Clean(row[i].String())))
		}
	}
	return widths
}

func longestWord(text string) int {
	longest := 0
	for word := range strings.FieldsSeq(text) {
		longest = max(longest, ansi.StringWidth(word))
	}
	return longest
}

func squeeze(t view.Table, width int) (widths []int, ok bool) {
	fits := func() bool {
		total := len(gutter) * (len(widths) - 1)
		for _, w := range widths {
			total += w
		}
		return total <= width
	}
	if widths = measure(t, ansi.StringWidth); fits() {
		return widths, true
	}
	for widths = measure(t, longestWord); !fits(); {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minCell {
			return nil, false
		}
		widths[widest]--
	}
	return widths, true
}

// band draws some of a table's columns.
func band(t view.Table, columns, widths []int, s Style) string {
	var out strings.Builder
	row := func(cell func(column int) view.Line, atBottom bool) {
		cells, height := make([][]string, len(columns)), 0
		for i, column := range columns {
			cells[i] = s.Hang(cell(column), widths[column])
			height = max(height, len(cells[i]))
		}
		for y := range height {
			parts := make([]string, len(columns))
			for i, column := range columns {
				text, at := "", y
				if atBottom {
					at -= height - len(cells[i])
				}
				if 0 <= at && at < len(cells[i]) {
					text = cells[i][at]
				}
				parts[i] = Pad(text, widths[column])
				if t.Columns[column].Number {
					parts[i] = fill(text, widths[column]) + text
				}
			}
			out.WriteString(strings.TrimRight(strings.Join(parts, gutter), " ") + "\n")
		}
	}
	row(func(c int) view.Line { return view.Line{Text: t.Columns[c].Title} }, true)
	row(func(c int) view.Line { return rule(widths[c]) }, false)
	for _, cells := range t.Rows {
		row(func(c int) view.Line { return cells[c] }, false)
	}
	return out.String()
}

func rule(width int) view.Line {
	return view.Line{Tone: view.Quiet, Text: strings.Repeat("─", width)}
}
