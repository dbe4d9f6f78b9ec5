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
	minColumn     = 22 // narrower than this, SQL is a word to a line
	maxColumn     = 64
	overlapColumn = 34 // the width of columns that have to overlap
	maxSQLHeight  = 14
)

// Timeline draws a column for each worker, with time going down. frames[i] holds
// the lines that appear when step i is sent, and is empty if the step is folded.
// Every line ends in a line break.
func Timeline(t result.Timeline, s Style) (header string, frames []string) {
	header, frames, _ = timeline(t, s)
	return header, frames
}

func timeline(t result.Timeline, s Style) (header string, frames []string, closing string) {
	c, layout := newColumns(t, s), view.Lay(t, s.Full)
	for _, events := range layout.Frames {
		frames = append(frames, c.draw(events))
	}
	return c.header() + c.draw(layout.Opening), frames, c.draw(layout.Closing)
}

// columns places the workers' columns. An event has its lines to itself, so when
// there are too many columns to stand side by side they can overlap.
type columns struct {
	Style
	names  []string
	digits int // of a step's number
	stride int // from one column to the next
	text   int // the width of a column
}

func newColumns(t result.Timeline, s Style) columns {
	c := columns{Style: s, names: view.Names(t), digits: max(2, len(strconv.Itoa(len(t.Steps))))}
	room, n := s.width()-c.left(1), max(len(c.names), 1)
	c.stride = min((room+len(gutter))/n, maxColumn)
	c.text = c.stride - len(gutter)
	if c.text < minColumn {
		c.stride = (room - min(overlapColumn, room*3/5)) / (n - 1)
		c.text = room - c.stride*(n-1)
	}
	return c
}

func (c columns) left(worker int) int { return c.digits + len(gutter) + (worker-1)*c.stride }
func (c columns) overlap() bool       { return c.text >= c.stride }

func (c columns) header() string {
	width := max(1, c.stride-len(gutter))
	numbered := slices.ContainsFunc(c.names, func(name string) bool { return ansi.StringWidth(name) > width })
	var names, rules string
	for i, name := range c.names {
		if numbered && c.overlap() {
			name = strconv.Itoa(i + 1)
		} else if over := ansi.StringWidth(name) - width; over > 0 {
			name = ansi.TruncateLeft(name, over+2, "…") // the end has the worker's number
		}
		names = Pad(names, c.left(i+1)) + c.Paint(view.Strong, name)
		rules = Pad(rules, c.left(i+1)) + c.Paint(view.Quiet, rule(width).Text)
	}
	return names + "\n" + rules + "\n"
}

func (c columns) draw(events []view.Event) string {
	var out strings.Builder
	for len(events) > 0 {
		var r row
		r, events = c.row(events)
		for y := range r.height {
			line := ""
			if y == 0 && r.number > 0 {
				line = fmt.Sprintf("%*d", c.digits, r.number)
			}
			for worker := 1; worker <= len(c.names); worker++ {
				switch left := c.left(worker); {
				case y < len(r.cells[worker]):
					line = Pad(line, left) + r.cells[worker][y]
				case slices.Contains(r.waiting, worker) && ansi.StringWidth(line) < left:
					line = Pad(line, left) + c.Paint(view.Warn, "┆")
				}
			}
			out.WriteString(line + "\n")
		}
	}
	return out.String()
}

// row is what is drawn side by side.
type row struct {
	number, height int
	cells          map[int][]string // by worker
	waiting        []int
}

// row takes the first event, or several. To save lines, a fold stands beside
// another worker's next event, and a BEGIN or COMMIT follows its own worker's fold.
func (c columns) row(events []view.Event) (r row, rest []view.Event) {
	r = row{cells: map[int][]string{}, waiting: events[0].Waiting}
	for i, event := range events {
		cell, before := c.cell(event), r.cells[event.Worker]
		switch {
		case i == 0, events[i-1].Fold && before == nil && !c.overlap():
		case event.Control && events[i-1].Fold && len(before) == 1 && ansi.StringWidth(before[0]+"; "+cell[0]) <= c.text:
			cell[0] = before[0] + c.Paint(view.Quiet, ";") + " " + cell[0]
		default:
			return r, events[i:]
		}
		r.number, r.height, r.cells[event.Worker] = event.Number, max(r.height, len(cell)), cell
	}
	return r, nil
}

// cell is the lines of an event within its own column.
func (c columns) cell(event view.Event) []string {
	var lines []string
	if c.overlap() {
		lines = c.Hang(view.Line{Text: "[" + c.names[event.Worker-1] + "]"}, c.text)
	}
	sql := Wrap(event.SQL, c.text)
	if len(sql) > maxSQLHeight && !c.Full {
		sql = slices.Concat(sql[:maxSQLHeight-5], []string{"[…]"}, sql[len(sql)-4:])
	}
	for _, text := range sql {
		lines = append(lines, c.Paint(view.Strong, text))
	}
	sent := len(lines)
	for _, line := range event.Lines {
		lines = append(lines, c.Hang(line, c.text)...)
	}
	if event.Source == "" {
		return lines
	}
	// The source goes at the right edge, beside the statement or its answer if there is room.
	for i := max(sent-1, 0); i < min(sent+1, len(lines)); i++ {
		if left := c.text - ansi.StringWidth(event.Source); ansi.StringWidth(lines[i]+gutter) <= left {
			lines[i] = Pad(lines[i], left) + c.Paint(view.Quiet, event.Source)
			return lines
		}
	}
	return slices.Insert(lines, sent, c.Hang(view.Line{Tone: view.Quiet, Text: "at " + event.Source}, c.text)...)
}
