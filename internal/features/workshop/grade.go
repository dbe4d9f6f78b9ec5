// Package workshop hands out exercises and grades the answers.
//
// An answer is graded by what it does, so any correct fix passes. First it must
// still set the original's task: the same rules, params, other sessions and
// starting state. Then it is searched at each of the exercise's sizes.
package workshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/program"
	"racedemo/scenarios/exercises"
)

const errEnough = worker.Unsure("the budget of schedules is spent")

// Connections is the most that grading uses at once: four databases, each with
// four workers and one connection to watch them.
const Connections = 4 * (4 + 1)

// programShare divides a size's budget for a program, whose schedules each start a process for every worker.
const programShare = 5

const notHandled = " is not handled"

// failure is a reason to fail an answer. Its first line says what is wrong, and the rest what to do.
type failure string

func (f failure) Error() string { return string(f) }

func failf(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

// Grade is what came of one file.
type Grade struct {
	result.Grade
	Submission Submission // empty if the file names no exercise
	// Reports holds one for each size tried. The last is the one that failed, if one did.
	Reports []result.Report
	// Review is set for a pass, if the grader was asked for it.
	Review *Review

	techniques []technique // of the last answer tried
}

// Grader grades files on one server. It must be closed.
type Grader struct {
	Server  *db.Server
	Library Library
	Timeout time.Duration // for each strategy, at all sizes together
	// Program, if it has a command, takes the place of the learner's code in every file.
	Program program.Spec
	// Reviews asks for a review of each pass.
	Reviews bool
	// Unsimplified saves the search for a simpler failure, where no timeline will be shown.
	Unsimplified bool
	// Progress, if set, hears what is going on.
	Progress func(text string)

	launchers map[launcherKey]launcher
}

// Grade grades one file. With the outcome Ungraded it also returns the cause.
func (g *Grader) Grade(ctx context.Context, path string) (Grade, error) {
	s, err := g.Library.Open(path)
	if err != nil {
		return g.conclude(Grade{Grade: result.Grade{File: path}}, err)
	}
	return g.GradeSubmission(ctx, s)
}

// GradeSubmission is Grade for a file that has been opened, or for a program with no file.
func (g *Grader) GradeSubmission(ctx context.Context, s Submission) (Grade, error) {
	grade := Grade{Grade: result.Grade{File: s.subject(), Exercise: s.Exercise.Name, Number: s.Exercise.Number}, Submission: s}
	answers, err := g.answers(ctx, s)
	for i := 0; i < len(answers) && err == nil; i++ {
		err = g.try(ctx, &grade, answers[i])
		err = answers[i].explain(cmp.Or(answers[i].preloader.refusal(), err))
	}
	if err == nil && g.Reviews {
		grade.Review, err = g.review(ctx, s, grade.techniques)
	}
	return g.conclude(grade, err)
}

func (g *Grader) conclude(grade Grade, err error) (Grade, error) {
	if err == nil {
		grade.Outcome, grade.Reason = result.Passed, coverage(grade.Reports)
		return grade, nil
	}
	grade.Reason = g.Server.Explain(err).Error()
	first, _, _ := strings.Cut(grade.Reason, "\n")
	grade.Cause = strings.NewReplacer(grade.File+": ", "", grade.File+":", "line ", grade.File+" ", "it ").Replace(first)
	if code, _, unhandled := strings.Cut(first, notHandled+": "); unhandled { // its message has the learner's own names
		grade.Cause = code + notHandled
	}
	if _, failed := errors.AsType[failure](err); failed {
		grade.Outcome, err = result.NotPassed, nil
	} else if _, unsure := errors.AsType[worker.Unsure](err); unsure {
		grade.Outcome, err = result.Undecided, nil
	} else {
		grade.Outcome = result.Ungraded
	}
	return grade, err
}

// try stops at the first size at which the answer does not hold.
func (g *Grader) try(ctx context.Context, grade *Grade, a answer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.Timeout,
		worker.Unsure(words.TimeRanOut(g.Timeout)))
	defer cancel()
	retriesDeadlocks := !a.isProgram() && slices.Contains(a.strategy.Sessions[0].Retry, worker.Deadlock)
	sizes := slices.DeleteFunc(slices.Clone(a.Exercise.Sizes), func(s exercises.Size) bool { return s.ForDeadlocks && retriesDeadlocks })
	var seen evidence
	for i, size := range sizes {
		if g.Progress != nil {
			g.Progress(fmt.Sprintf("%s: size %d of %d", grade.File, i+1, len(sizes)))
		}
		report, err := g.search(ctx, a, size, &seen)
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
			return a.breakage(found, size, i == 0)
		}
	}
	grade.techniques = seen.techniques(retriesDeadlocks)
	return nil
}

// evidence is what an answer was seen to do.
type evidence struct {
	mutex      sync.Mutex // a search opens several databases at once
	statements []string
	added      additions
	vetted     bool
}

func (e *evidence) hear(statements []string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.statements = append(e.statements, statements...)
}

func (g *Grader) search(ctx context.Context, a answer, size exercises.Size, seen *evidence) (result.Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	budget := size.Schedules
	if a.isProgram() && budget > 0 {
		if !size.ForDeadlocks { // ORM code that locks in no order is too common to let pass
			budget /= programShare
		}
		budget += size.Workers + 1 // a search also reports its setup, and each worker's dry run
	}
	job, err := a.job(engine.Request{
		Mode: result.Check, Workers: []int{size.Workers}, Sets: size.Sets, Seed: engine.DefaultSeed, Unsimplified: g.Unsimplified,
		Progress: func(string) { // a search reports after each schedule
			if budget--; budget == 0 {
				stop(errEnough)
			}
		},
	}, seen.hear)
	// A setup of the learner's own may go wrong at one size only. A migration knows no size.
	if err == nil && (!seen.vetted || !sameSetup(a.strategy, a.original())) {
		seen.added, err = a.vetStart(ctx, job.Trials(g.Server)[0])
		seen.vetted = true
	}
	if err != nil {
		return result.Report{}, err
	}
	report, err := job.Run(ctx, g.Server)
	if a.isProgram() && slices.ContainsFunc(seen.statements, changesSchema) {
		return report, failure("the program changes the schema while requests are running\nCREATE, ALTER and DROP go in its migration")
	} else if err != nil {
		return report, err
	}
	g.label(&report, a, size.Sets)
	if found := &report.Results[0]; strings.HasPrefix(found.Reason, string(errEnough)) {
		found.Verdict, found.Reason = result.Held, ""
	}
	return report, nil
}

// breakage names the violation that comes first, since later ones tend to follow from it.
func (a answer) breakage(found result.Result, size exercises.Size, ownSize bool) error {
	violation := found.Violations[0]
	lines := []string{violation.Text}
	if violation.SQLState != "" {
		_, message, fromProgram := strings.Cut(violation.Text, "after the error: ")
		if !fromProgram {
			message = violation.Text
		}
		lines[0] = "error " + violation.SQLState + notHandled + ": " + message
	}
	if !ownSize {
		words := []string{fmt.Sprintf("it holds at the exercise's own size, but not at workers=%d", size.Workers)}
		for _, name := range slices.Sorted(maps.Keys(size.Sets)) {
			words = append(words, name+"="+size.Sets[name])
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return failure(strings.Join(append(lines, a.advice(found)...), "\n"))
}

func coverage(reports []result.Report) string {
	schedules := 0
	for _, report := range reports {
		schedules += report.Results[0].Schedules
	}
	return fmt.Sprintf("held in %d schedules at %d sizes", schedules, len(reports))
}
