package workshop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/race"
	"racedemo/scenarios/exercises"
)

// ownDir, in a learner's folder, holds a copy of the teacher's exercises and what watch has seen pass.
const ownDir = ".racedemo"

func copiesIn(dir string) string { return filepath.Join(dir, ownDir, "exercises") }

// Submission is a learner's file, with the exercise that it names.
type Submission struct {
	Path     string
	Language exercises.Language
	Exercise *exercises.Exercise
	Course   exercises.Course // the one that the exercise is from
	// Copied means that the exercise is the copy in the learner's own folder.
	Copied bool

	text string
}

// Version is the exercise in the submission's language, or else in SQL.
func (s Submission) Version() exercises.Version {
	if version, ok := s.Exercise.Versions[s.Language]; ok {
		return version
	}
	return s.Exercise.Versions[exercises.SQL]
}

// Library finds the exercises that learners' files name. Its zero value has the
// built-in ones, and those that init --from copied beside a file.
type Library struct {
	from   string
	course exercises.Course
}

// OpenLibrary takes exercises from the teacher's folder, if one is named, and trusts no copy of them.
func OpenLibrary(from string) (Library, error) {
	if from == "" {
		return Library{}, nil
	}
	course, err := exercises.Load(from)
	for _, e := range course {
		// Were a copy in a learner's folder to outrank a built-in exercise, the learner could weaken it.
		if taken := exercises.BuiltIn().Find(e.Name); taken != nil && taken.Versions[exercises.SQL].Source != e.Versions[exercises.SQL].Source {
			return Library{}, fmt.Errorf("%s: %q is the name of a built-in exercise, and this one differs from it\n"+
				"give it a name of its own, as in \"-- racedemo exercise: my-%[2]s\"", e.Race.Name, e.Name)
		}
	}
	return Library{from, course}, err
}

// Course is the teacher's exercises, or else the built-in ones.
func (l Library) Course() exercises.Course {
	if l.course != nil {
		return l.course
	}
	return exercises.BuiltIn()
}

// find looks for the exercise that a file in dir names.
func (l Library) find(name, dir string) (Submission, error) {
	var copies exercises.Course
	if _, err := os.Stat(copiesIn(dir)); err == nil && l.course == nil {
		if copies, err = exercises.Load(copiesIn(dir)); err != nil {
			return Submission{}, err
		}
	}
	switch builtIn, copied := exercises.BuiltIn().Find(name), copies.Find(name); {
	case l.course.Find(name) != nil:
		return Submission{Exercise: l.course.Find(name), Course: l.course}, nil
	case builtIn != nil && copied != nil:
		renumbered := *builtIn
		renumbered.Number = copied.Number
		return Submission{Exercise: &renumbered, Course: copies}, nil
	case builtIn != nil:
		return Submission{Exercise: builtIn, Course: exercises.BuiltIn()}, nil
	case copied != nil:
		return Submission{Exercise: copied, Course: copies, Copied: true}, nil
	}
	return Submission{}, fmt.Errorf("there is no exercise %q\nracedemo workshop lists the built-in ones; for a teacher's own, add --from FOLDER", name)
}

// Open reads a learner's file. It need not parse, so that a learner who is stuck can still ask for a hint.
func (l Library) Open(path string) (Submission, error) {
	text, err := race.ReadText(race.Disk, path)
	if err != nil {
		return Submission{}, err
	}
	language, known := exercises.LanguageOf(path)
	if !known {
		language = exercises.SQL
	}
	name := exercises.NameIn(text)
	if name == "" {
		return Submission{}, fmt.Errorf("%s does not say which exercise it is\n"+
			"put back the comment \"%s racedemo exercise: NAME\"; racedemo workshop lists the names", path, language.Comment)
	}
	s, err := l.find(name, filepath.Dir(path))
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	s.Path, s.Language, s.text = path, language, text
	return s, nil
}

var numbered = regexp.MustCompile(`^(\d+)(?:-|$)`)

// Locate turns what a learner typed into a path. Besides a path, that may be an
// exercise's name or number, or a file's name without its ending or its folder.
func (l Library) Locate(typed string) (string, error) {
	if _, err := os.Stat(typed); !errors.Is(err, fs.ErrNotExist) {
		return typed, nil
	}
	switch found := l.matches(typed); {
	case len(found) == 1:
		return found[0].Path, nil
	case len(found) > 1:
		return "", fmt.Errorf("%s could be any of %d files\nname one, as in: %s", typed, len(found), found[0].Path)
	}
	return "", fmt.Errorf("there is no file or folder %s\nracedemo workshop init DIR writes the exercises", typed)
}

// matches looks in the folder that was typed, and failing that in the folders directly in it.
func (l Library) matches(typed string) []Submission {
	name, number := exerciseTyped(typed)
	in := func(dir string) []Submission {
		return slices.DeleteFunc(l.submissionsIn(dir), func(s Submission) bool {
			return s.Exercise.Name != name && (name != "" || fmt.Sprint(s.Exercise.Number) != number)
		})
	}
	dir := filepath.Dir(typed)
	found := in(dir)
	if len(found) == 0 {
		_, folders, _ := list(dir)
		for _, folder := range folders {
			found = append(found, in(folder)...)
		}
	}
	return found
}

func exerciseTyped(typed string) (name, number string) {
	name = strings.ToLower(filepath.Base(typed))
	if language, ok := exercises.LanguageOf(name); ok {
		name = strings.TrimSuffix(name, language.Ext)
	}
	if match := numbered.FindStringSubmatch(name); match != nil {
		return name[len(match[0]):], strings.TrimLeft(match[1], "0")
	}
	return name, ""
}

// Lookup finds the exercise that a learner means. Without a file of the
// learner's to go by, the submission has no path and is in SQL.
func (l Library) Lookup(typed string) (Submission, error) {
	if info, err := os.Stat(typed); err == nil && !info.IsDir() {
		return l.Open(typed)
	}
	found := l.matches(typed)
	if len(found) > 0 && !slices.ContainsFunc(found, func(s Submission) bool { return s.Language != found[0].Language }) {
		return found[0], nil
	}
	name, number := exerciseTyped(typed)
	var names []string
	for _, e := range l.Course() {
		if names = append(names, e.Name); name == "" && fmt.Sprint(e.Number) == number {
			name = e.Name
		}
	}
	s, err := l.find(name, filepath.Dir(typed))
	if err != nil {
		return s, fmt.Errorf("%s is neither an exercise nor a file%s\nracedemo workshop lists the exercises", typed, race.Suggest("", name, names))
	}
	s.Language = exercises.SQL
	if language, ok := exercises.LanguageOf(typed); ok {
		s.Language = language
	}
	return s, nil
}
