// Package engine turns a request about one race into a report: it picks the
// trials, and has each run freely, searched, replayed or measured.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"racedemo/db"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/har"
	"racedemo/internal/workers/program"
	"racedemo/internal/workers/session"
)

// The numbers of workers.
const (
	runWorkers   = 50
	benchWorkers = 8
	// maxSlots keeps a large run from taking over a server. Further workers queue.
	maxSlots = 150
)

// Request is what to do with a race. Lists left empty get their defaults.
type Request struct {
	Mode       result.Mode
	File       *race.File
	Strategies []string
	Workers    []int // several only for a bench
	Sets       map[string]string
	Isolations []result.Isolation
	Seed       uint64
	Timeout    time.Duration // for each trial; 0 is none
	Duration   time.Duration // of a bench
	Schedule   schedule.Schedule
	Program    program.Spec // its commands, if it has any, replace the sessions
	// Journey, if set, holds recorded requests that replace the sessions.
	Journey *har.Journey
	// Scan has a check race every pair of the sessions, commands or requests, and Pair just one.
	Scan bool
	Pair []int
	// Skip lists recorded requests that are not sent before the pair.
	Skip []int
	// FirstSessionOnly has the commands replace only the first session. The others run beside them.
	FirstSessionOnly bool
	// Examples has a check of one or two strategies show why a safe one holds.
	Examples bool
	// Unsimplified has a search return the first failure that it meets, as it is.
	Unsimplified bool
	// NeedsRows makes a check of sessions inconclusive if no write or lock finds a row.
	NeedsRows bool
	// Adapt, if set, may change a trial just before it is carried out.
	Adapt func(*testbed.Trial)
	// Progress, if set, hears what is going on.
	Progress func(text string)
}

// Job is a request that has been found sound. Making one needs no server.
type Job struct {
	Request
	strategies    []*race.Strategy
	params        map[string]expr.Value
	quickSearches map[quickSearchKey]result.Result

	programNotes []string
	phase        string // how far a scan has got
}

// New checks a request.
func New(request Request) (*Job, error) {
	j := &Job{Request: request, quickSearches: map[quickSearchKey]result.Result{}}
	var err error
	if j.strategies, err = j.File.Select(j.Strategies); err != nil {
		return nil, err
	}
	if j.params, err = j.File.Values(j.size(), j.Sets); err != nil {
		return nil, err
	}
	if j.Mode == result.Replay && len(j.Strategies) == 0 {
		j.strategies = j.strategies[:1]
	}
	if len(j.Isolations) == 0 {
		j.Isolations = []result.Isolation{result.ReadCommitted}
	}
	if err := j.vetPairs(); err != nil {
		return nil, err
	}
	if err := j.adopt(); err != nil {
		return nil, err
	}
	for _, strategy := range j.strategies {
		if err := j.vet(strategy); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func (j *Job) stepped() bool { return j.Mode == result.Check || j.Mode == result.Replay }

func (j *Job) size() race.Size {
	switch {
	case j.stepped():
		return j.File.Check
	case j.Mode == result.Bench:
		return j.File.Bench
	}
	return race.Size{}
}

func (j *Job) vet(strategy *race.Strategy) error {
	if len(strategy.Sessions) == 0 && !j.racesProgram() {
		return strategy.Pos.Errorf("there is no @session, so the workers have nothing to do\n" +
			"add one, or name a program to race: racedemo check FILE -- COMMAND")
	}
	if len(j.Workers) > 1 && j.Mode != result.Bench {
		return errors.New("--workers takes one number here; only bench takes several")
	}
	most := race.MaxWorkers
	if j.stepped() {
		most = schedule.MaxWorkers
	}
	for _, workers := range j.workers(strategy) {
		if workers < 1 || workers > most {
			return fmt.Errorf("--workers must be from 1 to %d, not %d", most, workers)
		}
		if commands := len(j.Program.Commands); workers < commands && !j.pairs() {
			return fmt.Errorf("%d commands need at least %d workers, not %d", commands, commands, workers)
		}
	}
	return nil
}

func (j *Job) workers(strategy *race.Strategy) []int {
	switch {
	case len(j.Workers) > 0:
		return j.Workers
	case j.Mode == result.Run:
		return []int{runWorkers}
	case j.Mode == result.Bench && j.File.Bench.Workers > 0:
		return []int{j.File.Bench.Workers}
	case j.Mode == result.Bench:
		return []int{benchWorkers}
	}
	workers := j.checkWorkers(strategy)
	for _, mark := range j.Schedule {
		if mark.Worker <= schedule.MaxWorkers && j.File.Check.Workers == 0 {
			workers = max(workers, mark.Worker)
		}
	}
	return []int{workers}
}

// checkWorkers never leaves a session out: a race needs all its sides.
func (j *Job) checkWorkers(strategy *race.Strategy) int {
	if len(j.Pair) > 0 {
		return 2
	}
	workers := j.File.Check.Workers
	if workers == 0 {
		workers = 2
	}
	return max(workers, len(strategy.Sessions), len(j.Program.Commands))
}

// Connections is how many the job would like at once.
func (j *Job) Connections() int {
	if j.racesProgram() {
		return programConnections
	}
	most := 0
	for _, strategy := range j.strategies {
		most = max(most, slices.Max(j.workers(strategy)))
	}
	if j.stepped() {
		return (most + 1) * databases()
	}
	return min(most, maxSlots) + 1
}

// Trials lists what the job runs, in the order of its report.
func (j *Job) Trials(server *db.Server) []testbed.Trial {
	var trials []testbed.Trial
	for _, strategy := range j.strategies {
		for _, isolation := range j.Isolations {
			for _, workers := range j.workers(strategy) {
				trials = append(trials, testbed.Trial{
					Server: server, Strategy: strategy, Params: j.params, Workers: workers, Isolation: isolation,
					NewGroup: sessions(j.Mode == result.Bench),
				})
			}
		}
	}
	return trials
}

// sessions uses the strategy's own sessions as the workers.
func sessions(sustained bool) func(context.Context, *testbed.Testbed) (worker.Group, error) {
	return func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
		return session.Open(ctx, session.Options{
			Sessions: s.Strategy.Sessions, Values: s.Values(), Slots: min(s.Workers, maxSlots), Testbed: s, Sustained: sustained,
		})
	}
}
