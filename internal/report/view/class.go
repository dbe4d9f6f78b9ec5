package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"racedemo/internal/result"
)

// Outcome is a text with the mark and tone of an outcome.
func Outcome(outcome result.Outcome, text string) Line {
	switch outcome {
	case result.Passed:
		return Line{Good, "✓", text}
	case result.NotPassed:
		return Line{Bad, "✗", text}
	case result.Undecided:
		return Line{Warn, "?", text}
	}
	return Line{Warn, "!", text}
}

// Class sums up the grades of several folders, each of which is a learner's.
type Class struct {
	// Grid has a row for each learner, and a column for each exercise, headed by its number.
	Grid Table
	// Exercises names the columns, as in "2 gift-card".
	Exercises []string
	// Failures lists the commonest first. It has no rows if nothing failed.
	Failures Table
}

// ClassOf sums grades up. Of several answers to one exercise in a folder, a pass counts.
func ClassOf(grades []result.Grade) Class {
	const mostFailures = 5
	grades = gradesWhere(grades, func(g result.Grade) bool { return g.Exercise != "" })
	learner := func(g result.Grade) string { return filepath.Dir(g.File) }
	learners := Distinct(grades, learner)
	slices.SortStableFunc(grades, func(a, b result.Grade) int { return cmp.Compare(a.Number, b.Number) })
	exercises := Distinct(grades, func(g result.Grade) string { return g.Exercise })

	class := Class{Grid: Table{Columns: []Column{{Title: "learner"}}}}
	for _, name := range exercises {
		number := strconv.Itoa(grades[slices.IndexFunc(grades, func(g result.Grade) bool { return g.Exercise == name })].Number)
		class.Grid.Columns = append(class.Grid.Columns, Column{Title: number, Number: true})
		class.Exercises = append(class.Exercises, number+" "+name)
	}
	class.Grid.Columns = append(class.Grid.Columns, Column{Title: "passed", Number: true})

	var failed []result.Grade
	for _, folder := range learners {
		row, passed := []Line{{Text: Clean(folder)}}, 0
		for _, name := range exercises {
			answers := gradesWhere(grades, func(g result.Grade) bool { return learner(g) == folder && g.Exercise == name })
			switch {
			case len(answers) == 0:
				row = append(row, Line{Tone: Quiet, Text: "-"})
			case slices.ContainsFunc(answers, func(g result.Grade) bool { return g.Outcome == result.Passed }):
				row, passed = append(row, gridCell(result.Passed)), passed+1
			default:
				row, failed = append(row, gridCell(answers[0].Outcome)), append(failed, answers[0])
			}
		}
		class.Grid.Rows = append(class.Grid.Rows, append(row, Line{Text: fmt.Sprintf("%d of %d", passed, len(exercises))}))
	}

	type failure struct{ exercise, cause string }
	failureOf := func(g result.Grade) failure { return failure{g.Exercise, g.Cause} }
	counts := map[failure]int{}
	for _, g := range failed {
		counts[failureOf(g)]++
	}
	failures := Distinct(failed, failureOf)
	slices.SortStableFunc(failures, func(a, b failure) int { return cmp.Compare(counts[b], counts[a]) })
	class.Failures.Columns = []Column{{Title: "learners", Number: true}, {Title: "exercise"}, {Title: "commonest failures"}}
	for _, f := range failures[:min(len(failures), mostFailures)] {
		class.Failures.Rows = append(class.Failures.Rows, []Line{
			{Text: strconv.Itoa(counts[f])}, {Tone: Data, Text: f.exercise}, {Text: Cut(f.cause, maxText)},
		})
	}
	return class
}

func gridCell(outcome result.Outcome) Line {
	line := Outcome(outcome, "")
	return Line{Tone: line.Tone, Text: line.Mark}
}

func gradesWhere(grades []result.Grade, keep func(result.Grade) bool) []result.Grade {
	return slices.DeleteFunc(slices.Clone(grades), func(g result.Grade) bool { return !keep(g) })
}
