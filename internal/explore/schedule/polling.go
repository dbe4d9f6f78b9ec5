package schedule

import (
	"fmt"
	"hash/fnv"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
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
	// vagueRetries is how often a worker tries again in vain for statements that merely may touch
	// anything. A lock's holder can run a hundred of those, and the worker would give up on it.
	vagueRetries = 2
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

	inVain               int  // how many attempts running have had the same answers
	readsRows, pollsRows bool // this attempt, and the last, did more than try advisory locks

	// Of the open transaction, for whoever polls for it.
	unknown, advisory bool
	passed            map[place]bool
}

type place struct {
	kind  result.StepKind
	line  int
	shape uint64
}

// add records a finished step, and what progress it is for others.
func (a *attempt) add(p *workerState, t turn, touched footprint.Footprint, released bool, event *Event) {
	s := p.statement
	a.touched, a.readsRows = a.touched.Union(touched), a.readsRows || len(s.Read) > 0 || s.Unknown
	a.unknown, a.advisory = a.unknown || s.Unknown, a.advisory || s.Advisory
	vague := a.unknown && !a.advisory
	if !t.inTransaction {
		a.unknown, a.advisory = false, false
	}
	if answer := t.answer; answer != nil {
		hash := fnv.New64a()
		fmt.Fprint(hash, a.digest, p.step.SQL, answer.Tag, answer.SQLState, answer.Rows)
		a.digest = hash.Sum64()
	}
	here := place{p.step.Kind, p.step.Line, p.statement.Shape}
	if !released && !p.statement.Advisory || t.retries > 0 && !a.changed || a.passed[here] {
		return
	}
	if a.passed == nil {
		a.passed = map[place]bool{}
	}
	if a.passed[here] = true; vague {
		event.vagueProgress = event.vagueProgress.Union(touched)
	} else {
		event.progress = event.progress.Union(touched)
	}
}

// retried decides whether a worker that starts again is to be parked.
func (r *Run) retried(p *workerState) {
	a := &p.attempt
	differs := a.digest != a.previous
	a.looping = a.changed && differs
	if a.inVain++; differs {
		a.inVain = 0
	}
	if !a.fresh && differs && (a.changed || a.random) && a.free < freeRetries {
		a.free, a.fresh = a.free+1, true
	}
	if a.parked = !a.fresh; !a.parked {
		a.touched = footprint.Footprint{}
	}
	a.fresh, a.changed, a.previous, a.digest = false, false, a.digest, 0
	a.pollsRows, a.readsRows = a.readsRows, false
}

func (r *Run) wakePollers(stepper *workerState, event *Event) {
	if event.progress.Empty() && event.vagueProgress.Empty() {
		return
	}
	r.spinsFrom = nil
	for _, p := range r.workers {
		a, progress := &p.attempt, event.progress
		if a.inVain < vagueRetries && (a.pollsRows || a.readsRows) {
			progress = progress.Union(event.vagueProgress)
		}
		if a.idle = 0; p == stepper || !r.Analyzer().Conflicts(a.touched, progress, footprint.Order{}) {
			continue
		}
		if a.fresh = !a.parked; a.parked {
			a.parked, a.touched = false, footprint.Footprint{}
			event.Woke |= Only(p.number)
		}
	}
}

// ThreadChoices is Choices for threads.
func (r *Run) ThreadChoices() (Set, error) {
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
			return 0, worker.Unsure(words.StillRetrying(idlest.name, maxIdleRetries))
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
