package workshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/scenarios/exercises"
)

// Test is one thing that must be true of an exercise.
type Test struct {
	Exercise string
	Claim    string // such as "the model answer passes"
	Holds    bool
	Grade    Grade
}

// Choose reads a teacher's exercises: those named, or else all. Path is their folder, or the file of one.
func Choose(path string, names []string) (exercises.Course, error) {
	if text, err := race.ReadText(race.Disk, path); err == nil {
		path, names = filepath.Dir(path), append(names, cmp.Or(exercises.NameIn(text), path))
	}
	library, err := OpenLibrary(path)
	if err != nil || len(names) == 0 {
		return library.course, err
	}
	var chosen exercises.Course
	for _, typed := range names {
		name, _ := exerciseTyped(typed)
		exercise := cmp.Or(library.course.Find(typed), library.course.Find(name))
		if exercise == nil {
			return nil, fmt.Errorf("there is no exercise %q in %s", typed, path)
		}
		chosen = append(chosen, exercise)
	}
	return chosen, nil
}

// Verify grades an exercise's starting code and model answer in each of its
// languages, and code that does nothing. It calls report with each result.
func (g *Grader) Verify(ctx context.Context, e *exercises.Exercise, languages []exercises.Language, report func(Test)) error {
	dir, err := os.MkdirTemp("", "racedemo-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	test := func(language exercises.Language, claim, text string, want result.Outcome) error {
		s := Submission{Path: filepath.Join(dir, e.FileName(language)), Language: language, Exercise: e, text: text}
		name, support := language.Support()
		if err := errors.Join(os.WriteFile(s.Path, []byte(text), 0o600), os.WriteFile(filepath.Join(dir, name), support, 0o600)); err != nil {
			return err
		}
		grade, _ := g.GradeSubmission(ctx, s)
		grade.Reason = strings.ReplaceAll(grade.Reason, dir+string(filepath.Separator), "")
		// Failing on an edit would show nothing about the rules.
		_, broke := grade.evidence()
		if language != exercises.SQL {
			claim += " in " + language.Name
		}
		if ctx.Err() == nil {
			report(Test{e.Name, claim, grade.Outcome == want && (want == result.Passed || broke), grade})
		}
		return context.Cause(ctx)
	}
	for _, language := range languages {
		version, ok := e.Versions[language]
		if !ok {
			continue
		}
		err = test(language, "the starting code fails", version.Start, result.NotPassed)
		if err == nil {
			err = test(language, "the model answer passes", version.Solution, result.Passed)
		}
		if err == nil && language == exercises.SQL {
			err = test(language, "doing nothing fails", version.Idle, result.NotPassed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
