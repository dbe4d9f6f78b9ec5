package exercises

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

// Learners' files hold these names, so the list may only grow.
func TestNamesAreKept(t *testing.T) {
	for name := range strings.FieldsSeq(`transfer gift-card username seat-change class-size stockroom
		invoice on-call job-queue two-wallets meeting-room`) {
		e, err := Find(name)
		if err != nil || !strings.Contains(e.Source(), "\n-- racedemo exercise: "+name+"\n") {
			t.Errorf("%s has lost its name: %v", name, err)
		}
	}
}

func TestExercisesAreComplete(t *testing.T) {
	if paths, _ := fs.Glob(files, "*.sql"); len(paths) != len(All()) {
		t.Errorf("there are %d files for %d exercises", len(paths), len(All()))
	}
	for _, e := range All() {
		for line := range strings.SplitSeq(e.Source()+e.Solution(), "\n") {
			if len(line) > 80 {
				t.Errorf("%s has a line of over 80 columns: %s", e.Name, line)
			}
		}
		alone := slices.ContainsFunc(e.Sizes, func(size Size) bool { return size.Workers == 1 })
		if !alone || e.Sizes[0] != (Size{Workers: 2}) {
			t.Errorf("%s needs the file's own size first, and one with a worker alone", e.Name)
		}
		if len(e.Hints) == 0 || !strings.Contains(e.Source(), "\n-- Task: ") {
			t.Errorf("%s needs a task and hints", e.Name)
		}
	}
}
