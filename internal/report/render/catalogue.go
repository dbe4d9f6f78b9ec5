package render

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/view"
)

// Entry is one line of a catalogue.
type Entry struct{ Group, Name, Title string }

// List prints entries in the given order, with a heading wherever the group changes.
func List(w io.Writer, entries []Entry, s Style) error {
	p := printer{Style: s, w: w}
	names := 0
	for _, entry := range entries {
		names = max(names, min(ansi.StringWidth(view.Clean(entry.Name)), s.width()/3))
	}
	left := names + 2*len(gutter)
	for i, entry := range entries {
		if i == 0 || entry.Group != entries[i-1].Group {
			if i > 0 {
				p.write("\n")
			}
			p.say(0, view.Line{Tone: view.Strong, Text: entry.Group})
		}
		name := view.Line{Tone: view.Data, Text: view.Clean(entry.Name)}
		lead := gutter + s.Paint(name.Tone, name.Text)
		if ansi.StringWidth(name.Text) > names || entry.Title == "" {
			p.say(len(gutter), name)
			lead = ""
		}
		for _, line := range Wrap(entry.Title, s.width()-left) {
			p.write(Pad(lead, left) + line + "\n")
			lead = ""
		}
	}
	return p.err
}

// Source prints a race file. To a file or a pipe it is byte for byte, so that it
// can be saved and run. On a terminal, control characters are spelled out.
func Source(w io.Writer, source []byte, s Style) error {
	if s == (Style{}) {
		_, err := w.Write(source)
		return err
	}
	p := printer{Style: s, w: w}
	for _, line := range view.Lines(string(source)) {
		p.write(s.Paint(sourceTone(strings.TrimSpace(line)), line) + "\n")
	}
	return p.err
}

func sourceTone(line string) view.Tone {
	comment, isComment := strings.CutPrefix(line, "--")
	switch {
	case isComment && strings.HasPrefix(strings.TrimSpace(comment), "@"):
		return view.Stale
	case isComment:
		return view.Data
	case strings.HasPrefix(line, `\`):
		return view.Warn
	}
	return view.Plain
}
