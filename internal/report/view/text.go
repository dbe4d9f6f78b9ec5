// Package view works out what a report says, once, for the terminal and the
// HTML page to draw: the order of a timeline's events, and the words for a
// verdict. Text from users or the database leaves it cleaned and cut to size.
package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/result"
)

// How much of a huge thing is shown, in columns or in items.
const (
	maxValue = 60
	maxText  = 400
	maxSQL   = 600
	maxCells = 12
	maxRows  = 5
)

// Tone is what a piece of text means, for a renderer to colour.
type Tone string

// The tones.
const (
	Plain  Tone = ""
	Strong Tone = "strong"
	Quiet  Tone = "quiet"
	Data   Tone = "data"
	Good   Tone = "good"
	Warn   Tone = "warn"
	Bad    Tone = "bad"
	Stale  Tone = "stale"
)

// Line is a statement to the reader. Its mark says what the tone says, without colour.
type Line struct {
	Tone Tone
	Mark string
	Text string
}

// String joins the mark and the text.
func (l Line) String() string {
	return strings.TrimSpace(l.Mark + " " + l.Text)
}

// Hidden reports whether r would act on a terminal, or reorder text, instead of showing.
func Hidden(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Clean spells out hidden characters and invalid bytes as Go escapes. Line
// breaks are among them, so that a value cannot pass for a line of output.
func Clean(text string) string {
	var clean strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if Hidden(r) || r == utf8.RuneError {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		clean.WriteString(char)
		text = text[size:]
	}
	return clean.String()
}

// Cut cleans text and shortens it to width columns.
func Cut(text string, width int) string {
	// Bytes are bounded first: the text may be huge, and combining marks have no width.
	if limit := 16 * max(width, 1); len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return ansi.Truncate(Clean(text), width, "…")
}

// Lines splits text at its line breaks and cleans each line, with spaces for tabs.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		lines = append(lines, Clean(strings.ReplaceAll(line, "\t", "    ")))
	}
	return lines
}

// paragraph cleans and shortens each line of a text, and keeps the line breaks.
func paragraph(text string) string {
	lines := Lines(text)
	for i, line := range lines {
		lines[i] = Cut(line, maxText)
	}
	return strings.Join(lines, "\n")
}

// SQL cleans a statement. A very long one loses its middle, because the end is
// where WHERE and FOR UPDATE are. Line breaks stay, because they end comments.
func SQL(sql string) string {
	if len(sql) > maxSQL {
		head, tail := sql[:maxSQL*2/3], sql[len(sql)-maxSQL/4:]
		sql = strings.ToValidUTF8(head+" […] "+tail, "")
	}
	return wholeSQL(sql)
}

func wholeSQL(sql string) string {
	lines := Lines(sql)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// Row spells a row as "sold = 50, name = 'Ann'".
func Row(row result.Row) string {
	return someCells(row[:min(len(row), maxCells)], len(row), maxValue)
}

// someCells spells the given cells of a row that has more, each value within width columns.
func someCells(some result.Row, of, width int) string {
	var cells []string
	for _, cell := range some {
		value := Cut(cell.Text, width)
		if !cell.Bare {
			value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		if cell.Name != "?column?" {
			value = Cut(cell.Name, maxValue) + " = " + value
		}
		cells = append(cells, value)
	}
	if of > len(some) {
		cells = append(cells, moreColumns(of-len(some)))
	}
	return strings.Join(cells, ", ")
}

// moreColumns stands for those left out of a list.
func moreColumns(n int) string { return fmt.Sprintf("… %d more", n) }

func rows(all []result.Row, spell func(result.Row) string) []string {
	var lines []string
	for _, row := range all[:min(len(all), maxRows)] {
		lines = append(lines, spell(row))
	}
	return lines
}

// Count spells "1 worker" or "2 workers".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Duration spells a number of seconds to two or three figures.
func Duration(seconds float64) string {
	switch ms := seconds * 1000; {
	case ms < 0.995:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 9.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", seconds)
}

// Rate spells a number of sessions a second.
func Rate(perSecond float64) string {
	if perSecond < 9.95 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return fmt.Sprintf("%.0f", perSecond)
}

// list spells "a, b and c".
func list(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Distinct returns the different keys of items, in the order met.
func Distinct[T any, K comparable](items []T, key func(T) K) []K {
	var keys []K
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k] = true
			keys = append(keys, k)
		}
	}
	return keys
}
