// Package search tries the schedules of a trial until one breaks or none is left.
//
// It runs one schedule, and from what each step touched learns which pairs of
// steps could give another result the other way round; each such pair adds a
// schedule to try. This is dynamic partial-order reduction with source sets and
// sleep sets (Abdulla, Aronis, Jonsson and Sagonas, 2014).
package search

import (
	"context"
	"fmt"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/serial"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// Options tunes a search.
type Options struct {
	Seed uint64
	// After limits the search to schedules that start with these marks, under Seed alone.
	After schedule.Schedule
	// Databases is the most scratch databases to use at once. It never changes the result.
	Databases int
	// Simplify is the most schedules to spend on making a failure simpler.
	Simplify int
	// Progress, if set, hears how many schedules have run and how many are known to be left.
	Progress func(done, left int)

	// Runner, if set, is the only database to use. It stays open.
	Runner *schedule.Runner

	serial *serial.Comparison

	// The rest are for comparing the search with one that takes no shortcuts.
	exhaustive bool                // no order is skipped
	literal    bool                // nor is a local step joined to the next, and each run has a new database
	observe    func(result.Result) // hears every outcome; no failure ends the search
}

// Search returns a verdict, with the simplest failing timeline if there is one.
// When ctx ends with a worker.Unsure as its cause, the verdict is inconclusive.
func Search(ctx context.Context, trial testbed.Trial, options Options) (result.Result, error) {
	options.serial = serial.For(trial)
	s := &search{options: options, trial: trial}
	err := s.run(ctx)
	if err == nil && s.unrepeatable != "" {
		err = worker.Unsure(s.unrepeatable)
	}
	found := result.Result{Verdict: result.Safe}
	if s.failure != nil {
		found = s.failure.result
	}
	found.Coverage = &s.coverage
	err = worker.Conclude(ctx, &found, err)
	return found, err
}

type search struct {
	options Options
	trial   testbed.Trial
	pool    *pool
	plans   *plans

	coverage     result.Coverage
	failure      *outcome
	unrepeatable string // why some schedules could not be reached
}

func (s *search) run(ctx context.Context) (err error) {
	if s.pool, err = openPool(ctx, s.trial, s.options); err != nil {
		return err
	}
	defer s.pool.close()
	s.plans = newPlans(s.pool.profiles, s.trial.Strategy.Crash, s.options)
	if err := s.explore(); err != nil || s.failure == nil {
		return err
	}
	return s.simplify()
}

// explore runs schedules, those that depart least from one worker after another first.
func (s *search) explore() error {
	var ahead frontier
	s.plans.start(&ahead)
	return s.pool.each(func() *job { return s.next(&ahead) }, func(o *outcome) bool {
		s.count(ahead.size)
		if s.options.observe != nil {
			s.options.observe(o.result)
		} else if o.result.Verdict == result.Broken {
			s.failure = o
			return false
		}
		if o.diverged != "" {
			s.unrepeatable = o.diverged
			return true
		}
		path := o.graft()
		if s.options.exhaustive {
			branchEverywhere(path, o.job, &ahead, func(n *node, _ int) int { return n.departures + 1 })
		} else {
			reverseRaces(path, o.job, &ahead)
		}
		s.plans.learn(o, &ahead, &s.coverage)
		return true
	})
}

func (s *search) next(ahead *frontier) *job {
	for ahead.size > 0 {
		if b := ahead.pop(); s.plans.allows(b.plan) {
			return newJob(b, s.plans.probed, !s.options.exhaustive)
		}
	}
	return nil
}

func (s *search) count(left int) {
	s.coverage.Schedules++
	if s.options.Progress != nil {
		s.options.Progress(s.coverage.Schedules, left)
	}
}

// simplify looks for a simpler failure, fewest switches first. The reduction
// keeps one of each family of equivalent schedules, which need not be the one
// that is easiest to read.
func (s *search) simplify() error {
	var ahead frontier
	ahead.push(branch{plan: s.failure.job.plan}, 0)
	budget := s.options.Simplify
	return s.pool.each(func() *job {
		if budget--; budget < 0 || ahead.size == 0 || 2*ahead.least() >= s.failure.complexity {
			return nil
		}
		return newJob(ahead.pop(), nil, false)
	}, func(o *outcome) bool {
		s.count(ahead.size)
		if o.result.Verdict == result.Broken && o.complexity < s.failure.complexity {
			s.failure = o
		}
		if o.diverged == "" {
			branchEverywhere(o.graft(), o.job, &ahead, (*node).fewestSwitches)
		}
		return true
	})
}

func describe(s schedule.Schedule) string {
	if len(s) == 0 {
		return "from the start"
	}
	return fmt.Sprint("after the steps ", s)
}
