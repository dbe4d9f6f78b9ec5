package main

import (
	"cmp"
	"io"
	"os"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"racedemo/internal/report/render"
)

// terminal is where commands read and write, and what can be shown there.
type terminal struct {
	in              *os.File
	out, err        io.Writer
	style, errStyle render.Style
	// interactive means that someone is there to press keys and see the screen.
	interactive bool
	// progress is nil unless standard error is a terminal.
	progress *render.Progress
}

func newTerminal(in, out, err *os.File) *terminal {
	t := &terminal{
		in: in, out: colorable.NewColorable(out), err: colorable.NewColorable(err),
		style: styleOf(out), errStyle: styleOf(err),
		interactive: isTerminal(in) && isTerminal(out),
	}
	if isTerminal(err) && os.Getenv("TERM") != "dumb" {
		t.progress = render.NewProgress(t.err, t.errStyle)
	}
	return t
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func styleOf(file *os.File) render.Style {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return render.Style{}
	}
	return render.Style{Width: cmp.Or(width, 80), Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
