package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"racedemo/internal/testbed/worker"
)

// A program may have statements pending on several connections at once. The scheduler
// and the search treat each such thread as a worker of its own, and only the record speaks
// of the worker that it belongs to. Among n workers, worker w has the threads w, w+n, w+2n...

// MaxThreads is the highest number of a thread.
const MaxThreads = 63

// WorkerOf is the worker that a thread belongs to.
func WorkerOf(thread, workers int) int { return (thread-1)%workers + 1 }

// Cause says that a thread's next step could not have come before the latest steps of others.
type Cause struct {
	Thread int
	After  Set
	// Late means that it has also had to wait for a connection from a pool.
	Late bool
}

// threads is a worker's end of the scheduler: the pacer of its first thread, and the way to the others.
type threads struct {
	*pacer
	workers int
	cancel  context.CancelFunc
	all     [MaxThreads]*pacer
	last    *pacer // the one with which it ends
}

var _ worker.Threads = (*threads)(nil)

func newThreads(first *pacer, workers int) *threads {
	t := &threads{pacer: first, workers: workers, last: first}
	t.all[0] = first
	first.ctx, t.cancel = context.WithCancel(first.ctx)
	return t
}

func (t *threads) MaxThreads() int { return MaxThreads / t.workers }

func (t *threads) id(thread int) int { return t.number + thread*t.workers }

func (t *threads) Start(thread int) worker.Pacer { return t.start(thread, false) }

func (t *threads) StartLate(thread, cause int) worker.Pacer {
	p := t.start(thread, true)
	p.turn.cause = Cause{p.number, Only(t.id(cause)), true}
	return p
}

func (t *threads) start(thread int, late bool) *pacer {
	p := newPacer(t.ctx, t.id(thread), t.turns)
	t.all[thread] = p
	t.turns <- turn{number: p.number, starts: p, cause: Cause{Late: late}}
	return p
}

func (t *threads) Follows(thread int, others ...int) {
	p := t.all[thread]
	p.turn.cause.Thread = p.number
	for _, other := range others {
		p.turn.cause.After |= Only(t.id(other))
	}
}

func (t *threads) Stop(thread int, inTransaction bool) {
	t.all[thread].turn.inTransaction = inTransaction
	t.all[thread].yield()
}

func (t *threads) End(thread int) {
	t.last = t.all[thread]
	t.cancel()
}

// addThread makes the state of the next thread, which is idle.
func (r *Run) addThread() *workerState {
	number := len(r.workers) + 1
	owner := WorkerOf(number, r.runner.trial.Workers)
	profile := r.runner.Describe(owner)
	p := &workerState{
		number: number, worker: owner, name: fmt.Sprint(profile.Name, " ", owner), state: Done, entry: -1, cursors: map[string]string{},
		tracker: r.runner.analyzer.Track(number),
		attempt: attempt{random: profile.Random},
	}
	r.workers = append(r.workers, p)
	return p
}

func (r *Run) startThread(t turn, event *Event) {
	for len(r.workers) < t.number {
		r.addThread()
	}
	p := r.workers[t.number-1]
	p.pacer, p.state, p.statement, p.restarted = t.starts, running, nil, true
	if !t.cause.Late {
		event.Woke |= Only(p.number)
	}
}

// endThreads drops what the other threads of a worker that has been killed had under way.
func (r *Run) endThreads(last *workerState, event *Event) error {
	var inSQL []uint32
	for _, p := range r.workers {
		if p.worker != last.worker || p == last {
			continue
		}
		if p.state == Ready {
			event.Dropped |= Only(p.number)
		} else if p.state != Done {
			inSQL = append(inSQL, p.step.PID)
		}
		event.Footprint = event.Footprint.Union(p.tracker.Disconnect())
		event.progress = event.progress.Union(p.tracker.Disconnect())
		p.endTransaction(false)
		p.state, p.blockers = Done, 0
	}
	return r.runner.testbed.Terminate(r.ctx, inSQL)
}

// Threads is how many there have been in the run, counting each worker's first.
func (r *Run) Threads() int { return len(r.workers) }

// Choices returns the workers that are worth stepping now. When there are none
// the run is over: all are done, or the rest are stuck.
func (r *Run) Choices() (workers Set, err error) {
	threads, err := r.ThreadChoices()
	for _, p := range r.workers {
		if threads.Has(p.number) {
			workers |= Only(p.worker)
		}
	}
	return workers, err
}

// pending lists a worker's threads that can step, in the order in which the program sent their statements.
func (r *Run) pending(worker int) []*workerState {
	var pending []*workerState
	for _, p := range r.workers {
		if p.worker == worker && (p.state == Ready || p.state == Paused) {
			pending = append(pending, p)
		}
	}
	slices.SortStableFunc(pending, func(a, b *workerState) int { return cmp.Compare(a.queued, b.queued) })
	return pending
}

// Plainest picks the choice that makes the plainest schedule: the oldest statement of
// the worker that has just stepped with the thread previous, or else of the lowest.
func (r *Run) Plainest(choices Set, previous int) int {
	for worker := range r.runner.trial.Workers + 1 {
		if worker == 0 && previous > 0 {
			worker = r.workers[previous-1].worker
		}
		for _, p := range r.pending(worker) {
			if choices.Has(p.number) {
				return p.number
			}
		}
	}
	return 0
}

// exact puts threads in the place of a mark's workers.
func (r *Run) exact(m Mark) (Mark, error) {
	workers := r.runner.trial.Workers
	if m.Exact {
		return m, nil
	}
	if max(m.Worker, m.With, m.Victim) > workers {
		return m, fmt.Errorf("there are only %d workers; --workers sets how many", workers)
	}
	if pending := r.pending(m.Worker); m.Skip >= max(len(pending), 1) {
		return m, fmt.Errorf("%s has %d statements pending", r.workers[m.Worker-1].name, len(pending))
	}
	thread := func(worker, skip int) int {
		if pending := r.pending(worker); len(pending) > 0 {
			return pending[skip].number
		}
		return r.waiting(worker)
	}
	m.Worker, m.With, m.Victim, m.Exact = thread(m.Worker, m.Skip), thread(m.With, 0), r.waiting(m.Victim), true
	return m, nil
}

// waiting is a worker's thread that waits for a lock, or else its first.
func (r *Run) waiting(worker int) int {
	for _, p := range r.workers {
		if p.worker == worker && p.state == Waiting {
			return p.number
		}
	}
	return worker
}

// public is the reverse of exact, for a mark that is about to be taken.
func (r *Run) public(m Mark) Mark {
	p := r.workers[m.Worker-1]
	m.Worker, m.Skip, m.Exact = p.worker, slices.Index(r.pending(p.worker), p), false
	m.With, m.Victim = r.workerOf(m.With), r.workerOf(m.Victim)
	return m
}

func (r *Run) workerOf(thread int) int {
	if thread == 0 {
		return 0
	}
	return r.workers[thread-1].worker
}
