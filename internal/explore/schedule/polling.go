package schedule

import (
	"fmt"
	"hash/fnv"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

// A worker that polls could be stepped for ever. So after a retry it is parked
// until there is a reason to expect a different result: until another worker has
// made progress on something that its attempt touched. Progress is releasing
// something at a place in the code for the first time, so there is only so much.
const (
	// maxIdleRetries is how many attempts a parked worker gets when nobody else can
	// move. It is generous because a worker that draws random numbers may get lucky.
	maxIdleRetries = 200
	// freeRetries is how often an attempt that changed things itself, or drew
	// random numbers, goes on unparked.
	freeRetries = 4
)

// attempt follows a worker's attempts.
type attempt struct {
	random bool
	parked bool
	idle   int // attempts made, since the last progress, only because nobody else could move
	free   int

	touched          footprint.Footprint
	fresh            bool // progress has been made on what it touched
	changed          bool // it has committed a write
	digest, previous uint64
	looping          bool // the last attempt committed something new

	passed map[place]bool
}

type place struct {
	kind  result.StepKind
	line  int
	shape uint64
}

// add records a finished step, and reports whether it is progress for others.
func (a *attempt) add(p *workerState, t turn, touched footprint.Footprint, released bool) bool {
	a.touched = a.touched.Union(touched)
	if answer := t.answer; answer != nil {
		hash := fnv.New64a()
		fmt.Fprint(hash, a.digest, p.step.SQL, answer.Tag, answer.SQLState, answer.Rows)
		a.digest = hash.Sum64()
	}
	here := place{p.step.Kind, p.step.Line, p.statement.Shape}
	if !released && !p.statement.Advisory || t.retries > 0 && !a.changed || a.passed[here] {
		return false
	}
	if a.passed == nil {
		a.passed = map[place]bool{}
	}
	a.passed[here] = true
	return true
}

// retried decides whether a worker that starts again is to be parked.
func (r *Run) retried(p *workerState) {
	a := &p.attempt
	differs := a.digest != a.previous
	a.looping = a.changed && differs
	if !a.fresh && differs && (a.changed || a.random) && a.free < freeRetries {
		a.free, a.fresh = a.free+1, true
	}
	if a.parked = !a.fresh; !a.parked {
		a.touched = footprint.Footprint{}
	}
	a.fresh, a.changed, a.previous, a.digest = false, false, a.digest, 0
}

func (r *Run) wakePollers(stepper *workerState, event *Event) {
	if event.progress.Empty() {
		return
	}
	r.spinsFrom = nil
	for _, p := range r.workers {
		a := &p.attempt
		if a.idle = 0; p == stepper || !r.Analyzer().Conflicts(a.touched, event.progress, footprint.Order{}) {
			continue
		}
		if a.fresh = !a.parked; a.parked {
			a.parked, a.touched = false, footprint.Footprint{}
			event.Woke |= Only(p.number)
		}
	}
}

// Choices returns the workers that are worth stepping now. When there are none
// the run is over: all are done, or the rest are stuck.
func (r *Run) Choices() (Set, error) {
	for {
		var choices Set
		var idlest *workerState
		var timed *workerState
		for _, p := range r.workers {
			switch {
			case p.state == Paused, p.state == Ready && !p.attempt.parked:
				choices |= Only(p.number)
			case p.state == Ready && (idlest == nil || p.attempt.idle < idlest.attempt.idle):
				idlest = p
			case p.state == Waiting && timed == nil && p.timed():
				timed = p
			}
		}
		switch {
		case choices != 0:
			return choices, nil
		case idlest != nil && idlest.attempt.idle < maxIdleRetries:
			return Only(idlest.number), nil
		case idlest != nil && idlest.attempt.looping:
			return 0, worker.Unsure(fmt.Sprintf("%s was still retrying, and changing rows, after %d attempts", idlest.name, maxIdleRetries))
		case timed == nil:
			return 0, nil
		}
		// Nobody can release the lock, but the waiter has set a timeout.
		if _, err := r.timeOut(timed, &Event{}); err != nil {
			return 0, err
		}
	}
}

// unpark gives a parked worker another attempt.
func (r *Run) unpark(p *workerState) {
	if p.attempt.idle > 0 && r.spinsFrom == nil {
		r.spinsFrom = &cut{len(r.steps), len(r.marks)}
	}
	p.attempt.idle++
	p.attempt.parked = false
}
