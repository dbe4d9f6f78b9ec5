package search

import "racedemo/internal/explore/schedule"

// clock is a vector clock: for each worker, one more than the index of its
// latest move that happens before, or is, a given move.
type clock [schedule.MaxWorkers + 1]int

func (c *clock) join(other clock) {
	for worker := range c {
		c[worker] = max(c[worker], other[worker])
	}
}

// reverseRaces adds a branch for each race that a run's new moves are in. Two
// moves race when they conflict and nothing in between forces their order.
func reverseRaces(path []*node, j *job, ahead *frontier) {
	moves := make([]move, len(path)-1)
	for i := range moves {
		moves[i] = path[i+1].via
	}
	clocks := make([]clock, len(moves))
	for late, m := range moves {
		var racing []int
		for early := late - 1; early >= 0; early-- {
			other := moves[early]
			forced := other.worker == m.worker || other.woke.Has(m.worker)
			if clocks[late][other.worker] > early || !forced && !other.footprint.Conflicts(m.footprint) {
				continue
			}
			clocks[late].join(clocks[early])
			if !forced {
				racing = append(racing, early)
			}
		}
		clocks[late][m.worker] = late + 1
		if late < len(j.prefix) {
			continue // the run that found this prefix has dealt with it
		}
		for _, early := range racing {
			n := path[early]
			starters := starters(moves, clocks, early, late) & n.choices
			if starters != 0 && starters&(n.chosen|workersOf(n.asleep)) == 0 {
				n.fork(j.plan, starters.First(), ahead, j.plan.cost+n.departures+1)
			}
		}
	}
}

// starters returns the workers that could go first, in place of the early move,
// in a schedule in which the late move comes before it.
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
