package workshop

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// The keys that Watch acts on.
const (
	keyGrade = "enter"
	keyHint  = "h"
	keySkip  = "n"
)

// Status is where a learner is in a folder.
type Status struct {
	Passed  []bool // for each exercise, in order
	Current string // the path of the one being worked on
	Grading bool
}

// Display is where Watch shows its work.
type Display interface {
	Print(text string)
	Show(Status)
	Style() render.Style
}

// watcher is the state of one Watch.
type watcher struct {
	*Grader
	dir     string
	display Display
	files   []Submission
	current int
	hints   int               // how many have been shown for the current file
	graded  map[string]string // the text last graded, by path
	passed  []string          // the fingerprints of the answers that have passed
}

// Watch grades a folder's exercises as they are saved, starting with the first
// that has not passed. It returns when all have, or when ctx ends.
func (g *Grader) Watch(ctx context.Context, dir string, display Display, keys <-chan string) error {
	w := &watcher{Grader: g, dir: dir, display: display, files: g.Library.submissionsIn(dir), graded: map[string]string{}}
	// The folder is watched, not its files, because many editors save by renaming.
	changes, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer changes.Close()
	if err := changes.Add(dir); err != nil {
		return err
	}
	saved, _ := os.ReadFile(w.progressFile()) // without it, everything is graded again
	w.passed = strings.Fields(string(saved))
	for _, s := range w.files {
		w.graded[s.Path] = s.text
	}
	w.current = -1
	for passes := true; passes && w.advance(); {
		if passes, err = w.grade(ctx); err != nil {
			return err
		}
	}
	var settled <-chan time.Time
	for err == nil && slices.Contains(w.status().Passed, false) {
		display.Show(w.status())
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err = <-changes.Errors:
		case <-changes.Events:
			settled = time.After(100 * time.Millisecond) // one save may be several writes
		case <-settled:
			err = w.gradeChanges(ctx)
		case key := <-keys:
			err = w.press(ctx, key)
		}
	}
	if err == nil {
		display.Show(w.status())
		display.Print("\n" + paragraph(view.Outcome(result.Passed, fmt.Sprintf("All %d exercises pass.", len(w.files))), display.Style()))
	}
	return err
}

func (w *watcher) progressFile() string { return filepath.Join(w.dir, ownDir, "passed") }

func fingerprint(s Submission) string {
	sum := sha256.Sum256([]byte(s.Version().Source + s.text))
	return hex.EncodeToString(sum[:8])
}

func (w *watcher) status() Status {
	status := Status{Current: w.files[max(w.current, 0)].Path}
	for _, s := range w.files {
		status.Passed = append(status.Passed, slices.Contains(w.passed, fingerprint(s)))
	}
	return status
}

// advance goes on to the next exercise that has not passed, if there is one.
func (w *watcher) advance() bool {
	passed := w.status().Passed
	for step := range len(w.files) {
		if next := (w.current + 1 + step) % len(w.files); !passed[next] {
			w.current, w.hints = next, 0
			return true
		}
	}
	return false
}

func (w *watcher) press(ctx context.Context, key string) error {
	switch s := w.files[w.current]; {
	case key == keyGrade:
		return w.gradeAndAdvance(ctx)
	case key == keySkip:
		w.announceNext()
	case key == keyHint && w.hints < len(s.Version().Hints):
		w.hints++
		w.display.Print("\n" + s.Hint(w.hints, w.display.Style()))
	case key == keyHint:
		w.display.Print("\nThere are no more hints. For the model answer:\n" + w.Library.Command("solution", s.Path))
	}
	return nil
}

// gradeChanges grades each file whose text is new, which may be one that was renamed or added.
func (w *watcher) gradeChanges(ctx context.Context) error {
	for _, s := range w.Library.submissionsIn(w.dir) {
		if w.graded[s.Path] == s.text {
			continue
		}
		i := slices.IndexFunc(w.files, func(old Submission) bool { return old.Path == s.Path })
		if i < 0 {
			i = slices.IndexFunc(w.files, func(old Submission) bool { return old.Exercise.Name == s.Exercise.Name })
		}
		if i < 0 {
			i, w.files = len(w.files), append(w.files, s)
		}
		if w.files[i] = s; i != w.current {
			w.current, w.hints = i, 0
		}
		if err := w.gradeAndAdvance(ctx); err != nil {
			return err
		}
	}
	// A file that has lost its name is no submission, and its learner is waiting for a grade.
	path := w.files[w.current].Path
	if _, err := w.Library.Open(path); err != nil && w.graded[path] != "" {
		w.graded[path] = ""
		w.printError(err)
	}
	return nil
}

func (w *watcher) gradeAndAdvance(ctx context.Context) error {
	passes, err := w.grade(ctx)
	if passes {
		w.announceNext()
	}
	return err
}

// announceNext does not grade the next exercise, whose timeline would push the last review off the screen.
func (w *watcher) announceNext() {
	if w.advance() {
		s := w.files[w.current]
		w.display.Print("\n" + paragraph(view.Line{Tone: view.Strong, Text: fmt.Sprintf("Next: %s: %s", s.Path, s.Exercise.Race.Title)}, w.display.Style()))
	}
}

// grade returns an error only if watching cannot go on.
func (w *watcher) grade(ctx context.Context) (passes bool, err error) {
	status := w.status()
	status.Grading = true
	w.display.Show(status)
	grade, err := w.Grade(ctx, status.Current)
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if s := grade.Submission; s.Exercise != nil {
		w.files[w.current], w.graded[s.Path] = s, s.text
	}
	w.display.Print("\n" + w.display.Style().Paint(view.Quiet, "── "+view.Clean(status.Current)+" ──") + "\n")
	if err != nil {
		w.printError(errors.New(grade.Reason))
		return false, nil
	}
	w.display.Print(grade.Text(w.display.Style()))
	if grade.Outcome != result.Passed {
		return false, nil
	}
	w.passed = append(w.passed, fingerprint(grade.Submission))
	if err := os.MkdirAll(filepath.Dir(w.progressFile()), 0o777); err != nil {
		return true, err
	}
	return true, os.WriteFile(w.progressFile(), []byte(strings.Join(w.passed, "\n")+"\n"), 0o666)
}

func (w *watcher) printError(err error) {
	w.display.Print(paragraph(view.Outcome(result.Ungraded, err.Error()), w.display.Style()))
}
