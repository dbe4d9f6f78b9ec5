package play

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

const maxName = 20

// rowsPane draws the committed rows, with what has changed since the start.
// When they do not all fit, the changes come first.
func (m *model) rowsPane(height int) []string {
	tables := m.board().tables
	if len(tables) == 0 {
		return nil
	}
	type shown struct {
		table
		changes []change
		lines   int
	}
	var all []shown
	nameWidth, room := 0, height-1
	for i, t := range tables {
		all = append(all, shown{table: t, changes: t.since(m.history[0].tables[i]), lines: 1})
		nameWidth = max(nameWidth, ansi.StringWidth(view.Cut(t.name, maxName)))
	}
	title := "Committed rows"
	if len(all) > room {
		title += " · " + view.Count(len(all)-room, "more table") + " in a taller window"
		all = firstThose(all, func(s shown) bool { return s.unread == "" && slices.ContainsFunc(s.changes, change.some) })[:room]
	}
	for spare, before := room-len(all), -1; spare != before; {
		before = spare
		for i := range all {
			if spare > 0 && all[i].unread == "" && all[i].lines < len(all[i].changes) {
				all[i].lines, spare = all[i].lines+1, spare-1
			}
		}
	}
	pane := []string{screen.Rule(m.style, title)}
	for _, t := range all {
		name := m.style.Paint(view.Strong, view.Cut(t.name, maxName))
		lines := []string{"  " + m.style.Paint(view.Warn, view.Clean(t.unread))}
		if t.unread == "" {
			lines = m.rows(t.table, t.changes, m.style.Width-nameWidth-1, t.lines)
		}
		for _, line := range lines {
			pane, name = append(pane, render.Pad(name, nameWidth+1)+line), ""
		}
	}
	return pane
}

func (m *model) rows(t table, changes []change, width, height int) []string {
	if len(changes) == 0 {
		return []string{m.style.Paint(view.Quiet, "  no rows")}
	}
	more := ""
	if hidden := len(changes) - height; hidden > 0 {
		changes, more = firstThose(changes, change.some)[:height], " and "+view.Count(hidden, "more row")
	}
	var lines []string
	for _, c := range changes {
		lines = append(lines, m.row(t, c, width-len(more)))
	}
	lines[len(lines)-1] += m.style.Paint(view.Quiet, more)
	return lines
}

// row spells a row. One that is too wide loses the ends of its long values, and
// then the columns that have not changed.
func (m *model) row(t table, c change, width int) string {
	const usual, short = 60, 10
	all := func(int) bool { return true }
	line := m.cells(c, usual, all)
	if ansi.StringWidth(line) > width {
		line = m.cells(c, short, all)
	}
	if ansi.StringWidth(line) > width && c.was != nil && c.is != nil && c.some() {
		line = m.cells(c, short, func(i int) bool { return c.at(i) || slices.Contains(t.key, c.is[i].Name) }) + ", …"
	}
	return ansi.Truncate(line, width, "…")
}

func (m *model) cells(c change, valueWidth int, wanted func(column int) bool) string {
	spell := func(name string, cell result.Cell) string {
		if cell.Name = name; !cell.Bare {
			cell.Text = view.Cut(cell.Text, valueWidth)
		}
		return view.Row(result.Row{cell})
	}
	row, sign, tone := c.is, "  ", view.Plain
	if c.was == nil {
		sign, tone = "+ ", view.Warn
	} else if c.is == nil {
		row, sign, tone = c.was, "- ", view.Bad
	}
	var cells []string
	for i, cell := range row {
		const nameless = "?column?"
		if text := spell(cell.Name, cell); c.at(i) {
			cells = append(cells, m.style.Paint(view.Stale, text+" (was "+spell(nameless, c.was[i])+")"))
		} else if wanted(i) {
			cells = append(cells, text)
		}
	}
	return m.style.Paint(tone, sign+strings.Join(cells, ", "))
}

// firstThose moves the wanted items to the front, and keeps the order otherwise.
func firstThose[T any](items []T, wanted func(T) bool) []T {
	var front, back []T
	for _, item := range items {
		if wanted(item) {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	return append(front, back...)
}
