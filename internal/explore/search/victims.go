package search

import (
	"cmp"
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
)

// In a plain run a deadlock kills the worker that closes it. Most members of a
// cycle close it in some order, but not one whose statement takes a lock and then
// waits, with no pause point between. Those are made the victim by timing.

// victim is a worker that is to be killed in a deadlock, once it has taken so many steps.
type victim struct{ worker, taken int }

// member is a statement in a cycle of waits. Twins are not told apart.
type member struct {
	twin, line int
	shape      uint64
}

// death is a cycle, starting with its victim.
type death [schedule.MaxThreads]member

// deadlock is one that a run met.
type deadlock struct {
	schedule.Deadlock
	before []schedule.Position // of each worker, from 1
	// leftTraces holds the workers that had done something which a rollback may not undo.
	leftTraces schedule.Set
}

func leavesTraces(s pause.Statement) bool {
	return s.Unknown || s.Advisory || slices.ContainsFunc(s.Written, func(r *footprint.Relation) bool { return r.Kind == "S" })
}

// candidate is a death that a run could have had, and how to get it.
type candidate struct {
	death
	offer
}

// positions is where all workers stand, if any of them waits.
func (w *walker) positions() []schedule.Position {
	if !w.waiting {
		return nil
	}
	all := make([]schedule.Position, w.run.Threads()+1)
	for worker := 1; worker <= w.run.Threads(); worker++ {
		all[worker] = w.run.Position(worker)
	}
	return all
}

// learnDeadlocks notes who died in a run's deadlocks, and who else could have.
func (p *plans) learnDeadlocks(o *outcome) {
	for _, d := range o.deadlocks {
		for i, worker := range d.Cycle {
			var key death
			for j, other := range slices.Concat(d.Cycle[i:], d.Cycle[:i]) {
				key[j] = member{p.profiles[schedule.WorkerOf(other, len(p.profiles))-1].Twin, d.before[other].Step.Line, d.before[other].Shape}
			}
			// To restart with nothing left behind is the same as to have started later.
			number := schedule.WorkerOf(worker, len(p.profiles))
			moot := p.profiles[number-1].Restarts && d.before[worker].Lasting == 0 && !d.leftTraces.Has(number)
			if i == 0 {
				p.died[key] = true
			} else if d.Earlier.Has(worker) && !moot && o.job.plan.victim.worker == 0 &&
				!slices.ContainsFunc(p.candidates, func(c candidate) bool { return c.death == key }) {
				c := candidate{key, offer{variant: o.job.plan.variant, statement: d.before[worker].Statement}}
				c.victim, c.leads = victim{worker, d.before[worker].Taken}, false
				p.candidates = append(p.candidates, c)
			}
		}
	}
}

// addVictims adds a plan for each death that no run has had.
func (p *plans) addVictims(ahead *frontier) {
	for _, c := range p.candidates {
		if !p.died[c.death] {
			p.add(c.offer, cmp.Or(indexCost(c.variant), pauseCost), ahead)
		}
	}
}
