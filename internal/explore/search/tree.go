package search

import (
	"math/bits"
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/testbed/worker"
)

// move is one worker's next step, with the local steps that lead up to it.
type move struct {
	worker    int
	footprint footprint.Footprint
	// had is the try whose lock its worker held before it, and polled the one that it is, if its worker polls.
	had, polled string
	woke        schedule.Set
	after       []int // earlier moves of other threads that it has waited for
	late        bool  // it had to wait for a connection from a pool
	dropped     schedule.Set

	steps     int // how many it is made of
	step      worker.Step
	statement pause.Statement
	state     schedule.State // of its worker, after it
	// catalogHolder is the worker whose uncommitted change to the system catalogs it waits for, if any.
	catalogHolder int
	execution     *footprint.Execution // nil unless it sent a statement
	holding       footprint.Holding    // before it
}

// state is what a run looks like between moves.
type state struct {
	choices    schedule.Set
	unfinished schedule.Set
	unstarted  schedule.Set
	workers    int
	// signature tells whether a later run has really come back to this state.
	signature uint64
}

// node is a state that some schedule has reached. Nodes point only at their
// parents, so a part of the tree is freed when no branch from it is left to try.
type node struct {
	state
	parent *node
	via    move // from the parent

	departures int // choices on the way here that were not the first tried
	switches   int

	asleep []move       // moves whose every continuation is covered elsewhere
	taken  []move       // moves that have been run from here
	chosen schedule.Set // workers that have been, or will be, run from here
}

// branch is a schedule to try: the way to a node, and then one worker.
type branch struct {
	plan   *plan
	node   *node // nil for the start of the plan
	worker int
}

// path is the nodes from the root to n.
func (n *node) path() []*node {
	var path []*node
	for ; n != nil; n = n.parent {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path
}

// fewestSwitches is a lower bound for any schedule that moves worker here.
func (n *node) fewestSwitches(worker int) int {
	others := bits.OnesCount64(uint64(n.unfinished &^ schedule.Only(schedule.WorkerOf(worker, n.workers))))
	return n.switchesWith(worker) + others
}

func (n *node) switchesWith(worker int) int {
	if n.parent != nil && schedule.WorkerOf(n.via.worker, n.workers) != schedule.WorkerOf(worker, n.workers) {
		return n.switches + 1
	}
	return n.switches
}

func workersOf(moves []move) schedule.Set {
	var set schedule.Set
	for _, m := range moves {
		set |= schedule.Only(m.worker)
	}
	return set
}

// graft adds a run's new states to the tree. It returns the run's whole path,
// in which each node after the first was reached by its via.
func (o *outcome) graft() []*node {
	path := o.job.node.path()
	if len(path) == 0 {
		path = []*node{{state: o.start}}
	}
	for _, v := range o.visits {
		from := path[len(path)-1]
		next := &node{
			state: v.state, parent: from, via: v.via, asleep: v.asleep,
			departures: from.departures, switches: from.switchesWith(v.via.worker),
		}
		if len(from.taken) > 0 {
			next.departures++
		}
		from.taken, from.chosen = append(from.taken, v.via), from.chosen|schedule.Only(v.via.worker)
		path = append(path, next)
	}
	return path
}

// fork adds the branch that moves worker at n, unless it is covered already.
func (n *node) fork(p *plan, worker int, ahead *frontier, cost int) {
	if n.unstarted.Has(worker) {
		// Twins that have not started are interchangeable, so one stands for all.
		worker = (p.twins[worker] & n.unstarted).First()
	}
	if (n.chosen | workersOf(n.asleep)).Has(worker) {
		return
	}
	n.chosen |= schedule.Only(worker)
	ahead.push(branch{p, n, worker}, cost)
}

func (n *node) forkAll(p *plan, workers schedule.Set, ahead *frontier) {
	for ; workers != 0; workers &^= schedule.Only(workers.First()) {
		n.fork(p, workers.First(), ahead, p.cost+n.departures+1)
	}
}

// branchAt adds every other choice at the new nodes of a path that are wanted.
func (o *outcome) branchAt(path []*node, wanted func(i int) bool, ahead *frontier, cost func(*node, int) int) {
	for i := len(o.job.prefix); i < len(path); i++ {
		for worker := 1; worker <= schedule.MaxThreads && wanted(i); worker++ {
			if path[i].choices.Has(worker) {
				path[i].fork(o.job.plan, worker, ahead, cost(path[i], worker))
			}
		}
	}
}
