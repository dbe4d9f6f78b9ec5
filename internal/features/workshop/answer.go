package workshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/program"
	"racedemo/scenarios/exercises"
)

// answer is one try at an exercise, ready to be run: a strategy of a learner's
// race file, or a program in the place of that strategy's first session.
type answer struct {
	Submission
	file     *race.File
	strategy *race.Strategy
	program  program.Spec // no commands for an answer in SQL
	// preloader, if set, runs the program for its command.
	preloader *preloader
	// migration is a shell command that changes the schema after the setup.
	migration string
	// completed means that the strategy has rows and rules which the learner's file lacks.
	completed bool
}

func (a answer) original() *race.Strategy { return a.Exercise.Race.Strategies[0] }

func (a answer) isProgram() bool { return len(a.program.Commands) > 0 }

// answers lists what there is to grade in a submission, or says why it sets another task.
func (g *Grader) answers(ctx context.Context, s Submission) ([]answer, error) {
	a := answer{Submission: s, file: s.Exercise.Race, strategy: s.Exercise.Race.Strategies[0], program: g.Program}
	if err := g.prepareProgram(ctx, &a); err != nil || s.Language != exercises.SQL || s.Path == "" {
		return []answer{a}, err
	}
	file, err := race.Load(s.Path)
	if mistake, ok := errors.AsType[*race.Mistake](err); ok && errors.Is(err, race.ErrEmptySession) {
		return nil, failure(mistake.Err.Error()) // an empty session is an answer, and a wrong one
	} else if err != nil {
		return nil, err
	}
	a.file, a.completed = file, completeFirstEdition(s.Exercise, file)
	strategies := attempts(a.original(), file)
	if a.isProgram() {
		strategies = strategies[:1]
	}
	var all []answer
	for _, a.strategy = range strategies {
		if err := a.vetEdits(); err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

// attempts picks the strategies to grade. A learner may keep the starting code,
// or a failed try marked as such, beside the answer.
func attempts(start *race.Strategy, file *race.File) []*race.Strategy {
	graded := slices.DeleteFunc(slices.Clone(file.Strategies), func(s *race.Strategy) bool {
		return s.Expect == result.Broken || sameSetup(s, start) && slices.EqualFunc(s.Sessions, start.Sessions, sameSession)
	})
	if len(graded) == 0 {
		return file.Strategies[:1]
	}
	return graded
}

// completeFirstEdition brings a file from racedemo's first release up to today's
// exercise, and reports whether it was one. Such a file has its tables above its
// strategies. It lacks the rows that must not change, which the last statement of
// each built-in setup adds, and the rules that allow for them.
func completeFirstEdition(exercise *exercises.Exercise, file *race.File) bool {
	original, first := exercise.Race.Strategies[0], file.Strategies[0]
	if exercises.BuiltIn().Find(exercise.Name) == nil || len(first.Setup) == 0 {
		return false
	}
	rows := original.Setup[len(original.Setup)-1]
	tablesFirst := first.Setup[0].Line < first.Pos.Line || first.Pos.Line == 1 && first.Name == "default"
	if !tablesFirst || slices.ContainsFunc(first.Setup, func(s *race.Statement) bool { return sameSQL(s, rows) }) {
		return false
	}
	for _, strategy := range file.Strategies {
		own := len(strategy.Setup) - len(strategy.OwnSetup)
		strategy.Setup, strategy.Nevers = slices.Insert(slices.Clone(strategy.Setup), own, rows), original.Nevers
	}
	return true
}

// job completes a request with the answer. Seen hears the statements that the learner's code sends.
func (a answer) job(request engine.Request, seen func(statements []string)) (*engine.Job, error) {
	request.File, request.Strategies = a.file, []string{a.strategy.Name}
	request.Program, request.FirstSessionOnly = a.program, true
	request.Adapt = func(trial *testbed.Trial) {
		newGroup := trial.NewGroup
		trial.NewGroup = func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
			if err := a.migrate(ctx, s); err != nil {
				return nil, err
			}
			group, err := newGroup(ctx, s)
			if err == nil && seen != nil {
				seen(group.Describe(1).Sources)
			}
			return group, err
		}
	}
	return engine.New(request)
}

// Replay runs one schedule of an answer. The request gives the size and the schedule.
func (g *Grader) Replay(ctx context.Context, s Submission, request engine.Request) (result.Report, error) {
	answers, err := g.answers(ctx, s)
	if err != nil {
		return result.Report{}, err
	}
	i := slices.IndexFunc(answers, func(a answer) bool { return len(request.Strategies) == 0 || a.strategy.Name == request.Strategies[0] })
	if i < 0 {
		return result.Report{}, fmt.Errorf("%s has no answer %q", s.Path, request.Strategies[0])
	}
	job, err := answers[i].job(request, nil)
	if err != nil {
		return result.Report{}, err
	}
	report, err := job.Run(ctx, g.Server)
	if err == nil {
		g.label(&report, answers[i], job.Sets)
	}
	return report, cmp.Or(answers[i].preloader.refusal(), err)
}

// label fits a report to the learner's file.
func (g *Grader) label(report *result.Report, a answer, sets map[string]string) {
	report.Race = a.subject()
	if a.isProgram() {
		report.Notes = nil // they are about flags that grading does not have
	}
	for i := range report.Results {
		found := &report.Results[i]
		// The comment under the strategy is the learner's claim, and no part of the evidence.
		found.About, found.Expect = "", ""
		if found.Timeline != nil && (a.isProgram() || a.completed) { // racedemo replay would run something else
			found.Command = g.replayCommand(a, *found, sets)
		}
	}
}

func (s Submission) subject() string {
	if s.Path == "" {
		return s.Exercise.Name
	}
	return s.Path
}

func (g *Grader) replayCommand(a answer, found result.Result, sets map[string]string) string {
	words := []string{"replay", a.subject()}
	if len(a.file.Strategies) > 1 {
		words = append(words, "--strategy", a.strategy.Name)
	}
	if found.Workers != a.Exercise.Sizes[0].Workers {
		words = append(words, "--workers", strconv.Itoa(found.Workers))
	}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		words = append(words, "--set", name+"="+sets[name])
	}
	if found.Seed != engine.DefaultSeed {
		words = append(words, "--seed", strconv.FormatUint(found.Seed, 10))
	}
	return g.Library.command(slices.Concat(words, []string{"--schedule", found.Schedule}), g.Program.Words()...)
}
