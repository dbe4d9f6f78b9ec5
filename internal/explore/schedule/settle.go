package schedule

import (
	"context"
	"time"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
)

// settle returns once every worker has announced its next step, finished, or is
// waiting for a lock that only another step can release. Slow is not blocked:
// only PostgreSQL's word makes a worker a waiter.
func (r *Run) settle(event *Event, askAtOnce bool) error {
	var previous testbed.Waits
	for asked := 0; ; {
		var busy []*workerState
		thinking, moving := false, false
		for _, p := range r.workers {
			if p.state != Ready && p.state != Done {
				busy = append(busy, p)
				thinking, moving = thinking || !p.pacer.inSQL.Load(), moving || p.state == running
			}
		}
		if len(busy) == 0 {
			return nil
		}
		delay := askAfter(asked, askAtOnce || !moving)
		if thinking {
			delay = time.Hour // there is nothing to ask until that worker has had its turn
		}
		if heard, err := r.listen(event, delay); err != nil {
			return err
		} else if heard {
			previous = nil
			continue
		}
		current, err := r.ask(busy)
		if err != nil {
			return err
		}
		asked++
		// Each backend is looked at separately, so with several the picture may be
		// of no single moment until it is seen twice.
		steady := len(busy) == 1 || previous.Equal(current)
		previous = current
		// A cycle is for PostgreSQL to break.
		if steady && len(current) == len(busy) && !current.Cyclic() {
			return r.noteWaits(busy, current, event)
		}
	}
}

// askAfter is how long to wait for an answer before asking the server. A timer
// cannot be set for less than about a millisecond, so a statement that is likely
// to wait is asked about at once, and the asking itself sets the pace.
func askAfter(asked int, likely bool) time.Duration {
	const hurried = 12
	if likely && asked < hurried {
		return 0
	}
	return time.Duration(min(1+asked/hurried, 20)) * time.Millisecond
}

// listen absorbs one worker's turn, if one comes within the delay.
func (r *Run) listen(event *Event, delay time.Duration) (bool, error) {
	if delay == 0 && len(r.turns) == 0 {
		return false, nil
	}
	var timeout <-chan time.Time
	if delay > 0 {
		timeout = time.After(delay)
	}
	select {
	case t := <-r.turns:
		return true, r.absorb(t, event)
	case <-r.ctx.Done():
		return false, context.Cause(r.ctx)
	case <-timeout:
		return false, nil
	}
}

func (r *Run) ask(busy []*workerState) (testbed.Waits, error) {
	pids := make([]uint32, len(busy))
	for i, p := range busy {
		pids[i] = p.step.PID
	}
	return r.runner.testbed.Waits(r.ctx, pids, func(blocker uint32) bool {
		return r.owners[blocker] != nil || blocker == 0 && r.preparers != 0 || r.armed != nil && blocker == r.runner.testbed.Conn.PID()
	})
}

func (r *Run) noteWaits(busy []*workerState, current testbed.Waits, event *Event) error {
	for _, p := range busy {
		state, blockers := Waiting, Set(0)
		for _, blocker := range current[p.step.PID] {
			switch owner := r.owners[blocker]; {
			case owner != nil:
				blockers |= Only(owner.number)
			case blocker == 0:
				blockers |= r.preparers
			case p == r.armed:
				state = Paused
			default: // the pause point stands for a lock that the paused worker is first in line for
				blockers |= Only(r.armed.number)
			}
		}
		if state == Paused {
			blockers = 0
		}
		if state == Paused && p.state == Waiting {
			event.Woke |= Only(p.number)
		}
		if state == p.state && blockers == p.blockers {
			continue
		}
		if p.state == running {
			p.since = r.tick
		}
		p.state, p.blockers, r.lastWait = state, blockers, time.Now()
		p.tracker.Waited()
		event.Footprint = event.Footprint.Union(p.sent).Union(footprint.Wait())
		if p.statement.Releases || p.step.Kind == result.Commit { // it stopped in a deferred check of earlier statements' work
			event.Footprint = event.Footprint.Union(p.tracker.Deferred())
		}
		if err := r.logWait(p); err != nil {
			return err
		}
	}
	return nil
}
