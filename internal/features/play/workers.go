package play

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/features/listing"
	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

// These put each worker's code over its column of the timeline.
const (
	margin    = 2 // left of the first column
	marker    = 2 // left of each column's text
	minColumn = 24
	maxColumn = 64
)

// workersPane gives each worker a column of code or, failing that, one line.
func (m *model) workersPane(height int) []string {
	b := m.board()
	width := min((m.style.Width-margin)/len(b.positions), maxColumn)
	if width < minColumn {
		return screen.Head(m.workerLines(), height)
	}
	var pane []string
	for i := range b.positions {
		column := []string{m.label(i+1, width-marker), m.state(i+1, width-marker)}
		// The timeline soon scrolls the reads away, and they are what a race is about.
		if slices.ContainsFunc(b.result.Steps, isRead) {
			column = append(column, m.style.Paint(view.Data, view.Cut(b.lastRead(i+1), width-marker-1)))
		}
		for y := range column {
			column[y] = "  " + column[y]
		}
		if !b.over {
			column = append(column, m.code(i+1, width-marker, height-len(column))...)
		}
		for y, text := range column {
			if y == len(pane) {
				pane = append(pane, "")
			}
			pane[y] = render.Pad(pane[y], margin+i*width) + text
		}
	}
	return pane
}

func (m *model) workerLines() []string {
	const nameWidth = 16
	var lines []string
	for i, p := range m.board().positions {
		text := m.state(i+1, m.style.Width)
		if p.State == schedule.Ready && !holdsCommit(p) && !m.board().over {
			text = "▶ " + view.Cut(strings.ReplaceAll(view.SQL(p.Step.SQL), "\n", " "), m.style.Width)
		}
		lines = append(lines, render.Pad(m.label(i+1, nameWidth), nameWidth+1)+text)
	}
	return lines
}

func (m *model) label(number, width int) string {
	return m.style.Paint(view.Strong, view.Cut(fmt.Sprintf("[%d] %s", number, m.board().names()[number-1]), width))
}

func (m *model) state(number, width int) string {
	line := m.board().state(number)
	return m.style.Paint(line.Tone, view.Cut(line.Text, width))
}

func (b board) names() []string { return view.Names(*b.result.Timeline) }

func (b board) state(number int) view.Line {
	p := b.positions[number-1]
	switch {
	case p.State == schedule.Waiting:
		return view.Line{Tone: view.Warn, Text: b.waiting(number)}
	case p.State == schedule.Paused:
		return view.Line{Tone: view.Warn, Text: "paused part-way"}
	case holdsCommit(p):
		return view.Line{Tone: view.Warn, Text: "commit held"}
	case slices.ContainsFunc(b.result.Steps, func(s result.Step) bool { return s.Worker == number && s.Kind == result.Crash }):
		return view.Line{Tone: view.Bad, Text: "crashed"}
	case slices.ContainsFunc(b.result.Violations, func(v result.Violation) bool { return slices.Contains(v.Workers, number) }):
		return view.Line{Tone: view.Bad, Text: "failed"}
	case p.State == schedule.Done:
		return view.Line{Tone: view.Quiet, Text: "finished"}
	case p.Step.InTransaction:
		return view.Line{Tone: view.Data, Text: "in a transaction"}
	}
	return view.Line{Tone: view.Quiet, Text: "ready"}
}

func isRead(step result.Step) bool { return len(step.Rows) > 0 && view.Row(step.Rows[0]) != "" }

func (b board) lastRead(number int) string {
	for _, step := range slices.Backward(b.result.Steps) {
		if step.Worker == number && isRead(step) {
			return "last read: " + view.Row(step.Rows[0])
		}
	}
	return ""
}

func (b board) waiting(number int) string {
	var blockers []string
	for i, name := range b.names() {
		if b.positions[number-1].WaitsFor.Has(i + 1) {
			blockers = append(blockers, name)
		}
	}
	return "waits for " + strings.Join(blockers, ", ")
}

// code draws a worker's session or, when that is too tall, the part around its next statement.
func (m *model) code(number, width, height int) []string {
	p := m.board().positions[number-1]
	var lines []string
	first, end := -1, 0
	for _, line := range listing.Of(m.game.session(number)) {
		text, tone, sign := strings.TrimSuffix(line.String(), ";"), view.Plain, "  "
		next := first < 0 && isNext(line.Command, p)
		switch {
		case next && p.State == schedule.Ready && !holdsCommit(p):
			tone, sign = view.Good, "▶ "
		case next && p.State == schedule.Ready:
			tone, sign = view.Warn, "○ "
		case next:
			tone, sign = view.Warn, "‖ "
		case p.State == schedule.Done:
			tone = view.Quiet
		}
		if next {
			first = len(lines)
		}
		// A hanging indent shows where one statement ends and the next begins.
		indent := line.Indent[:min(len(line.Indent), width/3)]
		for i, part := range render.Wrap(view.SQL(text), width-len(indent)-1) {
			lines = append(lines, m.style.Paint(tone, sign+indent+strings.Repeat(" ", min(i, 1))+part))
			sign = "  "
		}
		if next {
			end = len(lines)
		}
	}
	if height = max(height, 1); len(lines) <= height {
		return lines
	}
	top := len(lines) - height
	if first >= 0 {
		top = min(top, max(0, first-max(0, height-(end-first))/2))
	}
	shown := lines[top : top+height]
	more := m.style.Paint(view.Quiet, "  ⋮")
	if top > 0 && top != first {
		shown[0] = more
	}
	if top+height < len(lines) && top+height > end {
		shown[height-1] = more
	}
	return shown
}

func isNext(command race.Command, p schedule.Position) bool {
	if command == nil || p.State == schedule.Done || command.Position().Line != p.Step.Line {
		return false
	}
	statement, ok := command.(*race.Statement)
	return !ok || statement.SQL == p.Step.Source // a \retry sends ROLLBACK
}
