package search

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// window is how many jobs are handed out ahead of their outcomes. Outcomes are
// taken in the order handed out, and the window does not depend on the number of
// pool, so the search goes the same way on every machine.
const window = 4

// pool runs jobs, each database on a scratch database of its own.
type pool struct {
	trial    testbed.Trial
	options  Options
	profiles []worker.Profile
	unseeded string // a random function whose values the outcome depends on

	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup
	queue  chan *ticket

	open int
	// widenAt is when the search will have run for long enough to repay another database.
	widenAt time.Time
	cost    time.Duration
}

type ticket struct {
	job      *job
	task     func(*schedule.Runner) // in place of a job
	unwanted atomic.Bool
	outcome  *outcome
	err      error
	done     chan struct{}
}

func openPool(ctx context.Context, trial testbed.Trial, options Options) (_ *pool, err error) {
	began := time.Now()
	runner := options.Runner
	if runner != nil || trial.CreatesRoles() {
		options.Databases = 1
	}
	if runner == nil {
		if runner, err = schedule.Open(ctx, trial); err != nil {
			return nil, err
		}
	}
	l := &pool{trial: trial, options: options, queue: make(chan *ticket, window), open: 1}
	l.cost = 3 * time.Since(began)
	l.widenAt = time.Now().Add(l.cost)
	for number := 1; number <= trial.Workers; number++ {
		l.profiles = append(l.profiles, runner.Describe(number))
	}
	l.unseeded = runner.Unseeded()
	l.ctx, l.cancel = context.WithCancel(ctx)
	l.group.Go(func() { l.serve(runner) })
	return l, nil
}

func (l *pool) serve(runner *schedule.Runner) {
	if runner != l.options.Runner {
		defer runner.Close()
	}
	for t := range l.queue {
		if l.options.literal {
			t.err = runner.Rebuild(l.ctx)
		}
		if t.task != nil {
			t.task(runner)
		} else if t.err == nil && !t.unwanted.Load() {
			t.outcome, t.err = t.job.run(l.ctx, runner, l.options)
		}
		if close(t.done); t.err != nil {
			return // the search ends at this ticket, and the runner may be unfit for more
		}
	}
}

func (l *pool) widen() {
	if l.open >= min(l.options.Databases, window) || time.Now().Before(l.widenAt) {
		return
	}
	l.open, l.widenAt = l.open+1, time.Now().Add(l.cost)
	l.group.Go(func() {
		// A server with no room for another database is only slower. Any worse
		// trouble will reach the first database too.
		if runner, err := schedule.Open(l.ctx, l.trial); err == nil {
			l.serve(runner)
		}
	})
}

// each runs the jobs that next gives, and hands their outcomes to take, until
// there are no more or take returns false.
func (l *pool) each(next func() *job, take func(*outcome) bool) error {
	var pending []*ticket
	for wanted := true; ; pending = pending[1:] {
		for wanted && len(pending) < window {
			j := next()
			if j == nil {
				break
			}
			pending = append(pending, &ticket{job: j, done: make(chan struct{})})
			l.queue <- pending[len(pending)-1]
		}
		if len(pending) == 0 {
			return nil
		}
		l.widen()
		t := pending[0]
		if <-t.done; t.err != nil {
			return t.err
		}
		if wanted && !take(t.outcome) {
			wanted = false
			for _, rest := range pending[1:] {
				rest.unwanted.Store(true)
			}
		}
	}
}

// use lends a task one of the databases.
func (l *pool) use(task func(*schedule.Runner)) {
	t := &ticket{task: task, done: make(chan struct{})}
	l.queue <- t
	<-t.done
}

func (l *pool) close() {
	l.cancel()
	close(l.queue)
	l.group.Wait()
}
