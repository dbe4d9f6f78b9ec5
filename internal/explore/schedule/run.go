package schedule

import (
	"context"
	"fmt"
	"sync"
	"time"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// Run is one schedule in progress. Between steps nothing moves: every worker
// has announced its next step, waits for a lock, or is done.
type Run struct {
	ctx    context.Context
	runner *Runner
	seed   uint64
	try    int
	timing *timing

	workers []*workerState          // by thread
	ended   Set                     // the workers
	owners  map[uint32]*workerState // by backend
	// preparers have sent PREPARE TRANSACTION. PostgreSQL gives 0 as the backend of such a transaction.
	preparers Set
	turns     chan turn
	cancel    context.CancelFunc
	group     sync.WaitGroup

	tick      int          // how many steps have been taken
	lastWait  time.Time    // when a wait was last seen to begin
	armed     *workerState // whose statement a pause point is armed for
	point     pause.Point
	refused   bool         // a statement that was to be paused lacks some points
	victim    int          // the worker that the mark being taken names as a deadlock's victim
	timingOut *workerState // whose timeout is being waited for
	byChance  Schedule     // the marks up to one that released two workers together
	crashed   bool
	spinsFrom *cut // where the workers began to repeat themselves

	record
	written map[uint32]bool // the relations to restore
	unknown bool            // anything may need restoring
}

// timing is what earlier tries of a schedule have shown about when things must happen.
type timing struct {
	// The ticks that come after the waiters have looked for a deadlock, or well before.
	afterLook, beforeLook map[int]bool
	hurried               Set         // the workers whose timeouts are shortened
	inCycle               map[int]Set // by tick, the worker whose timeout ends a cycle of waits
	wrongVictims          int         // how often a deadlock has spared the victim that its mark names
	accidents             int         // how often a timeout has fired by itself
}

func newRun(ctx context.Context, runner *Runner, seed uint64, try int, timing *timing) *Run {
	return &Run{
		ctx: ctx, runner: runner, seed: seed, try: try, timing: timing,
		owners: map[uint32]*workerState{}, written: map[uint32]bool{},
		// A thread yields at most three times unheard: its start, a last step, and its end when cancelled.
		turns:  make(chan turn, 3*MaxThreads),
		record: record{effects: worker.Effects{}, opening: make([][]result.Note, runner.trial.Workers)},
	}
}

// start brings every worker up to its first step.
func (r *Run) start() error {
	ctx, cancel := context.WithCancel(r.ctx)
	r.cancel = cancel
	group := r.runner.testbed.Group
	r.runner.analyzer.Start(r.ctx)
	for range r.runner.trial.Workers {
		r.addThread()
	}
	for _, p := range r.workers {
		number := p.number
		p.pacer, p.state = newPacer(ctx, number, r.turns), running
		all := newThreads(p.pacer, r.runner.trial.Workers)
		r.group.Go(func() {
			violation, err := group.Work(ctx, worker.Role{Number: number, Slot: number - 1, Seed: r.seed}, all)
			all.last.turn.violation, all.last.turn.err, all.last.turn.ends = violation, err, true
			all.last.yield()
		})
		if group.Describe(number).StartsAlone {
			if err := r.settle(&Event{}, false); err != nil {
				return err
			}
		}
	}
	return r.settle(&Event{}, false)
}

// cancelWorkers ends the workers' goroutines.
func (r *Run) cancelWorkers() {
	r.cancel()
	r.group.Wait()
}

// stop ends the run, and waits until no backend is left in the middle of anything.
func (r *Run) stop(ctx context.Context) error {
	r.cancelWorkers()
	var pids []uint32
	for pid, p := range r.owners {
		if p.state != Done {
			pids = append(pids, pid)
		}
	}
	if r.armed != nil {
		if err := r.runner.controller.Release(ctx); err != nil {
			return err
		}
	}
	return r.runner.testbed.Terminate(ctx, pids)
}

// explain adds to an error the statement that was running, if one was.
func (r *Run) explain(err error) error {
	for _, p := range r.workers {
		if err != nil && r.ctx.Err() != nil && p.state == running && p.pacer.inSQL.Load() {
			return worker.During(err, words.SentBy(p.name, sqltext.Compact(p.step.SQL)), p.sentAt)
		}
	}
	return err
}

// Try is how many times Play has started this schedule.
func (r *Run) Try() int { return r.try }

// Crashed reports whether a worker has been killed.
func (r *Run) Crashed() bool { return r.crashed }

// Paused reports whether a statement is stopped at a pause point.
func (r *Run) Paused() bool { return r.armed != nil && r.armed.state == Paused }

// LastTry reports whether a driver has to accept this run, rather than ask for another.
func (r *Run) LastTry() bool { return r.try >= tries }

// Position is where one worker stands.
type Position struct {
	State State
	// Step is what it will send next, or has sent and is waiting on.
	Step worker.Step
	// Shape identifies the step, whatever values it has.
	Shape uint64
	// Taken is how many steps it has taken.
	Taken int
	// Local means that no other worker can tell when the next step is taken.
	Local bool
	// Parked means that it has retried, and nothing has changed since.
	Parked bool
	// Effects is how many effects followed its latest step.
	Effects int
	// WaitsFor holds the workers whose locks it is waiting for.
	WaitsFor Set
	// Timed means that a lock_timeout or statement_timeout is in force that an ordinary wait could reach.
	Timed bool
	// Statement is what Step can touch.
	Statement pause.Statement
	// Last is its latest statement that others could notice, or nil.
	Last *footprint.Execution
	// Holding is the locks that it is sure to have.
	Holding footprint.Holding
	Try     LockTry
	// Lasting counts its effects, and its commits of transactions that had written or locked something.
	Lasting int
}

// Position says where a worker stands.
func (r *Run) Position(number int) Position {
	if number > len(r.workers) { // a thread that has yet to be started
		return Position{State: Done}
	}
	p := r.workers[number-1]
	position := Position{State: p.state, Taken: p.taken, Parked: p.attempt.parked, Effects: p.effects, WaitsFor: p.blockers}
	position.Try = p.try
	position.Last, position.Holding, position.Lasting = p.tracker.Last(), p.tracker.Holding(), p.lasting
	if p.state != Done {
		position.Step, position.Shape = p.step, p.statement.Shape
		position.Statement, position.Timed = p.pausable(), p.timed() && p.timeoutsInForce()[0].value < safeguardTimeout
		position.Local = p.state == Ready && p.step.Kind == result.Statement && p.statement.Local
	}
	return position
}

// Event is what one step turned out to involve.
type Event struct {
	// Footprint covers the step, and the statements of others that it let go on.
	Footprint footprint.Footprint
	// Woke holds the workers that could not step before it, and now can.
	Woke Set
	// Answers holds the statements that succeeded during it.
	Answers []Answer

	// Causes holds what else the newly announced steps of threads have waited for.
	Causes []Cause
	// Dropped holds the threads that could step until their worker was killed.
	Dropped Set

	// Deadlocks holds those that PostgreSQL broke during it.
	Deadlocks []Deadlock
	// TimedOut means that the timeout which its mark asked for has fired.
	TimedOut bool

	progress      footprint.Footprint
	vagueProgress footprint.Footprint // that of statements which may touch anything
	accident      bool                // a timeout fired that no mark asked for
}

// Follow takes the steps of a schedule.
func (r *Run) Follow(s Schedule) error {
	for i, mark := range s {
		if exact, err := r.exact(mark); err == nil && r.workers[exact.Worker-1].state == Waiting {
			// If nobody else can move, its timeout fires.
			if _, err := r.Choices(); err != nil {
				return err
			}
		}
		if err := r.Fits(mark); err != nil {
			return fmt.Errorf("step %d of the schedule (%s) does not fit: %w", i+1, mark, err)
		}
		if _, err := r.Take(mark); err != nil {
			return err
		}
	}
	r.spinsFrom = nil // steps that were asked for stay in the timeline
	return nil
}

// Fits says why a mark cannot be taken now, if it cannot.
func (r *Run) Fits(m Mark) error {
	m, err := r.exact(m)
	if err != nil {
		return err
	}
	if max(m.Worker, m.With, m.Victim) > len(r.workers) {
		return fmt.Errorf("no such thread has been started")
	}
	switch p, crashes := r.workers[m.Worker-1], m.Crash || m.Effect > 0; {
	case p.state == Done:
		return fmt.Errorf("%s has finished", p.name)
	case p.state == Waiting:
		return fmt.Errorf("%s is waiting for %s", p.name, r.workers[p.blockers.First()-1].name)
	case r.byChance != nil:
		return fmt.Errorf("no step can follow one that releases two workers together")
	case m.With != 0 && (m.With == m.Worker || p.state != Ready || r.workers[m.With-1].state != Ready):
		return fmt.Errorf("only two workers that are both between statements can be released together")
	case crashes && !r.runner.trial.Strategy.Crash:
		return fmt.Errorf("strategy %s has no @crash", r.runner.trial.Strategy.Name)
	case crashes && r.crashed:
		return fmt.Errorf("only one worker may crash")
	case m.Crash && p.state == Paused:
		return fmt.Errorf("%s is in the middle of a statement", p.name)
	case m.Point.Kind != 0 && (r.armed != nil || p.step.Kind != result.Statement):
		return fmt.Errorf("only a new statement can be paused, and only one at a time")
	}
	return nil
}

// Finish lets the remaining workers finish, lowest first, and judges the result.
func (r *Run) Finish() error {
	for {
		choices, err := r.ThreadChoices()
		if err != nil {
			return err
		}
		if choices == 0 {
			return r.judge()
		}
		if _, err := r.Take(Mark{Worker: r.Plainest(choices, 0), Exact: true}); err != nil {
			return err
		}
	}
}
