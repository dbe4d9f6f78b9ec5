package schedule

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

var workingDirectory = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // without it, paths stay as they are
	return dir
})

// source is the "file:line" that a step comes from, or "" if that is not known.
func source(step worker.Step) string {
	if step.File != "" {
		return fmt.Sprintf("%s:%d", step.File, step.Line)
	}
	origin := sqltext.Origin(step.Source)
	if dir := workingDirectory(); dir != "" {
		return strings.TrimPrefix(origin, dir+string(filepath.Separator))
	}
	return origin
}
