// Package search tries the schedules of a trial until one breaks or none is left.
//
// It runs one schedule, and from what each step touched learns which pairs of
// steps could give another result the other way round; each such pair adds a
// schedule to try. This is dynamic partial-order reduction with source sets and
// sleep sets (Abdulla, Aronis, Jonsson and Sagonas, 2014).
package search

import (
	"cmp"
	"context"

	"racedemo/internal/explore/footprint"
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
	// Simplify is the most schedules to spend on making a failure simpler. Unless
	// it is 0, a few more are spent on explaining the result.
	Simplify int
	// Example asks for a timeline that shows why a safe strategy holds.
	Example bool
	// Progress, if set, hears how many schedules have run and how many are known to be left.
	Progress func(done, left int)

	// NeedsRows makes a search inconclusive in which no write or lock finds a row.
	NeedsRows bool

	// Runner, if set, is the only database to use. It stays open.
	Runner *schedule.Runner

	serial       *serial.Comparison
	togetherRuns int // replaces the default, if set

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
	ranOut := err != nil && ctx.Err() != nil
	if s.failure == nil && s.byChance != nil && options.observe == nil {
		s.failure = &outcome{result: *s.byChance}
	}
	if err == nil && s.failure == nil {
		err = s.vouch(ctx)
	}
	found := result.Result{Verdict: result.Safe, Example: s.example}
	if s.failure != nil {
		found = s.failure.result
	}
	found.Coverage = &s.coverage
	if err = worker.Conclude(ctx, &found, err); found.Verdict == result.Inconclusive && ranOut {
		found.Reason += s.causes.describe()
	}
	return found, err
}

// vouch is the one way to "safe" for a search that has finished and found nothing.
// It returns why that would say too much, if it would.
func (s *search) vouch(ctx context.Context) error {
	if s.unrepeatable != "" {
		return worker.Unsure(s.unrepeatable)
	}
	if spots := s.plans.uncovered(); len(spots) > 0 {
		if err := s.cover(ctx, spots); err != nil || s.failure != nil {
			return err
		}
	}
	if s.options.NeedsRows {
		return s.rows.untested(s.pool.profiles)
	}
	return nil
}

type search struct {
	options Options
	trial   testbed.Trial
	pool    *pool
	plans   *plans

	// observed holds the sequences, tables and clock whose order some run has shown to matter.
	observed footprint.Order
	causes   causes

	coverage     result.Coverage
	failure      *outcome
	byChance     *result.Result // a failure to fall back on
	rows         rowsFound
	example      *result.Timeline
	unrepeatable string // why some schedules could not be reached
}

func (s *search) run(ctx context.Context) (err error) {
	if s.pool, err = openPool(ctx, s.trial, s.options); err != nil {
		return err
	}
	defer s.pool.close()
	// What was skipped while an order was not known to matter has to be searched again.
	for again := true; again; {
		if again, err = s.explore(); err != nil {
			return err
		}
	}
	if s.failure != nil {
		err = s.simplify()
	}
	if err == nil {
		s.explain()
	}
	return err
}

// explore runs schedules, those that depart least from one worker after another
// first. It stops, and reports true, when a run observes another order.
func (s *search) explore() (again bool, err error) {
	var ahead frontier
	s.plans, s.causes = newPlans(s.pool.profiles, s.trial.Strategy.Crash, s.options), causes{}
	s.coverage = result.Coverage{Schedules: s.coverage.Schedules, Unseeded: s.pool.unseeded}
	s.plans.unseeded = s.pool.unseeded != ""
	s.plans.start(&ahead)
	take := func(o *outcome) bool {
		s.count(ahead.size)
		s.rows.merge(o.rows)
		s.byChance = cmp.Or(s.byChance, o.byChance)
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
		if again = !s.observed.Covers(o.observed); again {
			s.observed = s.observed.Union(o.observed)
			return false
		}
		if path := o.graft(); s.options.exhaustive {
			o.branchAt(path, func(int) bool { return true }, &ahead, func(n *node, _ int) int { return n.departures + 1 })
		} else {
			o.reverse(path, &ahead, s.causes)
		}
		s.plans.learn(o, &ahead, &s.coverage)
		return true
	}
	for {
		err = s.pool.each(func() *job { return s.next(&ahead) }, take)
		if err != nil || again || s.failure != nil || !s.plans.more(&ahead) {
			return again, err
		}
	}
}

func (s *search) next(ahead *frontier) *job {
	for ahead.size > 0 {
		if b := ahead.pop(); s.plans.allows(b.plan, ahead) {
			return newJob(b, s.plans.probed, !s.options.exhaustive, s.observed)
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
		return newJob(ahead.pop(), nil, false, s.observed)
	}, func(o *outcome) bool {
		s.count(ahead.size)
		if o.result.Verdict == result.Broken && o.complexity < s.failure.complexity {
			s.failure = o
		}
		if o.diverged == "" {
			// To switch before a move that nobody else notices is the same as to switch after it.
			matters := func(i int) bool {
				return i == 0 || i == len(o.moves) || o.shared[i] || o.moves[i-1].worker != o.moves[i].worker
			}
			o.branchAt(o.graft(), matters, &ahead, (*node).fewestSwitches)
		}
		return true
	})
}
