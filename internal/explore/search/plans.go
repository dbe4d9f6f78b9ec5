package search

import (
	"maps"
	"slices"

	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

// seeds is how many sets of random numbers are tried when sessions draw any.
const seeds = 16

// variant is what a plan adds to the order of steps: which random numbers are
// drawn, and at most one crash or one pause.
type variant struct {
	seed uint64
	// mark replaces the plain mark for the step that its worker takes after index others.
	mark  schedule.Mark
	index int
	// shared means that the pause point may be stronger than the lock that it stands for.
	shared bool
	// leads means that the statement may have further points.
	leads bool
}

// plan is a variant whose schedules are searched in full, as a tree of their own.
type plan struct {
	variant
	cost  int
	twins [schedule.MaxWorkers + 1]schedule.Set // each worker's, itself included
	met   bool                                  // some run got as far as its crash or pause
}

// plans finds the variants that are worth trying, from what the plain runs did.
type plans struct {
	options  Options
	crash    bool
	profiles []worker.Profile
	known    map[variant]bool

	// probed holds the statements whose locks have been listed. Jobs share it,
	// so it is replaced and never changed.
	probed map[probe]bool
	// Code that notices locks without waiting for them could fail at a pause point in a
	// way that it never really would.
	givesUp, readsLocks bool
}

// probe identifies a statement, and roughly the rows that it found.
type probe struct {
	seed                    uint64
	worker, index, finished int
	shape                   uint64
	rows                    int64
}

func newPlans(profiles []worker.Profile, crash bool, options Options) *plans {
	if options.exhaustive || len(options.After) > 0 {
		for i := range profiles {
			profiles[i].Twin = i + 1
		}
	}
	return &plans{options: options, crash: crash, profiles: profiles, known: map[variant]bool{}, probed: map[probe]bool{}}
}

func (p *plans) start(ahead *frontier) {
	p.add(variant{seed: p.options.Seed}, 0, ahead)
	if p.random() {
		// Under seed 0 all workers draw alike, so they are sure to meet.
		for seed := uint64(0); len(p.known) < seeds; seed++ {
			p.add(variant{seed: seed}, 0, ahead)
		}
	}
}

func (p *plans) random() bool {
	return len(p.options.After) == 0 && slices.ContainsFunc(p.profiles, func(profile worker.Profile) bool { return profile.Random })
}

func (p *plans) add(t variant, cost int, ahead *frontier) {
	if t.mark.Worker != 0 {
		t.mark.Worker = p.profiles[t.mark.Worker-1].Twin
	}
	if p.known[t] {
		return
	}
	p.known[t] = true
	added := &plan{variant: t, cost: cost}
	for a, one := range p.profiles {
		for b, other := range p.profiles {
			// The worker that the variant singles out is like no other.
			if a == b || one.Twin == other.Twin && a+1 != t.mark.Worker && b+1 != t.mark.Worker {
				added.twins[a+1] |= schedule.Only(b + 1)
			}
		}
	}
	ahead.push(branch{plan: added}, cost)
}

func (p *plans) allows(candidate *plan) bool {
	return candidate.mark.Point.Kind == 0 || !p.readsLocks && (!candidate.shared || !p.givesUp)
}

// learn adds the plans that a run has shown to be possible.
func (p *plans) learn(o *outcome, ahead *frontier, coverage *result.Coverage) {
	const crashCost, pauseCost = 1, 3
	p.givesUp, p.readsLocks = p.givesUp || o.givesUp, p.readsLocks || o.readsLocks
	if p.random() {
		coverage.Seeds = seeds
	}
	if len(o.probes) > 0 {
		p.probed = maps.Clone(p.probed)
		maps.Copy(p.probed, o.probes)
	}
	for _, t := range o.variants {
		if t.mark.Point.Kind != 0 {
			p.add(t, pauseCost, ahead)
		} else if p.crash {
			p.add(t, crashCost, ahead)
		}
	}
	current := o.job.plan
	if !o.met || current.met {
		return
	}
	current.met = true
	if current.mark.Point.Kind == 0 {
		coverage.Crashes++
		return
	}
	coverage.Pauses++
	// A statement's points are found one by one: it has a next until it fails to stop.
	if next := current.variant; next.leads {
		next.mark.Point.A = pause.After(next.mark.Point.A)
		p.add(next, pauseCost, ahead)
	}
}
