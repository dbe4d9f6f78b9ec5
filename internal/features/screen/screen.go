// Package screen runs a live view in the terminal, for play and psql.
package screen

import (
	"context"
	"errors"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
)

// ErrInterrupted means that Ctrl-C was pressed. A raw terminal sends no signal for it.
var ErrInterrupted = tea.ErrInterrupted

// Run shows the model until it quits, q or Ctrl-C is pressed, or ctx ends, and
// then restores the terminal. An error that reaches it as a message ends it too.
func Run(ctx context.Context, model tea.Model) error {
	var failure error
	// Signals come through ctx, which also covers the time before and after the screen.
	program := tea.NewProgram(model, tea.WithoutSignalHandler(), tea.WithFilter(func(_ tea.Model, msg tea.Msg) tea.Msg {
		switch msg := msg.(type) {
		case error:
			failure = msg
			return tea.QuitMsg{}
		case tea.KeyPressMsg:
			switch msg.String() {
			case "ctrl+c":
				failure = ErrInterrupted
				return tea.QuitMsg{}
			case "q":
				return tea.QuitMsg{}
			}
		}
		return msg
	}))
	defer context.AfterFunc(ctx, func() { program.Send(ctx.Err()) })()
	_, err := program.Run()
	return errors.Join(failure, err)
}

// Rule is a line across the screen with a title in it.
func Rule(s render.Style, title string) string {
	title = "── " + title + " "
	return s.Paint(view.Quiet, title+strings.Repeat("─", max(0, s.Width-ansi.StringWidth(title))))
}

// Say wraps and paints lines to the width of the screen.
func Say(s render.Style, lines ...view.Line) []string {
	var drawn []string
	for _, line := range lines {
		drawn = append(drawn, s.Hang(line, s.Width)...)
	}
	return drawn
}

// Head keeps the first lines that fit in a height, and marks the cut.
func Head(lines []string, height int) []string {
	if height = max(height, 1); len(lines) <= height {
		return lines
	}
	return append(lines[:height-1:height-1], lines[height-1]+" …")
}

// Join makes lines into a screen, none of them wider than it.
func Join(s render.Style, lines []string) string {
	cut := make([]string, len(lines))
	for i, line := range lines {
		cut[i] = ansi.Truncate(line, s.Width, "…")
	}
	return strings.Join(cut, "\n")
}
