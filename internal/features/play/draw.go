package play

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

const (
	minWidth  = 40
	minHeight = 16
)

func (m *model) View() tea.View {
	lines := screen.Say(m.style, view.Line{Text: fmt.Sprintf("play needs at least %dx%d. Enlarge the window, or press q.", minWidth, minHeight)})
	if m.style.Width >= minWidth && m.height >= minHeight {
		above, below := m.frame()
		lines = slices.Concat(above, m.timelinePane(m.height-len(above)-len(below)), below)
	}
	v := tea.NewView(screen.Join(m.style, lines))
	v.AltScreen = true
	return v
}

// frame draws what stands above and below the timeline, which gets the rest of the height.
func (m *model) frame() (above, below []string) {
	const leastTimeline = 3
	above = append([]string{m.title()}, screen.Head(screen.Say(m.style, m.aim()), m.height/10)...)
	foot := append(m.messages(), m.keys())
	room := m.height - len(above) - len(foot)
	rows := m.rowsPane(max(2, room/4, min(room/3, 5)))
	room -= len(rows)
	// The code's share ignores the rows, so that it does not jump about as they grow.
	workers := m.workersPane(min(m.height*2/5, room-leastTimeline))
	return append(above, workers...), append(rows, foot...)
}

func (m *model) title() string {
	trial := m.game.trial
	return m.style.Paint(view.Strong, view.Cut(m.race, m.style.Width/2)+" · "+view.Clean(trial.Strategy.Name)) +
		" · " + trial.Isolation.SQL()
}

func (m *model) aim() view.Line {
	var rules []string
	for _, never := range m.game.trial.Strategy.Nevers {
		rules = append(rules, never.Text)
	}
	if len(rules) == 0 {
		rules = []string{"a worker fails, meets an error or is stuck"}
	}
	return view.Line{Mark: "Aim:", Text: "find an order in which " + strings.Join(rules, ", or ")}
}

func (m *model) messages() []string {
	const usual = 2
	b, message := m.board(), m.message
	if message.Text == "" && len(m.history) == 1 && !b.over {
		message = view.Line{Text: "You are the scheduler. Press a worker's number, and it sends the statement marked ▶ to PostgreSQL."}
	}
	lines := screen.Head(screen.Say(m.style, message), usual+1)
	if b.over {
		ending := screen.Head(screen.Say(m.style, b.ending()...), m.height/4)
		return slices.Concat([]string{screen.Rule(m.style, "The end")}, ending, lines)
	}
	return append(lines, make([]string, max(0, usual-len(lines)))...)
}

// ending is the verdict on the learner's order. One order never shows code safe.
func (b board) ending() []view.Line {
	switch b.result.Verdict {
	case result.Held:
		return []view.Line{{Tone: view.Strong, Text: "This order held. That says nothing of the others: ? asks the search."}}
	case result.Inconclusive:
		return []view.Line{{Tone: view.Warn, Mark: "?", Text: "Inconclusive: " + b.result.Reason}}
	}
	finding := view.Findings(result.Report{Mode: result.Replay, Results: []result.Result{b.result}})[0]
	var lines []view.Line
	for _, evidence := range finding.Evidence {
		lines = append(lines, view.Line{Tone: view.Bad, Mark: "✗", Text: "Broken: " + evidence.Text})
		lines = append(lines, view.Line{Tone: view.Strong, Mark: " ", Text: strings.Join(evidence.Details, "; ")})
	}
	return append(lines, finding.Remarks...)
}

// keys lists as many keys as fit, and always how to leave.
func (m *model) keys() string {
	keys := []string{"u undo", "r restart"}
	switch b := m.board(); {
	case !b.over:
		keys = []string{fmt.Sprintf("1-%d step", len(b.positions)), "? hint", "u undo", "r restart", "h hold commit"}
		if m.game.trial.Strategy.Crash {
			keys = append(keys, "x crash")
		}
		keys = append(keys, "f finish")
	case b.result.Verdict == result.Held:
		keys = append(keys, "? hint")
	}
	const gap, quit = "  ", "q quit"
	for len(strings.Join(keys, gap)+gap+quit) > m.style.Width && len(keys) > 0 {
		keys = keys[:len(keys)-1]
	}
	keys = append(keys, quit)
	for i, text := range keys {
		key, does, _ := strings.Cut(text, " ")
		keys[i] = m.style.Paint(view.Strong, key) + " " + does
	}
	return strings.Join(keys, gap)
}

// timeline leaves out the names, which stand over the same columns in the pane above.
func (m *model) timeline() []string {
	const names = 2
	header, frames := render.Timeline(*m.board().result.Timeline, m.style)
	lines := strings.Split(header+strings.Join(frames, ""), "\n")
	return lines[names : len(lines)-1]
}

// timelineSize is how many lines the timeline has, and how many can be seen.
func (m *model) timelineSize() (all, seen int) {
	above, below := m.frame()
	return len(m.timeline()), max(0, m.height-len(above)-len(below)-1)
}

func (m *model) timelinePane(height int) []string {
	lines, seen := m.timeline(), max(0, height-1)
	last := max(len(lines)-m.scroll, min(seen, len(lines)))
	first := max(0, last-seen)
	title := "Timeline"
	if first > 0 {
		title += fmt.Sprintf(" · ↑ %d more", first)
	}
	if last < len(lines) {
		title += fmt.Sprintf(" · ↓ %d more", len(lines)-last)
	}
	pane := make([]string, 1+seen)
	pane[0] = screen.Rule(m.style, title)
	copy(pane[1:], lines[first:last])
	return pane
}

// Farewell introduces the command that replays the last position.
func Farewell(last result.Result, over bool) string {
	switch {
	case last.Verdict == result.Broken:
		return "You broke it: " + view.Clean(last.Violations[0].Text) + "\nReplay it:"
	case over && last.Verdict == result.Held:
		return "That order held. Replay it:"
	}
	return "Replay your steps, after which the workers finish in order:"
}
