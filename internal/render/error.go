package render

import (
	"io"
	"strings"

	"racedemo/internal/view"
)

const maxErrorLine = 2000

// Error prints an error, with its later lines as hints. Nothing is wrapped: the
// lines hold paths and commands, to be searched for or pasted.
func Error(w io.Writer, err error, s Style) {
	p := printer{Style: s, w: w}
	lead := s.Paint(view.Bad, "racedemo:") + " "
	for _, line := range view.Lines(err.Error()) {
		p.write(strings.TrimRight(lead+view.Cut(line, maxErrorLine), " ") + "\n")
		lead = "  "
	}
}
