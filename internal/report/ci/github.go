package ci

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// GitHub writes the workflow commands that GitHub Actions shows beside a file's lines.
type GitHub struct {
	Log       io.Writer
	Workspace string // the root of the repository, to which paths are relative
}

// Report annotates each result that does not pass, and the stale read behind it.
func (g GitHub) Report(report result.Report) {
	for _, r := range report.Results {
		title := caseName(report, r) + " is " + string(r.Verdict)
		message := summary(r) + "\n\n" + details(report, r)
		switch {
		case r.Surprise():
			g.annotate("error", failingLine(r), title, message)
			if r.Timeline != nil && r.Gap != nil && r.Steps[r.Gap.Read].Source != "" {
				g.annotate("notice", r.Steps[r.Gap.Read].Source, title, view.Clean(r.Gap.Text))
			}
		case r.Verdict == result.Inconclusive:
			g.annotate("warning", r.Source, title, message)
		}
	}
}

// Error annotates the error that ended the run. Source is its "file:line", if it has one.
func (g GitHub) Error(source string, err error) {
	g.annotate("error", source, "racedemo", strings.Join(render.ErrorLines(err), "\n"))
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func (g GitHub) annotate(level, source, title, message string) {
	place := ""
	if file, line := splitSource(source); file != "" {
		if path, ok := g.inRepository(file); ok {
			place = fmt.Sprintf("file=%s,line=%d,", escapeProperty.Replace(view.Clean(path)), line)
		}
	}
	fmt.Fprintf(g.Log, "::%s %stitle=%s::%s\n", level, place, escapeProperty.Replace(title), escapeMessage.Replace(strings.TrimSpace(message)))
}

// inRepository reports false for a built-in scenario, which is no file.
func (g GitHub) inRepository(file string) (string, bool) {
	if _, err := os.Stat(file); err != nil {
		return "", false
	}
	if absolute, err := filepath.Abs(file); err == nil {
		if relative, err := filepath.Rel(g.Workspace, absolute); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
	}
	return filepath.ToSlash(file), true
}

// failingLine is the "file:line" of the first violation, or else of the strategy.
func failingLine(r result.Result) string {
	if len(r.Violations) == 0 {
		return r.Source
	}
	return cmp.Or(r.Violations[0].Source, r.Source)
}

func splitSource(source string) (file string, line int) {
	colon := strings.LastIndexByte(source, ':')
	line, err := strconv.Atoi(source[colon+1:])
	if colon < 0 || err != nil {
		return "", 0
	}
	return source[:colon], line
}
