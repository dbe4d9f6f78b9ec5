package search

import (
	"cmp"
	"maps"
	"slices"

	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

// seeds is how many sets of random numbers are tried when sessions draw any.
const seeds = 16

// variant is what a plan adds to the order of steps: which random numbers are
// drawn, at most one crash, timeout or pause, and at most one deadlock's victim.
type variant struct {
	seed uint64
	// mark replaces the plain mark for the step that its worker takes after index others.
	mark  schedule.Mark
	index int
	// shared means that the pause point may be stronger than the lock that it stands for.
	shared bool
	// leads means that the statement may have further points.
	leads  bool
	victim victim
}

func (v variant) plain() bool { return v.mark.Worker == 0 && v.victim.worker == 0 }

// What a plan costs, in the order of the search.
const (
	crashCost = 1
	pauseCost = 3
)

// indexCost keeps the plans that need other indexes together, since each switch to or from them takes a new database.
func indexCost(v variant) int {
	if v.mark.Point.Kind.InIndex() {
		return 100
	}
	return 0
}

// plan is a variant whose schedules are searched in full, as a tree of their own.
type plan struct {
	offer
	cost  int
	twins [schedule.MaxWorkers + 1]schedule.Set // each worker's, itself included
	met   bool                                  // some run got as far as its crash, timeout or pause
	// blind says why its runs do not cover its statement, if they do not.
	blind words.BlindSpot

	between  bool // it was added by bisect
	reaches  map[reach]bool
	intruded bool
}

// plans finds the variants that are worth trying, from what the plain runs did.
type plans struct {
	options  Options
	crash    bool
	profiles []worker.Profile
	known    map[variant]bool
	all      []*plan
	later    []offer // to be added when nothing else is left
	unseeded bool    // the workers draw values that differ in every run

	died       map[death]bool
	candidates []candidate
	overlaps   map[uint64]*overlap // by a statement's shape
	blindSpots []blindSpot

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
	return &plans{
		options: options, crash: crash, profiles: profiles,
		known: map[variant]bool{}, probed: map[probe]bool{}, died: map[death]bool{}, overlaps: map[uint64]*overlap{},
	}
}

func (p *plans) start(ahead *frontier) {
	p.add(offer{variant: variant{seed: p.options.Seed}}, 0, ahead)
	if p.random() {
		// Under seed 0 all workers draw alike, so they are sure to meet.
		for seed := uint64(0); len(p.known) < seeds; seed++ {
			p.add(offer{variant: variant{seed: seed}}, 0, ahead)
		}
	}
}

func (p *plans) random() bool {
	return len(p.options.After) == 0 && (p.unseeded || slices.ContainsFunc(p.profiles, func(profile worker.Profile) bool { return profile.Random }))
}

// add returns the new plan, or nil if there is one for that variant already.
func (p *plans) add(o offer, cost int, ahead *frontier) *plan {
	if o.mark.Worker != 0 && o.mark.Worker <= len(p.profiles) && o.victim.worker == 0 { // a program's further threads have no twins
		o.mark.Worker = p.profiles[o.mark.Worker-1].Twin
	}
	// The Fine points include the Nth.
	fine := o.variant
	fine.mark.Point.Kind = pause.Fine
	if p.known[o.variant] || o.leads && o.mark.Point == (pause.Point{Kind: pause.Nth, A: 1}) && p.known[fine] {
		return nil
	}
	p.known[o.variant] = true
	added := &plan{offer: o, cost: cost, reaches: map[reach]bool{}}
	// The workers that the variant singles out are like no other.
	single := schedule.Only(o.mark.Worker) | schedule.Only(o.victim.worker)
	for a, one := range p.profiles {
		for b, other := range p.profiles {
			if a == b || one.Twin == other.Twin && !single.Has(a+1) && !single.Has(b+1) {
				added.twins[a+1] |= schedule.Only(b + 1)
			}
		}
	}
	p.all = append(p.all, added)
	ahead.push(branch{plan: added}, cost)
	return added
}

// allows reports whether a plan can be run. A pause at a real lock cannot where
// others would notice that racedemo holds it, so counted points take its place.
func (p *plans) allows(candidate *plan, ahead *frontier) bool {
	kind := candidate.mark.Point.Kind
	if kind == 0 || kind.Counted() || !p.readsLocks && (!candidate.shared || !p.givesUp) {
		return true
	}
	if !candidate.statement.FineCoversLocks() {
		candidate.blind = words.NoPause
	}
	instead := offer{variant: variant{seed: candidate.seed, index: candidate.index, leads: true}, statement: candidate.statement}
	instead.mark = schedule.Mark{Worker: candidate.mark.Worker, Point: pause.Point{Kind: pause.Fine, A: 1}}
	p.add(instead, pauseCost, ahead)
	return false
}

// more adds the plans that wait until nothing else is left, because they are slow
// or depend on what all the others found. It reports whether there were any.
func (p *plans) more(ahead *frontier) bool {
	if p.bisect(ahead); ahead.size == 0 {
		for _, o := range p.later {
			p.add(o, pauseCost, ahead)
		}
		p.later = nil
	}
	if ahead.size == 0 {
		p.addVictims(ahead)
	}
	return ahead.size > 0
}

// learn adds the plans that a run has shown to be possible.
func (p *plans) learn(o *outcome, ahead *frontier, coverage *result.Coverage) {
	p.givesUp, p.readsLocks = p.givesUp || o.givesUp, p.readsLocks || o.readsLocks
	if p.random() {
		coverage.Seeds = seeds
	}
	if len(o.probes) > 0 {
		p.probed = maps.Clone(p.probed)
		maps.Copy(p.probed, o.probes)
	}
	for _, offered := range o.variants {
		switch kind := offered.mark.Point.Kind; {
		case kind.InIndex():
			if !slices.ContainsFunc(p.later, func(known offer) bool { return known.variant == offered.variant }) {
				p.later = append(p.later, offered)
			}
		case kind != 0:
			p.add(offered, pauseCost, ahead)
		case p.crash || offered.mark.Timeout:
			p.add(offered, crashCost, ahead)
		}
	}
	current := o.job.plan
	if p.learnDeadlocks(o); current.plain() {
		p.learnOverlaps(o)
	}
	current.blind, current.intruded = cmp.Or(current.blind, o.blind), current.intruded || o.intruded
	if o.reach != nil {
		current.reaches[*o.reach] = true
	}
	if o.met && !current.met && current.victim.worker == 0 {
		p.meet(current, ahead, coverage)
	}
}

// meet counts a plan whose crash, timeout or pause has happened for the first time.
func (p *plans) meet(current *plan, ahead *frontier, coverage *result.Coverage) {
	switch current.met = true; {
	case current.mark.Timeout:
		coverage.Timeouts++
	case current.mark.Point.Kind == 0:
		coverage.Crashes++
	default:
		coverage.Pauses++
	}
	// A statement's points are found one by one: it has a next until it fails to stop.
	if next := current.offer; next.leads && !current.between {
		next.mark.Point.A, next.certain = pause.After(next.mark.Point.A), false
		p.add(next, pauseCost, ahead)
	}
}
