package search

import (
	"cmp"
	"maps"
	"slices"

	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
)

// A long statement is first paused at only some of its points. The others differ
// from those only if another worker can tell them apart. A statement's locks only
// grow, so a worker that gets equally far against two of its points gets as far
// against all between, and any deadlock there also shows at the earlier of the two.
// Where the others get to different places, the points between are bisected.

// reach is how far the other workers got while a statement was paused.
type reach struct {
	taken  [schedule.MaxThreads + 1]int
	states [schedule.MaxThreads + 1]schedule.State
}

// noteReach is called as a paused statement is about to resume.
func (w *walker) noteReach() {
	w.reach = &reach{}
	for worker := 1; worker <= w.run.Threads(); worker++ {
		position := w.run.Position(worker)
		w.reach.taken[worker], w.reach.states[worker] = position.Taken, position.State
	}
}

// findIntrusion works out whether, during the pause, another worker finished a
// step that conflicts with the statement. The run must have ended.
func (w *walker) findIntrusion() {
	if paused := slices.IndexFunc(w.moves, func(m move) bool { return m.state == schedule.Paused }); paused >= 0 {
		for _, m := range w.moves[paused+1:] {
			if m.worker == w.moves[paused].worker {
				return
			}
			w.intruded = w.intruded || m.state != schedule.Waiting && w.run.Analyzer().Raced(w.moves[paused].footprint, m.footprint, w.job.observed)
		}
	}
}

// bisect adds the points that lie between two tried ones and could differ from both.
func (p *plans) bisect(ahead *frontier) {
	series := map[variant][]*plan{}
	var order []variant
	for _, tried := range p.all {
		if key := tried.variant; key.mark.Point.Kind.Counted() && key.mark.Point != pause.Start && key.victim.worker == 0 {
			if key.mark.Point.A = 0; series[key] == nil {
				order = append(order, key)
			}
			series[key] = append(series[key], tried)
		}
	}
	for _, key := range order {
		tried := slices.SortedFunc(slices.Values(series[key]), func(a, b *plan) int { return cmp.Compare(a.mark.Point.A, b.mark.Point.A) })
		for i := 1; i < len(tried); i++ {
			if low, high := tried[i-1], tried[i]; low.met && !p.alike(low, high) {
				middle := low.offer
				middle.mark.Point.A, middle.certain = (low.mark.Point.A+high.mark.Point.A)/2, false
				if added := p.add(middle, pauseCost, ahead); added != nil {
					added.between = true
				}
			}
		}
	}
}

// alike reports whether the points between two are covered by them. More than the
// locks count if the statement reads afresh as it goes, or anyone gives up on a lock.
func (p *plans) alike(low, high *plan) bool {
	locksAlone := !p.givesUp && !p.readsLocks && low.statement.OneSnapshot()
	return maps.Equal(low.reaches, high.reaches) && (locksAlone || !low.intruded && !high.intruded)
}
