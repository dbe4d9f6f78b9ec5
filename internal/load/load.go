// Package load lets workers run at their own pace, all released together: one
// attempt each for a demonstration, or again and again to measure speed.
package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// DeadlockTimeout replaces PostgreSQL's full second in a single round, so that
// dozens of deadlocks do not take a minute. Sustained load pays the real price.
const DeadlockTimeout = 10 * time.Millisecond

// Options says how workers run.
type Options struct {
	Seed uint64
	// Duration, if set, has each worker repeat its session for that long.
	Duration time.Duration
	// Sessions is the fewest to run in all, however short the Duration.
	Sessions int
	// Slots, if set, limits how many workers run at once.
	Slots int
	// Progress, if set, hears how many sessions have ended.
	Progress func(ended int)
}

// run is one free run.
type run struct {
	options Options
	testbed *testbed.Testbed
	slots   []*slot
	began   time.Time

	queued, ended atomic.Int64
	// crashAt is how far the first worker to get that far comes before it is killed, or 0.
	crashAt atomic.Int64

	mutex      sync.Mutex
	violations result.Violations
	errors     int
	latency    *hdrhistogram.Histogram // in microseconds
	fifths     [5]int                  // how many sessions ended well in each fifth of the Duration
}

// Run runs a trial. When ctx ends with a worker.Unsure as its cause, and nothing
// has broken by then, the verdict is inconclusive.
func Run(ctx context.Context, trial testbed.Trial, options Options) (result.Result, error) {
	timeout := DeadlockTimeout
	if options.Duration > 0 {
		timeout = 0
	}
	r := &run{options: options, latency: hdrhistogram.New(1, time.Hour.Microseconds(), 3)}
	found := result.Result{Verdict: result.Held, Load: &result.Load{}}
	var err error
	if r.testbed, err = testbed.Open(ctx, trial, timeout); err == nil {
		defer r.testbed.Close()
		err = r.measure(ctx, &found)
	}
	err = worker.Conclude(ctx, &found, err)
	return found, err
}

func (r *run) measure(ctx context.Context, found *result.Result) error {
	r.slot()
	err := r.release(ctx)
	found.Seconds = time.Since(r.began).Seconds()
	effects := r.gather(found)
	switch {
	case errors.Is(err, errStuck):
		return nil // the rules are about what all workers leave behind
	case err != nil:
		return r.interrupted(err)
	}
	show, broken, err := r.testbed.Judge(ctx, effects)
	found.Show, found.Violations = show, append(found.Violations, broken...)
	if testbed.Missing(err) && len(found.Violations) > 0 {
		return nil
	}
	return err
}

// interrupted adds to err the statement that had been running longest.
func (r *run) interrupted(err error) error {
	busy := slices.DeleteFunc(slices.Clone(r.slots), func(s *slot) bool { return s.pid.Load() == 0 })
	if len(busy) == 0 {
		return err
	}
	oldest := slices.MinFunc(busy, func(a, b *slot) int { return a.sent.Compare(b.sent) })
	number := int(oldest.number.Load())
	name := fmt.Sprint(r.testbed.Group.Describe(number).Name, " ", number)
	return worker.During(err, words.SentBy(name, sqltext.Compact(oldest.source)), oldest.sent)
}

func (r *run) slot() {
	count := min(r.testbed.Group.Slots(), r.testbed.Workers)
	if r.options.Slots > 0 {
		count = min(count, r.options.Slots)
	}
	for index := range count {
		r.slots = append(r.slots, &slot{run: r, index: index, effects: worker.Effects{}})
	}
	if r.testbed.Strategy.Crash && r.options.Duration == 0 {
		random := rand.New(rand.NewPCG(r.options.Seed, 0))
		profile := r.testbed.Group.Describe(1 + random.IntN(r.testbed.Workers))
		r.crashAt.Store(int64(1 + random.IntN(max(1, len(profile.Sources)+profile.Effects-1))))
	}
}

// release starts every slot at the same moment, and watches until they are done.
func (r *run) release(outer context.Context) error {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	start, done := make(chan struct{}), make(chan struct{})
	var ready, working sync.WaitGroup
	for _, s := range r.slots {
		ready.Add(1)
		working.Go(func() {
			ready.Done()
			<-start
			if err := s.serve(ctx); err != nil {
				cancel(err)
			}
		})
	}
	ready.Wait()
	r.began = time.Now()
	close(start)
	go func() {
		working.Wait()
		close(done)
	}()
	if err := r.watch(outer, done); err != nil {
		cancel(err)
	}
	<-done
	return context.Cause(ctx)
}

// next gives a slot its next worker, if there is one.
func (r *run) next(s *slot) (worker.Role, bool) {
	workers := r.testbed.Workers
	turn := s.index // so that a slot that is quick to start cannot take another's first worker
	if s.number.Load() != 0 {
		turn = len(r.slots) + int(r.queued.Add(1)) - 1
	}
	role := worker.Role{Number: turn%workers + 1, Slot: s.index, Seed: r.options.Seed}
	if r.options.Duration == 0 {
		return role, turn < workers
	}
	if role.Seed += uint64(turn); len(r.slots) == workers {
		role.Number = s.index + 1
	}
	// A rule may count on every worker having had a turn.
	return role, turn < max(workers, r.options.Sessions) || time.Since(r.began) < r.options.Duration
}

// end records a session that has ended.
func (r *run) end(number int, violation *result.Violation, took time.Duration) {
	r.ended.Add(1)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if violation == nil {
		_ = r.latency.RecordValue(took.Microseconds()) // only a session of over an hour is refused
		if d := r.options.Duration; d > 0 {
			if fifth := int(5 * time.Since(r.began) / d); fifth < len(r.fifths) {
				r.fifths[fifth]++
			}
		}
		return
	}
	if r.violations.Add(*violation, number); violation.Kind == result.Unhandled {
		r.errors++
	}
}

func (r *run) gather(found *result.Result) worker.Effects {
	effects := worker.Effects{}
	found.Violations, found.Errors, found.Connections = r.violations, r.errors, len(r.slots)
	for _, s := range r.slots {
		found.Retries += s.retries
		found.Deadlocks += s.deadlocks
		found.Spans = append(found.Spans, s.spans...)
		for effect, times := range s.effects {
			effects[effect] += times
		}
	}
	if r.options.Duration > 0 {
		percentile := func(p float64) float64 { return float64(r.latency.ValueAtQuantile(p)) / 1000 }
		sessions, fifth := int(r.latency.TotalCount()), r.options.Duration.Seconds()/5
		found.Speed = &result.Speed{
			Sessions: sessions, PerSecond: float64(sessions) / found.Seconds,
			P50: percentile(50), P95: percentile(95), P99: percentile(99),
			Slowest: float64(slices.Min(r.fifths[:])) / fifth, Fastest: float64(slices.Max(r.fifths[:])) / fifth,
		}
	}
	return effects
}
