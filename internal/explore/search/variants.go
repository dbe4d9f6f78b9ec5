package search

import (
	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
)

// offer is a variant that a run could have had. Whether another worker could
// notice it is known only when the run has ended.
type offer struct {
	variant
	noticed func() bool
	probe   *probe // that found it
}

// findVariants collects the places where a plain run could have had a crash or a pause.
func (w *walker) findVariants(worker int, before schedule.Position, event schedule.Event) error {
	for _, answer := range event.Answers {
		w.givesUp, w.readsLocks = w.givesUp || answer.Statement.GivesUp(), w.readsLocks || answer.Statement.ReadsLocks
	}
	if w.job.probed == nil || w.job.plan.mark.Worker != 0 {
		return nil
	}
	w.findCrash(worker, before)
	for other := 1; other <= w.workers; other++ {
		if position := w.run.Position(other); other == worker && position.State != schedule.Waiting || event.Woke.Has(other) {
			for effect := 1; effect <= position.Effects && position.Taken > 0; effect++ {
				w.offer(schedule.Mark{Worker: other, Effect: effect}, position.Taken-1, always)
			}
		}
	}
	for _, answer := range event.Answers {
		if err := w.findPauses(answer); err != nil {
			return err
		}
	}
	return nil
}

func always() bool { return true }

// findCrash offers a crash before a step. That is the same as one before the
// worker's previous step, unless that step left something behind.
func (w *walker) findCrash(worker int, before schedule.Position) {
	// Dying before a local step is the same as dying after it.
	if before.Taken == 0 && before.Effects == 0 || before.Local {
		return
	}
	previous, offered := w.lastCrash[worker]
	w.lastCrash[worker] = before
	w.offer(schedule.Mark{Worker: worker, Crash: true}, before.Taken, func() bool {
		return !offered || before.Lasting != previous.Lasting ||
			before.Last != previous.Last && w.run.Analyzer().Lasts(before.Last, w.job.observed)
	})
}

func (w *walker) findPauses(answer schedule.Answer) error {
	if w.workers == 1 {
		return nil
	}
	// A statement that waits for a lock is already tried with the holder's commit after its snapshot.
	if answer.Statement.GivesUp() && len(answer.Statement.Read) > 0 {
		w.pause(answer, pause.Start)
	}
	if answer.Statement.LocksRowByRow() { // the points between its rows are all that it has
		for row := int64(1); row < answer.RowCount; row = pause.After(row) {
			w.pause(answer, pause.Point{Kind: pause.Nth, A: row})
		}
		if answer.RowCount > pause.Every { // another may go through the rows from the far end
			w.pause(answer, pause.Point{Kind: pause.Nth, A: answer.RowCount - 1})
		}
		return nil
	}
	if answer.Statement.HasParts(answer.RowCount) {
		w.pause(answer, pause.Point{Kind: pause.Nth, A: 1}).leads = true
	}
	return w.findLockPauses(answer)
}

func (w *walker) findLockPauses(answer schedule.Answer) error {
	key := probe{seed: w.job.plan.seed, worker: answer.Worker, index: answer.Index, shape: answer.Statement.Shape, rows: answer.RowCount}
	for other := 1; other <= w.workers; other++ {
		if w.run.Position(other).State == schedule.Done {
			key.finished++
		}
	}
	if !answer.Statement.TakesSeveralLocks(answer.RowCount) || w.job.probed[key] {
		return nil
	}
	points, err := w.run.Locks(answer)
	// One lock has no order, unless the statement goes on to write a new row.
	if len(points) > 1 || len(answer.Statement.Written) > 0 {
		for _, point := range points {
			offered := w.pause(answer, point)
			offered.shared, offered.probe = answer.Statement.Shares && point.Kind != pause.Table, &key
		}
	}
	return err
}

func (w *walker) pause(answer schedule.Answer, point pause.Point) *offer {
	return w.offer(schedule.Mark{Worker: answer.Worker, Point: point}, answer.Index, func() bool { return w.divisible(answer.Execution) })
}

func (w *walker) divisible(e *footprint.Execution) bool {
	if _, known := w.divisibles[e]; !known {
		w.divisibles[e] = w.run.Analyzer().Divisible(e, w.job.observed)
	}
	return w.divisibles[e]
}

func (w *walker) offer(mark schedule.Mark, index int, noticed func() bool) *offer {
	w.offers = append(w.offers, &offer{variant: variant{seed: w.job.plan.seed, mark: mark, index: index}, noticed: noticed})
	return w.offers[len(w.offers)-1]
}

// keepVariants keeps the offers that another worker could notice. The run must have ended.
func (w *walker) keepVariants() {
	w.probes = map[probe]bool{}
	for _, o := range w.offers {
		if w.job.reduce && !o.noticed() {
			continue
		}
		if w.variants = append(w.variants, o.variant); o.probe != nil {
			w.probes[*o.probe] = true
		}
	}
}
