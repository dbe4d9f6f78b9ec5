package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

const (
	minLane      = 22 // narrower than this, SQL is a word to a line
	maxLane      = 64
	overlapLane  = 34 // the width of lanes that have to overlap
	maxSQLHeight = 14
)

// Timeline draws a column for each worker, with time going down. frames[i] holds
// the lines that appear when step i is sent. Every line ends in a line break.
func Timeline(t result.Timeline, s Style) (header string, frames []string) {
	l := newLanes(t, s)
	for _, events := range view.Frames(t) {
		frames = append(frames, l.draw(events))
	}
	return l.header() + l.draw(view.Opening(t)), frames
}

// lanes places the workers' columns. An event has its lines to itself, so when
// there are too many columns to stand side by side they can overlap.
type lanes struct {
	Style
	names  []string
	digits int // of a step's number
	stride int // from one column to the next
	text   int // the width of a column
}

func newLanes(t result.Timeline, s Style) lanes {
	l := lanes{Style: s, names: view.Names(t), digits: max(2, len(strconv.Itoa(len(t.Steps))))}
	room, n := s.width()-l.left(1), max(len(l.names), 1)
	l.stride = min((room+len(gutter))/n, maxLane)
	l.text = l.stride - len(gutter)
	if l.text < minLane {
		l.stride = (room - min(overlapLane, room*3/5)) / (n - 1)
		l.text = room - l.stride*(n-1)
	}
	return l
}

func (l lanes) left(worker int) int { return l.digits + len(gutter) + (worker-1)*l.stride }
func (l lanes) overlap() bool       { return l.text >= l.stride }

func (l lanes) header() string {
	width := max(1, l.stride-len(gutter))
	numbered := slices.ContainsFunc(l.names, func(name string) bool { return ansi.StringWidth(name) > width })
	var names, rules string
	for i, name := range l.names {
		if numbered && l.overlap() {
			name = strconv.Itoa(i + 1)
		} else if over := ansi.StringWidth(name) - width; over > 0 {
			name = ansi.TruncateLeft(name, over+2, "…") // the end has the worker's number
		}
		names = Pad(names, l.left(i+1)) + l.Paint(view.Strong, name)
		rules = Pad(rules, l.left(i+1)) + l.Paint(view.Quiet, rule(width).Text)
	}
	return names + "\n" + rules + "\n"
}

func (l lanes) draw(events []view.Event) string {
	var out strings.Builder
	for _, event := range events {
		for i, text := range l.cell(event) {
			line := ""
			if i == 0 && event.Number > 0 {
				line = fmt.Sprintf("%*d", l.digits, event.Number)
			}
			for worker := 1; worker <= len(l.names); worker++ {
				switch left := l.left(worker); {
				case worker == event.Worker:
					line = Pad(line, left) + text
				case slices.Contains(event.Waiting, worker) && ansi.StringWidth(line) < left:
					line = Pad(line, left) + l.Paint(view.Warn, "┆")
				}
			}
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}

// cell is the lines of an event within its own column.
func (l lanes) cell(event view.Event) []string {
	var lines []string
	if l.overlap() {
		lines = l.Hang(view.Line{Text: "[" + l.names[event.Worker-1] + "]"}, l.text)
	}
	sql := Wrap(event.SQL, l.text)
	if len(sql) > maxSQLHeight {
		sql = slices.Concat(sql[:maxSQLHeight-5], []string{"[…]"}, sql[len(sql)-4:])
	}
	for _, text := range sql {
		lines = append(lines, l.Paint(view.Strong, text))
	}
	for _, line := range event.Lines {
		lines = append(lines, l.Hang(line, l.text)...)
	}
	return lines
}
