package load

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

// How much of a run is kept for drawing.
const (
	drawnWorkers = 100
	drawnSpans   = 100 // for each worker
)

// slot runs one worker after another, and is their pacer.
type slot struct {
	run   *run
	index int
	ctx   context.Context

	passed  int64 // the steps and effects behind the worker
	drawn   int   // how many more of its spans to keep
	span    result.Span
	source  string // of the latest statement
	sent    time.Time
	backoff backoff.ExponentialBackOff

	retries, deadlocks int
	effects            worker.Effects
	spans              []result.Span

	// For the watcher.
	number atomic.Int64
	busy   atomic.Bool
	pid    atomic.Uint32 // of the statement under way, or 0
	polls  atomic.Int64
	// listening means that the step under way waits for a notification.
	listening atomic.Bool
}

func (s *slot) serve(ctx context.Context) error {
	s.ctx = ctx
	s.busy.Store(true)
	defer s.busy.Store(false)
	for {
		role, ok := s.run.next(s)
		if !ok {
			return nil
		}
		s.number.Store(int64(role.Number))
		s.passed, s.drawn = 0, 0
		s.backoff = backoff.ExponentialBackOff{
			InitialInterval: time.Millisecond, RandomizationFactor: 1, Multiplier: 2, MaxInterval: s.run.longestBackoff(),
		}
		if s.run.options.Duration == 0 && role.Number <= drawnWorkers {
			s.drawn = drawnSpans
		}
		began := time.Now()
		violation, err := s.run.testbed.Group.Work(ctx, role, s)
		if err != nil && !errors.Is(err, worker.ErrCrash) {
			return err
		}
		s.run.end(role.Number, violation, time.Since(began))
	}
}

// longestBackoff is shorter in a single round of few workers, which would otherwise
// end with the last of them asleep and nobody in their way.
func (r *run) longestBackoff() time.Duration {
	const longest, perSlot = 100 * time.Millisecond, 400 * time.Microsecond
	if r.options.Duration > 0 {
		return longest
	}
	return min(longest, max(25, time.Duration(len(r.slots)))*perSlot)
}

// pass is a point between two things that a worker does, where it may be killed.
func (s *slot) pass() error {
	if s.passed++; s.passed > 1 && s.run.crashAt.Load() != 0 && s.run.crashAt.CompareAndSwap(s.passed-1, 0) {
		return worker.ErrCrash
	}
	return nil
}

func (s *slot) Await(step worker.Step) (worker.Order, error) {
	s.listening.Store(step.Channel != "")
	s.pid.Store(step.PID)
	s.source, s.sent = step.Source, time.Now()
	s.begin(step.SQL)
	return worker.Order{Block: true}, s.pass()
}

func (s *slot) Report(answer worker.Answer) {
	s.pid.Store(0)
	s.listening.Store(false)
	s.finish(answer.SQLState)
	if answer.SQLState == worker.Deadlock {
		s.deadlocks++
	}
}

func (s *slot) Note(result.NoteKind, string) {}

func (s *slot) Effect(name string) error {
	err := s.pass()
	if err == nil {
		s.effects[worker.Effect{Name: name, Worker: int(s.number.Load())}]++
	}
	return err
}

func (s *slot) Sleep(d time.Duration) error {
	if d <= 0 {
		return nil // there is no work to draw
	}
	s.begin("")
	defer s.finish("")
	return s.wait(d)
}

func (s *slot) Retry(sqlState string) error {
	// Losing to another transaction means that someone is getting somewhere.
	if s.retries++; sqlState != worker.SerializationFailure && sqlState != worker.Deadlock {
		s.polls.Add(1)
	}
	return s.wait(s.backoff.NextBackOff())
}

func (s *slot) wait(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (s *slot) begin(sql string) {
	if s.drawn > 0 {
		s.span = result.Span{Worker: int(s.number.Load()), SQL: sql, Start: time.Since(s.run.began).Seconds()}
	}
}

func (s *slot) finish(sqlState string) {
	if s.drawn > 0 {
		s.span.End, s.span.SQLState = time.Since(s.run.began).Seconds(), sqlState
		s.spans, s.drawn = append(s.spans, s.span), s.drawn-1
	}
}
