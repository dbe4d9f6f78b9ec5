package render

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"racedemo/internal/report/view"
)

const maxErrorLine = 2000

// password matches one in a DSN that was typed where a name belongs, and so is quoted back.
var password = regexp.MustCompile(`(?i)(\bpassword=)\S+|(\bpostgres(?:ql)?://[^:/@\s]*:)\S*(@)`)

// Error prints an error, with its later lines as hints. Nothing is wrapped: the
// lines hold paths and commands, to be searched for or pasted.
func Error(w io.Writer, err error, s Style) {
	p := printer{Style: s, w: w}
	lead := s.Paint(view.Bad, "racedemo:") + " "
	for _, line := range ErrorLines(err) {
		p.write(strings.TrimRight(lead+line, " ") + "\n")
		lead = "  "
	}
}

// ErrorLines is an error's text, cleaned and without passwords. There is at least one line.
func ErrorLines(err error) []string {
	lines := view.Lines(password.ReplaceAllString(strings.TrimSuffix(err.Error(), "\n"), "$1$2********$3") + "\n")
	for i, line := range lines {
		lines[i] = view.Cut(line, maxErrorLine)
	}
	return lines
}

// JSONError writes an error as one line. Source is its "file:line", if it has one.
func JSONError(w io.Writer, source string, err error) error {
	return json.NewEncoder(w).Encode(struct {
		Error  string `json:"error"`
		Source string `json:"source,omitempty"`
	}{strings.Join(ErrorLines(err), "\n"), view.Clean(source)})
}
