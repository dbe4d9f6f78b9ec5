package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"racedemo/internal/explore/pause"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

// maxSteps ends a run that would otherwise fill the memory.
const maxSteps = 100_000

// Take takes one mark that Fits, and returns when nothing is moving any more.
func (r *Run) Take(m Mark) (Event, error) {
	m, err := r.exact(m)
	if err != nil {
		return Event{}, err
	}
	if m.With != 0 {
		return r.takeTogether(m)
	}
	p := r.workers[m.Worker-1]
	r.victim = m.Victim
	event, err := r.take(m)
	if err == nil {
		err = r.takeCommits(&event)
	}
	if err == nil && m.Timeout && p.state == Waiting && p.timed() {
		if event.TimedOut, err = r.timeOut(p, &event); event.TimedOut && err == nil {
			r.marks[p.mark].Timeout = true
			err = r.takeCommits(&event)
		}
	}
	if slices.ContainsFunc(event.Deadlocks, func(d Deadlock) bool { return d.Cycle[0] == m.Victim }) {
		r.marks[p.mark].Victim = r.workerOf(m.Victim)
	}
	return event, err
}

// takeCommits sends those that are due. A plain mark covers a statement's own
// commit, and the rest of its string or pipeline, however long the statement waits.
func (r *Run) takeCommits(event *Event) (err error) {
	for err == nil {
		i := slices.IndexFunc(r.workers, func(p *workerState) bool {
			return p.whole && p.state == Ready && (p.step.Kind == result.Commit || p.step.Continues)
		})
		if i < 0 {
			break
		}
		var commit Event
		commit, err = r.take(Mark{Worker: i + 1, Effect: r.marks[r.workers[i].mark].Effect})
		event.Footprint, event.Woke = event.Footprint.Union(commit.Footprint), event.Woke|commit.Woke
		event.Causes = append(event.Causes, commit.Causes...)
		event.Answers, event.Deadlocks = append(event.Answers, commit.Answers...), append(event.Deadlocks, commit.Deadlocks...)
	}
	return err
}

func (r *Run) take(m Mark) (Event, error) {
	if r.tick++; r.tick > maxSteps {
		return Event{}, worker.Unsure(words.TooManySteps(maxSteps))
	}
	r.delay()
	p, before := r.workers[m.Worker-1], r.waiters()
	if err := r.send(p, m); err != nil {
		return Event{}, err
	}
	event := Event{Footprint: p.sent}
	if err := r.settle(&event, r.mayWait(p)); err != nil {
		return event, err
	}
	if armed := r.armed; armed != nil && armed.state != Paused && (armed.state != Waiting || !r.point.Kind.Counted()) {
		// The statement ended short of the pause point, or met another worker's lock. A point
		// stays armed through such a wait, since it is in nobody else's way.
		r.armed, r.marks[armed.mark].Point = nil, pause.Point{}
		if err := r.runner.controller.Release(r.ctx); err != nil {
			return event, err
		}
		if err := r.settle(&event, true); err != nil {
			return event, err
		}
	}
	r.wakePollers(p, &event)
	// A commit that comes next is just what a plain mark would have done, unless
	// several workers have one due.
	if due := r.commitsDue(event); len(due) == 1 {
		due[0].fusable = r.tick
	}
	wrong := wrongWakeOrder(p, before)
	for i := range event.Deadlocks {
		// A named victim's death may let the step close another cycle. The timing is then not free to change.
		if i == 0 || r.victim == 0 {
			wrong = r.wrongVictim(p, before, &event.Deadlocks[i]) || wrong
		}
	}
	if wrong && r.byChance == nil && !r.accept() {
		return event, ErrRerun
	}
	return event, cmp.Or(r.Analyzer().Err(), r.accident(event))
}

// accept reports whether a step that went the wrong way has to stand, because it goes that way every time.
func (r *Run) accept() bool {
	const remembered = 10_000
	settled, start := r.runner.settled, fmt.Sprint(r.seed, r.tick, r.marks)
	if r.LastTry() {
		if len(settled) == remembered {
			clear(settled)
		}
		settled[start] = true
	}
	return settled[start]
}

func (r *Run) commitsDue(event Event) []*workerState {
	var due []*workerState
	for _, answer := range event.Answers {
		if p := r.workers[answer.Worker-1]; p.state == Ready && p.step.Kind == result.Commit {
			due = append(due, p)
		}
	}
	return due
}

// Reword has a thread's next statement sent in another form.
func (r *Run) Reword(thread int, reword func(sql string) string) { r.workers[thread-1].reword = reword }

// send sets a worker going.
func (r *Run) send(p *workerState, m Mark) error {
	resumes := p.state == Paused
	// Deferred triggers run at the commit, so their points are within reach only if it is not held.
	throughCommit := m.Point.Kind.Counted() && m.Point != pause.Start && p.statement.Defers()
	if m.Point.Kind != 0 {
		if err := r.arm(p, &m); err != nil {
			return err
		}
	}
	idle := p.attempt.parked
	if idle {
		r.unpark(p)
	}
	r.log(p, m, resumes)
	p.state, p.whole, p.sentAt = running, !m.Hold, time.Now()
	p.pacer.effectsLeft.Store(int32(m.Effect))
	if resumes {
		r.armed = nil
		return r.runner.controller.Release(r.ctx)
	}
	p.taken++
	r.track(p, m.Crash)
	r.owners[p.step.PID] = p
	p.pacer.inSQL.Store(!m.Crash)
	next := order{worker.Order{Hold: p.statement.Holds && !p.step.InTransaction && !throughCommit}, m.Crash}
	next.Idle = idle
	next.Reword, p.waitLimit = r.rewriter(p, m.Point), 0
	if p.reword != nil {
		next.Reword, p.reword = p.reword, nil
	}
	if inForce := p.timeoutsInForce(); len(inForce) > 0 {
		p.waitLimit = inForce[0].value
	}
	p.pacer.orders <- next
	return nil
}

// absorb takes in what a worker did on its way to its next step, or to its end.
func (r *Run) absorb(t turn, event *Event) error {
	if r.ended.Has(WorkerOf(t.number, r.runner.trial.Workers)) {
		return nil
	}
	if t.starts != nil {
		r.startThread(t, event)
		return nil
	}
	p := r.workers[t.number-1]
	crashed := errors.Is(t.err, worker.ErrCrash)
	if t.err != nil && !crashed {
		return t.err
	}
	event.accident = event.accident || r.firedByItself(p, t.answer)
	if p.state != running {
		event.Woke |= Only(p.number)
	}
	if p.statement != nil {
		r.account(p, t, crashed, event)
		r.followTries(p, t)
	}
	r.logTurn(p, t, event)
	p.effects, p.blockers, p.state, p.restarted = len(t.effects), 0, Done, false
	if t.cause.Thread != 0 {
		event.Causes = append(event.Causes, t.cause)
	}
	if t.next != nil {
		if t.next.Kind != result.Commit && !t.next.Continues {
			p.queued = r.tick
		}
		p.announce(*t.next, r.runner.catalog)
	}
	r.crashed = r.crashed || crashed
	if t.retries > 0 {
		r.retried(p)
	}
	if t.ends {
		r.ended |= Only(p.worker)
	}
	if crashed {
		return r.endThreads(p, event)
	}
	return nil
}

// waiter is a worker that was waiting when a step began.
type waiter struct {
	*workerState
	blockers Set
	since    int
}

func (r *Run) waiters() []waiter {
	var waiters []waiter
	for _, p := range r.workers {
		if p.state == Waiting || p.state == Paused {
			waiters = append(waiters, waiter{p, p.blockers, p.since})
		}
	}
	return waiters
}

// wrongWakeOrder reports whether a waiter was overtaken by one that began to wait later.
func wrongWakeOrder(stepper *workerState, before []waiter) bool {
	for _, early := range before {
		for _, late := range before {
			overtaken := early.workerState.blockers.Has(late.number) && !early.blockers.Has(late.number)
			if early.since < late.since && overtaken && early.workerState != stepper {
				return true
			}
		}
	}
	return false
}
