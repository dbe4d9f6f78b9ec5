// Package exercises reads the workshop's exercises, and holds the built-in ones.
//
// Learners keep their files, and a file is graded against the exercise that it
// names. So a built-in name is never changed or reused, and neither is the SQL
// outside the learner's part.
package exercises

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"racedemo/internal/syntax/race"
)

//go:embed *.sql *.php *.rb *.py support
var builtIn embed.FS

// Exercise is a broken race file to mend. Its first session is the learner's,
// and any other is not.
type Exercise struct {
	Name       string
	Number     int // its place in its course, from 1
	Skill      string
	Difficulty string
	// Race is the file that a learner starts from.
	Race *race.File
	// Sizes are what an answer must hold at. The first is the file's own.
	Sizes []Size
	// Versions always has one for SQL.
	Versions map[Language]Version
}

// Version is an exercise in one language.
type Version struct {
	Source   string // the teacher's file
	Start    string // what a learner is given
	Solution string // the same with the model answer in it
	Idle     string // the same with a session that does nothing; only in SQL
	Why      string // why the model answer holds
	Hints    []string
}

// Size is a number of workers with some params changed.
type Size struct {
	Workers int
	Sets    map[string]string
	// Schedules is the most to search, simplest first, or 0 for all. An answer that
	// retries would take minutes to search in full with three or four workers.
	Schedules int
	// ForDeadlocks marks a size that an answer which retries deadlocks is spared.
	ForDeadlocks bool
}

// Course is exercises in teaching order.
type Course []*Exercise

// BuiltIn returns the exercises that come with racedemo.
var BuiltIn = sync.OnceValue(func() Course {
	course, err := read(builtIn, "")
	if err != nil {
		panic(err) // the tests read them all
	}
	return course
})

// Load reads the exercises in a folder, in the order of their files' names.
func Load(dir string) (Course, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %s", dir)
	}
	course, err := read(os.DirFS(dir), dir)
	if err == nil && len(course) == 0 {
		err = fmt.Errorf("there is no exercise in %s\nan exercise is a race file with the comment \"-- racedemo exercise: NAME\"; see racedemo help exercises", dir)
	}
	return course, err
}

// read passes over SQL files that are no exercise, since an exercise may include them.
func read(files fs.FS, dir string) (Course, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	var course Course
	for _, entry := range entries {
		name := entry.Name()
		if language, _ := LanguageOf(name); language != SQL || entry.IsDir() || strings.HasPrefix(name, ".") {
			continue
		}
		text, err := race.ReadText(files, name)
		if err != nil {
			return nil, err
		}
		if NameIn(text) == "" && !teacherLine.MatchString(text) {
			continue
		}
		exercise, err := parseExercise(filepath.Join(dir, name), text, files)
		if err != nil {
			return nil, err
		}
		if course.Find(exercise.Name) != nil {
			return nil, fmt.Errorf("%s: there is already an exercise %q", filepath.Join(dir, name), exercise.Name)
		}
		if err := exercise.readPrograms(files, dir, strings.TrimSuffix(name, path.Ext(name))); err != nil {
			return nil, err
		}
		exercise.Number, course = len(course)+1, append(course, exercise)
	}
	return course, nil
}

func (e *Exercise) readPrograms(files fs.FS, dir, stem string) error {
	for _, language := range Languages() {
		name := stem + language.Ext
		if _, err := fs.Stat(files, name); err != nil || language == SQL {
			continue
		}
		text, err := race.ReadText(files, name)
		if err == nil {
			e.Versions[language], err = e.parseProgram(filepath.Join(dir, name), text, language)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Find returns the exercise of that name, or nil.
func (c Course) Find(name string) *Exercise {
	if i := slices.IndexFunc(c, func(e *Exercise) bool { return e.Name == name }); i >= 0 {
		return c[i]
	}
	return nil
}

// FileName is what the exercise's file is called in a learner's folder.
func (e *Exercise) FileName(language Language) string {
	return fmt.Sprintf("%02d-%s%s", e.Number, e.Name, language.Ext)
}
