package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"racedemo/internal/footprint"
	"racedemo/internal/gate"
	"racedemo/internal/result"
	"racedemo/internal/worker"
)

// maxSteps ends a run that would otherwise fill the memory.
const maxSteps = 100_000

// Take takes one mark that Fits, and returns when nothing is moving any more.
func (r *Run) Take(m Mark) (Event, error) {
	event, err := r.take(m)
	// A plain mark covers a statement's own commit, however long the statement waits.
	for err == nil {
		i := slices.IndexFunc(r.players, func(p *player) bool {
			return p.whole && p.state == Ready && p.step.Kind == result.Commit
		})
		if i < 0 {
			break
		}
		var commit Event
		commit, err = r.take(Mark{Worker: i + 1, Effect: r.marks[r.players[i].mark].Effect})
		event.Footprint, event.Woke = event.Footprint.Union(commit.Footprint), event.Woke|commit.Woke
		event.Answers = append(event.Answers, commit.Answers...)
	}
	return event, err
}

func (r *Run) take(m Mark) (Event, error) {
	if r.tick++; r.tick > maxSteps {
		return Event{}, worker.Unsure("one schedule went on for more than 100,000 steps")
	}
	if r.delicate[r.tick] {
		// Each waiter looks for a deadlock once. Let those that are already waiting
		// look now, while there is none, so that only this step's worker can find it.
		margin := time.Millisecond << min(r.try-2, 5)
		time.Sleep(time.Until(r.lastWait.Add(r.runner.stage.Settings.DeadlockTimeout + margin)))
	}
	p, before := r.players[m.Worker-1], r.waiters()
	if err := r.send(p, m); err != nil {
		return Event{}, err
	}
	event := Event{Footprint: p.sent}
	if err := r.settle(&event, r.mayWait(p)); err != nil {
		return event, err
	}
	if gated := r.shut; gated != nil && gated.state != Paused && (gated.state != Waiting || r.gate.Kind != gate.Point) {
		// The statement ended short of the gate, or met another worker's lock. A point
		// stays shut through such a wait, since it is in nobody else's way.
		r.shut, r.marks[gated.mark].Gate = nil, gate.Gate{}
		if err := r.runner.keeper.Open(r.ctx); err != nil {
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
	if r.unruly(p, before, event) && !r.accept() {
		return event, ErrAgain
	}
	return event, nil
}

// accept reports whether an unruly step has to stand, because it goes that way every time.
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

func (r *Run) commitsDue(event Event) []*player {
	var due []*player
	for _, answer := range event.Answers {
		if p := r.players[answer.Worker-1]; p.state == Ready && p.step.Kind == result.Commit {
			due = append(due, p)
		}
	}
	return due
}

// send sets a worker going.
func (r *Run) send(p *player, m Mark) error {
	resumes := p.state == Paused
	// Deferred triggers run at the commit, so their points are within reach only if it is not held.
	throughCommit := m.Gate.Kind == gate.Point && m.Gate != gate.Start && p.statement.Defers()
	if m.Gate.Kind != 0 {
		if err := r.shutGate(p, &m); err != nil {
			return err
		}
	}
	if p.attempt.parked {
		r.unpark(p)
	}
	r.log(p, m, resumes)
	p.state, p.whole = running, !m.Hold
	p.pacer.doom.Store(int32(m.Effect))
	if resumes {
		r.shut = nil
		return r.runner.keeper.Open(r.ctx)
	}
	p.taken++
	p.sent = footprint.Footprint{}
	switch {
	case m.Crash:
		p.sent = footprint.Everything()
	case p.step.Kind == result.Statement:
		p.sent, p.timed = p.tracker.Send(p.statement), p.timed || p.statement.Timed
		r.unknown = r.unknown || p.statement.Unknown
		for _, relation := range p.statement.Written {
			r.written[relation.OID] = true
		}
	}
	r.owners[p.step.PID] = p
	p.pacer.inSQL.Store(!m.Crash)
	next := order{worker.Order{Hold: p.statement.Holds && !p.step.InTransaction && !throughCommit}, m.Crash}
	if m.Gate.Kind == gate.Point && p.statement.LockingQuery {
		next.Reword = gate.WithPoints
	}
	p.pacer.orders <- next
	return nil
}

func (r *Run) shutGate(p *player, m *Mark) error {
	if m.Gate.Kind == gate.Point && !r.runner.keeper.Equipped(p.statement) && !r.LastTry() {
		r.runner.pausable = p.step.Source
		return ErrAgain
	}
	shut, err := r.runner.keeper.Shut(r.ctx, m.Gate, p.statement, p.step.PID)
	if m.Hold = true; shut {
		r.shut, r.gate = p, m.Gate
	} else {
		m.Gate = gate.Gate{}
	}
	return err
}

// mayWait guesses whether p's step will meet a lock. A wrong guess costs only time.
func (r *Run) mayWait(p *player) bool {
	if p.step.Kind != result.Statement || p.statement.Releases && !p.statement.Holds {
		return false
	}
	return r.shut != nil || p.statement.Advisory || p.statement.Holds && slices.ContainsFunc(r.players, func(other *player) bool {
		return other != p && other.tracker.Release().Conflicts(p.sent)
	})
}

// absorb takes in what a worker did on its way to its next step, or to its end.
func (r *Run) absorb(t turn, event *Event) error {
	p := r.players[t.number-1]
	crashed := errors.Is(t.err, worker.ErrCrash)
	if t.err != nil && !crashed {
		return t.err
	}
	if p.state != running {
		event.Woke |= Only(p.number)
	}
	if p.statement != nil {
		r.account(p, t, event)
	}
	r.logTurn(p, t, event)
	p.effects, p.blockers, p.state = len(t.effects), 0, Done
	if t.next != nil {
		p.announce(*t.next, r.runner.catalog)
	}
	if crashed {
		r.crashed, event.Footprint, event.progress = true, footprint.Everything(), footprint.Everything()
	}
	if t.retries > 0 {
		r.retried(p)
	}
	return nil
}

// account adds a finished step to the event.
func (r *Run) account(p *player, t turn, event *Event) {
	failed := t.answer == nil || t.answer.SQLState != ""
	ended := t.next == nil || !t.next.InTransaction
	if !failed && p.step.Kind == result.Statement {
		event.Answers = append(event.Answers, Answer{p.number, p.taken - 1, p.statement, t.answer.RowCount, p.step.PID})
		if changedRows(p.statement, *t.answer) {
			p.tracker.Wrote(p.statement)
			p.wrote = append(p.wrote, p.statement.Written...)
		}
	}
	touched, released := p.sent, false
	if failed || ended || p.statement.Releases {
		touched, released = touched.Union(p.tracker.Release()), p.tracker.Holds()
		// A procedure, or several statements sent as one, may commit and then fail.
		if p.statement.Releases && p.statement.Holds || !failed && t.answer.Tag != "ROLLBACK" {
			touched = touched.Union(p.tracker.Published())
			r.traces[p.entry].committed, p.attempt.changed = p.wrote, p.attempt.changed || len(p.wrote) > 0
		}
	}
	if ended {
		p.tracker.End()
		p.wrote = nil
	}
	event.Footprint = event.Footprint.Union(touched)
	if p.attempt.add(p, t, touched, released) {
		event.progress = event.progress.Union(touched)
	}
}

// changedRows is false only for a plain write that found no row.
func changedRows(s *footprint.Statement, answer worker.Answer) bool {
	verb, _, _ := strings.Cut(answer.Tag, " ")
	return answer.RowCount > 0 || s.HasParts(0) || !slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, verb)
}

// waiter is a worker that was waiting when a step began.
type waiter struct {
	*player
	blockers Set
	since    int
}

func (r *Run) waiters() []waiter {
	var waiters []waiter
	for _, p := range r.players {
		if p.state == Waiting || p.state == Paused {
			waiters = append(waiters, waiter{p, p.blockers, p.since})
		}
	}
	return waiters
}

// unruly reports whether timing decided the step otherwise than Play promises.
func (r *Run) unruly(stepper *player, before []waiter, event Event) bool {
	for _, cycle := range event.victims {
		// The cycle was closed by the stepper, or else by someone that it woke.
		closed := cycle[0] == stepper.number || !slices.Contains(cycle, stepper.number) &&
			slices.ContainsFunc(before, func(w waiter) bool { return w.number == cycle[0] && w.blockers.Has(stepper.number) })
		if !closed {
			r.delicate[r.tick] = true
			return true
		}
	}
	for _, early := range before {
		for _, late := range before {
			overtaken := early.player.blockers.Has(late.number) && !early.blockers.Has(late.number)
			if early.since < late.since && overtaken && early.player != stepper {
				return true
			}
		}
	}
	return false
}
