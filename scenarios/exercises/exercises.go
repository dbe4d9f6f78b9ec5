// Package exercises holds the workshop's exercises.
//
// Learners keep their files, and a file is graded against the exercise that it
// names. So a name is never changed or reused, and neither is the SQL outside
// the learner's part: an exercise that needs other rules needs another name.
package exercises

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed *.sql solutions/*.sql
var files embed.FS

// The lines around what a learner edits.
const (
	partStarts = "-- ========================== YOUR PART STARTS HERE ===========================\n"
	partEnds   = "-- =========================== YOUR PART ENDS HERE ============================\n"
)

// Skill is what an exercise teaches.
type Skill string

// The skills.
const (
	Crash      Skill = "crash"      // make a change of several steps survive a crash
	Race       Skill = "race"       // close the gap between a check and an act
	Constraint Skill = "constraint" // back a rule with a constraint, and handle its error
)

// Difficulty is how hard an exercise is.
type Difficulty string

// The difficulties.
const (
	Easy   Difficulty = "easy"
	Medium Difficulty = "medium"
	Hard   Difficulty = "hard"
)

// Exercise is a broken race file to mend. Its first session is the learner's,
// and any other is not.
type Exercise struct {
	Name       string
	Skill      Skill
	Difficulty Difficulty
	// Sizes are what an answer must hold at. The first is the file's own.
	Sizes []Size
	// DeadlockSizes only look for deadlocks, so an answer that retries those is spared them.
	DeadlockSizes []Size
	Hints         []string
}

// Size is a number of workers with some params changed.
type Size struct {
	Workers int
	Sets    string // such as "places=1 courses=2"
	// Schedules is the most to search, simplest first. An answer that retries
	// would take minutes to search in full with three or four workers.
	Schedules int
}

// Find returns the exercise of that name.
func Find(name string) (Exercise, error) {
	for _, e := range All() {
		if e.Name == name {
			return e, nil
		}
	}
	return Exercise{}, fmt.Errorf("there is no exercise %q\nracedemo workshop lists them", name)
}

// Source is the file that a learner starts from.
func (e Exercise) Source() string { return read(e.Name + ".sql") }

// Title says what goes wrong.
func (e Exercise) Title() string {
	line, _, _ := strings.Cut(e.Source(), "\n")
	return strings.TrimPrefix(line, "-- ")
}

// Solution is the file with a model answer in it.
func (e Exercise) Solution() string { return e.With(read("solutions/" + e.Name + ".sql")) }

// With is the file with part in place of the learner's part.
func (e Exercise) With(part string) string {
	before, rest, _ := strings.Cut(e.Source(), partStarts)
	_, after, _ := strings.Cut(rest, partEnds)
	return before + partStarts + part + partEnds + after
}

func read(name string) string {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the syllabus names a file that was not embedded
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n") // as Git may check it out on Windows
}
