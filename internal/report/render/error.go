package render

import (
	"io"
	"regexp"
	"strings"

	"racedemo/internal/report/view"
)

const maxErrorLine = 2000

// password matches one in a DSN that was typed where a name belongs, and so is quoted back.
var password = regexp.MustCompile(`(\bpassword=)\S+|(\bpostgres(?:ql)?://[^:/@\s]*:)\S*(@)`)

// Error prints an error, with its later lines as hints. Nothing is wrapped: the
// lines hold paths and commands, to be searched for or pasted.
func Error(w io.Writer, err error, s Style) {
	p := printer{Style: s, w: w}
	lead := s.Paint(view.Bad, "racedemo:") + " "
	for _, line := range view.Lines(password.ReplaceAllString(err.Error(), "$1$2********$3")) {
		p.write(strings.TrimRight(lead+view.Cut(line, maxErrorLine), " ") + "\n")
		lead = "  "
	}
}
