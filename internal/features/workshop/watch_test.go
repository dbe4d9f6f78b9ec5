package workshop

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"racedemo/internal/report/render"
	"racedemo/scenarios/exercises"
)

// lines is a Display that a test reads from.
type lines chan string

func (l lines) Print(text string) { l <- text }
func (lines) Style() render.Style { return render.Style{} }
func (l lines) Show(s Status) {
	if !s.Grading {
		l <- s.count() + " at " + filepath.Base(s.Current)
	}
}

// await returns what came before the text.
func (l lines) await(t *testing.T, text string) (before string) {
	t.Helper()
	for {
		select {
		case line := <-l:
			if strings.Contains(line, text) {
				return before
			}
			before += line
		case <-time.After(2 * time.Minute):
			t.Fatalf("no %q after:\n%s", text, before)
		}
	}
}

func TestWatch(t *testing.T) {
	t.Parallel()
	dir, g := t.TempDir(), newGrader(t)
	for _, name := range []string{"gift-card", "stockroom"} {
		g.Library.course = append(g.Library.course, shortened(*exercises.BuiltIn().Find(name)))
	}
	files := must(g.Library.Init(dir, exercises.SQL))
	display, keys, ended := make(lines, 100), make(chan string), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	go func() { ended <- g.Watch(ctx, dir, display, keys) }()

	display.await(t, "fail: gift-card")
	display.await(t, "0 of 2 passed at 02-gift-card.sql")
	keys <- keyHint
	display.await(t, "gift-card, hint 1 of 3")
	save(t, files[0].Path, builtIn("gift-card").With("-- @sesion till\n"))
	display.await(t, "unknown directive")
	// As an editor saves that never leaves half a file.
	if err := os.Rename(save(t, filepath.Join(dir, ".swap"), builtIn("gift-card").Solution), files[0].Path); err != nil {
		t.Fatal(err)
	}
	display.await(t, "pass: gift-card")
	display.await(t, "1 of 2 passed at 06-stockroom.sql")
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}

	go func() { ended <- g.Watch(t.Context(), dir, display, keys) }()
	if before := display.await(t, "fail: stockroom"); strings.Contains(before, "gift-card") {
		t.Errorf("a second watch graded again what had passed:\n%s", before)
	}
	save(t, files[1].Path, builtIn("stockroom").Solution)
	display.await(t, "All 2 exercises pass.")
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
