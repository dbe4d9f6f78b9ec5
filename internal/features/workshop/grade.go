// Package workshop hands out exercises and grades the answers.
//
// An answer is graded by what it does, so any correct fix passes. First it must
// still set the original's task: the same rules, params, other sessions and
// starting state. Then it is searched at each of the exercise's sizes.
package workshop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed/worker"
	"racedemo/scenarios/exercises"
)

const errEnough = worker.Unsure("the budget of schedules is spent")

// Connections is the most that grading uses at once: four lanes, each with four
// workers and one connection to watch them.
const Connections = 4 * (4 + 1)

// Outcome is how an answer did.
type Outcome string

// The outcomes.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "fail"
	Inconclusive Outcome = "inconclusive"
	Mistake      Outcome = "error" // the file could not be graded
)

// Grade is what came of one file.
type Grade struct {
	File     string
	Exercise string // empty if the file names none
	Outcome  Outcome
	// Reason says why, in its first line. Further lines are hints.
	Reason string
	// Reports holds one for each size tried. The last is the one that failed, if one did.
	Reports []result.Report
}

// Grader grades files on one server.
type Grader struct {
	Server  *db.Server
	Timeout time.Duration // for each strategy, at all sizes together
	// Progress, if set, hears what is going on.
	Progress func(text string)
}

// Grade grades one file. With the outcome Mistake it also returns the cause.
func (g Grader) Grade(ctx context.Context, path string) (Grade, error) {
	grade := Grade{File: path}
	err := g.grade(ctx, &grade)
	if err == nil {
		grade.Outcome, grade.Reason = Pass, coverage(grade.Reports)
		return grade, nil
	}
	grade.Reason = g.Server.Explain(err).Error()
	if _, failed := errors.AsType[foul](err); failed {
		grade.Outcome, err = Fail, nil
	} else if _, unsure := errors.AsType[worker.Unsure](err); unsure {
		grade.Outcome, err = Inconclusive, nil
	} else {
		grade.Outcome = Mistake
	}
	return grade, err
}

func (g Grader) grade(ctx context.Context, grade *Grade) error {
	exercise, err := Identify(grade.File)
	if err != nil {
		return err
	}
	grade.Exercise = exercise.Name
	original, err := race.Parse(exercise.Name, []byte(exercise.Source()), nil)
	if err != nil {
		return err
	}
	file, err := race.Load(grade.File)
	if mistake, ok := errors.AsType[*race.Mistake](err); ok && errors.Is(err, race.ErrEmptySession) {
		return foul(mistake.Err.Error()) // an empty session is an answer, and a wrong one
	} else if err != nil {
		return err
	}
	for _, attempt := range attempts(original, file) {
		if err := vetEdits(original, file, attempt); err != nil {
			return err
		}
		if err := g.try(ctx, grade, answer{exercise, original.Strategies[0], file, attempt}); err != nil {
			return err
		}
	}
	return nil
}

// answer is one strategy of a learner's file, beside the one that it started as.
type answer struct {
	exercise exercises.Exercise
	original *race.Strategy
	file     *race.File
	strategy *race.Strategy
}

// try stops at the first size at which the answer does not hold.
func (g Grader) try(ctx context.Context, grade *Grade, a answer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.Timeout,
		worker.Unsure(fmt.Sprintf("time ran out after %s; --timeout allows more", g.Timeout)))
	defer cancel()
	sizes := a.exercise.Sizes
	if !slices.Contains(a.strategy.Sessions[0].Retry, worker.Deadlock) {
		sizes = slices.Concat(sizes, a.exercise.DeadlockSizes)
	}
	for i, size := range sizes {
		if g.Progress != nil {
			g.Progress(fmt.Sprintf("%s: size %d of %d", grade.File, i+1, len(sizes)))
		}
		report, err := g.run(ctx, a, size)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		grade.Reports = append(grade.Reports, report)
		switch found := report.Results[0]; found.Verdict {
		case result.Inconclusive:
			return worker.Unsure(found.Reason)
		case result.Broken:
			return breakage(found.Violations, size, i == 0)
		}
	}
	return nil
}

func (g Grader) run(ctx context.Context, a answer, size exercises.Size) (result.Report, error) {
	request := engine.Request{
		Mode: result.Check, File: a.file, Strategies: []string{a.strategy.Name},
		Workers: []int{size.Workers}, Sets: map[string]string{}, Seed: engine.DefaultSeed,
	}
	for assignment := range strings.FieldsSeq(size.Sets) {
		name, value, _ := strings.Cut(assignment, "=")
		request.Sets[name] = value
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	schedules := 0
	request.Progress = func(string) { // a search reports after each schedule
		if schedules++; schedules == size.Schedules {
			stop(errEnough)
		}
	}
	job, err := engine.New(request)
	if err == nil && !sameSetup(a.strategy, a.original) {
		err = vetStart(ctx, job.Trials(g.Server)[0], a.original)
	}
	if err != nil {
		return result.Report{}, err
	}
	report, err := job.Run(ctx, g.Server)
	if err != nil {
		return report, err
	}
	found := &report.Results[0]
	// The comment under the strategy is the learner's claim, and no part of the evidence.
	found.About, found.Expect = "", ""
	if found.Reason == string(errEnough) {
		found.Verdict, found.Reason = result.Held, ""
	}
	return report, nil
}

// breakage names the violation that comes first, since later ones tend to follow from it.
func breakage(violations []result.Violation, size exercises.Size, ownSize bool) error {
	reason := violations[0].Text
	if violations[0].Kind == result.Unhandled {
		reason = fmt.Sprintf("error %s is not handled: %s", violations[0].SQLState, reason)
	}
	if !ownSize {
		reason += fmt.Sprintf("\nit holds at the file's own size, but not at %s",
			strings.TrimSpace(fmt.Sprintf("workers=%d %s", size.Workers, size.Sets)))
	}
	return foul(reason)
}

func coverage(reports []result.Report) string {
	schedules := 0
	for _, report := range reports {
		schedules += report.Results[0].Schedules
	}
	return fmt.Sprintf("held in %d schedules at %d sizes", schedules, len(reports))
}
