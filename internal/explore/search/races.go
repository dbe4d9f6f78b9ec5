package search

import (
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/schedule"
)

// clock is a vector clock: for each worker, one more than the index of its
// latest move that happens before, or is, a given move.
type clock [schedule.MaxThreads + 1]int

func (c *clock) join(other clock) {
	for worker := range c {
		c[worker] = max(c[worker], other[worker])
	}
}

// racePair is two moves of a run that conflict, with nothing between them to force their order.
type racePair struct {
	early, late int
	// starters could go in place of the early move, in a schedule in which the late one comes before it.
	starters schedule.Set
}

// findRaces lists the races of a run that has ended.
func findRaces(moves []move, analyzer *footprint.Analyzer, observed footprint.Order) []racePair {
	var races []racePair
	clocks := make([]clock, len(moves))
	for late, m := range moves {
		var racing []int
		var waits clock
		for early := late - 1; early >= 0; early-- {
			other := moves[early]
			forced := other.worker == m.worker || other.woke.Has(m.worker) || slices.Contains(m.after, early)
			switch {
			case clocks[late][other.worker] > early, !forced && !analyzer.Raced(other.footprint, m.footprint, observed):
			case !forced && (analyzer.OnlyWaits(m.execution, other.holding, observed) || m.polled != "" && m.polled == other.had):
				// The race that matters is with the move that took the lock.
				waits.join(clocks[early])
			default:
				if clocks[late].join(clocks[early]); !forced {
					racing = append(racing, early)
				}
			}
		}
		clocks[late][m.worker] = late + 1
		for _, early := range racing {
			races = append(races, racePair{early, late, starters(moves, clocks, early, late)})
		}
		clocks[late].join(waits)
	}
	return races
}

// starters finds the workers that can move first among the moves which do not
// depend on the early one, up to the late one.
func starters(moves []move, clocks []clock, early, late int) schedule.Set {
	var found schedule.Set
	var first clock // for each worker, one more than the index of its first move that stays in front
	for i := early + 1; i <= late; i++ {
		worker := moves[i].worker
		if first[worker] != 0 || i != late && clocks[i][moves[early].worker] > early {
			continue
		}
		free := true
		for other, index := range first {
			free = free && (index == 0 || clocks[i][other] < index)
		}
		if first[worker] = i + 1; free {
			found |= schedule.Only(worker)
		}
	}
	return found
}

// reverse adds a branch for each of a run's races that no other schedule reverses.
func (o *outcome) reverse(path []*node, ahead *frontier, causes causes) {
	for _, r := range o.races {
		n := path[r.early]
		if starters := r.starters & n.choices; starters != 0 && starters&(n.chosen|workersOf(n.asleep)) == 0 {
			n.fork(o.job.plan, starters.First(), ahead, o.job.plan.cost+n.departures+1)
			causes.add(o.moves[r.early].step, o.moves[r.late].step)
		} else if starters == 0 {
			n.forkAll(o.job.plan, o.freeingMoves(n, r), ahead)
		}
	}
	// A crash keeps its worker's other statements from running, so they show up in no race.
	for i, m := range o.moves {
		path[i].forkAll(o.job.plan, m.dropped&path[i].choices, ahead)
	}
}

// freeingMoves returns the moves to try at n if a race's starter cannot go there for lack of a
// connection. Another statement of its own worker will free one; failing that, anyone's may.
func (o *outcome) freeingMoves(n *node, r racePair) schedule.Set {
	moved := schedule.Set(0)
	for _, m := range o.moves[r.early+1 : r.late+1] {
		if !m.late || !(r.starters &^ moved).Has(m.worker) {
			moved |= schedule.Only(m.worker)
			continue
		}
		for thread := schedule.WorkerOf(m.worker, n.workers); thread <= schedule.MaxThreads; thread += n.workers {
			if n.choices.Has(thread) && thread != o.moves[r.early].worker {
				return schedule.Only(thread)
			}
		}
		return n.choices
	}
	return 0
}
