package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"racedemo/db"
	"racedemo/internal/explore/explain"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/search"
	"racedemo/internal/explore/serial"
	"racedemo/internal/load"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// simplify is how many schedules a search may spend on making a failure simpler.
const simplify = 200

func databases() int { return min(runtime.GOMAXPROCS(0), 4) }

// Run carries the job out.
func (j *Job) Run(ctx context.Context, server *db.Server) (result.Report, error) {
	report := result.Report{Race: j.File.Name, Title: j.File.Title, Mode: j.Mode, Server: server.Version()}
	if report.Duration = j.Duration.Seconds(); j.racesProgram() {
		report.Program = strings.TrimPrefix(shellescape.QuoteCommand(append(j.pairFlags(), j.Program.Words()...)), "-- ")
	}
	for _, param := range j.File.Params {
		report.Params = append(report.Params, j.params[param.Name].Cell(param.Name))
	}
	trials := j.Trials(server)
	ahead, stop := j.checkAhead(ctx, server, trials)
	defer stop()
	for i, trial := range trials {
		if found := ahead.take(i); found != nil {
			report.Results = append(report.Results, *found)
			continue
		}
		if j.pairs() {
			if err := j.runPairs(ctx, trial, &report); err != nil {
				return report, err
			}
			continue
		}
		found, err := j.try(ctx, trial)
		if err != nil {
			return report, err
		}
		report.Results = append(report.Results, found)
	}
	if j.Scan {
		report.Mode = result.Scan
		numberFindings(report.Results)
	}
	report.Notes, report.Next = j.notes(server, report.Results), j.next(report.Results)
	return report, nil
}

func (j *Job) try(ctx context.Context, trial testbed.Trial) (result.Result, error) {
	ctx, cancel := j.limit(ctx)
	defer cancel()
	began := time.Now()
	j.progress(trial, "setting up")
	found, err := j.perform(ctx, trial)
	if j.stepped() {
		found.Seconds = time.Since(began).Seconds()
	}
	return j.Label(trial, found), err
}

// limit ends a trial's context when its time is up.
func (j *Job) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if j.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, j.Timeout+j.Duration,
		worker.Unsure(words.TimeRanOut(j.Timeout)))
}

func (j *Job) measure(ctx context.Context, trial testbed.Trial) (found result.Result, err error) {
	switch j.Mode {
	case result.Run:
		found, err = load.Run(ctx, trial, load.Options{Seed: j.Seed, Progress: func(ended int) {
			j.progress(trial, fmt.Sprintf("%d of %d workers done", ended, trial.Workers))
		}})
	case result.Check:
		found, err = j.Search(ctx, trial)
	case result.Replay:
		found, err = j.replay(ctx, trial)
	case result.Bench:
		found, err = j.bench(ctx, trial)
	}
	return found, err
}

// Label says which trial a result belongs to, and how to replay its timeline.
func (j *Job) Label(trial testbed.Trial, found result.Result) result.Result {
	found.Strategy, found.About, found.Expect = trial.Strategy.Name, trial.Strategy.About, trial.Strategy.Expect
	found.Isolation, found.Workers = trial.Isolation, trial.Workers
	if found.Levels = levels(trial, found); found.Verdict != result.Safe {
		found.Example = nil // the verdict was withdrawn after the search
	}
	found.Position = max(0, slices.IndexFunc(j.File.Strategies, func(s *race.Strategy) bool { return s.Name == found.Strategy }))
	if timeline := cmp.Or(found.Timeline, found.Example); timeline != nil {
		timeline.Command = j.replayCommand(trial, timeline)
	}
	return withSources(trial.Strategy, found)
}

// Search checks one trial.
func (j *Job) Search(ctx context.Context, trial testbed.Trial) (result.Result, error) {
	return search.Search(ctx, trial, j.searchOptions(trial))
}

func (j *Job) searchOptions(trial testbed.Trial) search.Options {
	options := search.Options{Seed: j.Seed, Databases: databases(), Simplify: simplify, Progress: func(done, left int) {
		j.progress(trial, fmt.Sprintf("%d schedules run, at least %d to go", done, left))
	}}
	options.NeedsRows = j.NeedsRows && !j.racesProgram()
	// More timelines than two would bury the verdicts.
	options.Example = j.Examples && len(j.strategies) <= 2 && len(j.Isolations) == 1
	if j.racesProgram() {
		options.Simplify = programSimplify
	}
	if j.Unsimplified {
		options.Simplify = 0
	}
	if j.racesProgram() || j.Program.Prepare != "" {
		options.Databases = 1 // two copies of a program could share files, ports or caches
	}
	return options
}

func (j *Job) replay(ctx context.Context, trial testbed.Trial) (result.Result, error) {
	var found result.Result
	runner, err := schedule.Open(ctx, trial)
	if err == nil {
		defer runner.Close()
		found, err = j.replayOn(ctx, runner, trial)
	}
	err = worker.Conclude(ctx, &found, err)
	return found, err
}

func (j *Job) replayOn(ctx context.Context, runner *schedule.Runner, trial testbed.Trial) (found result.Result, err error) {
	comparison := serial.For(trial)
	run, err := comparison.Replay(ctx, runner, j.Seed, j.Schedule)
	if run != nil {
		found = run.Result()
	}
	if err == nil {
		found.Timeline = explain.New(ctx, runner, comparison, j.Seed).Timeline(run)
	}
	return found, err
}

func (j *Job) progress(trial testbed.Trial, text string) {
	if j.Progress != nil {
		j.Progress(cmp.Or(j.phase, trial.Strategy.Name) + ": " + text)
	}
}
