package search

import (
	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
)

// findVariants collects the places where a plain run could have had a crash or a pause.
func (w *walker) findVariants(worker int, before schedule.Position, event schedule.Event) error {
	for _, answer := range event.Answers {
		w.givesUp, w.readsLocks = w.givesUp || answer.Statement.GivesUp(), w.readsLocks || answer.Statement.ReadsLocks
	}
	if w.job.probed == nil || w.job.plan.mark.Worker != 0 {
		return nil
	}
	// Dying before a local step is the same as dying after it.
	if (before.Taken > 0 || before.Effects > 0) && !before.Local {
		w.variant(schedule.Mark{Worker: worker, Crash: true}, before.Taken)
	}
	for other := 1; other <= w.workers; other++ {
		if position := w.run.Position(other); other == worker && position.State != schedule.Waiting || event.Woke.Has(other) {
			for effect := 1; effect <= position.Effects && position.Taken > 0; effect++ {
				w.variant(schedule.Mark{Worker: other, Effect: effect}, position.Taken-1)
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
	if w.probes == nil {
		w.probes = map[probe]bool{}
	}
	w.probes[key] = true
	// One lock has no order, unless the statement goes on to write a new row.
	if len(points) > 1 || len(answer.Statement.Written) > 0 {
		for _, g := range points {
			w.pause(answer, g).shared = answer.Statement.Shares && g.Kind != pause.Table
		}
	}
	return err
}

func (w *walker) pause(answer schedule.Answer, g pause.Point) *variant {
	return w.variant(schedule.Mark{Worker: answer.Worker, Point: g}, answer.Index)
}

func (w *walker) variant(mark schedule.Mark, index int) *variant {
	w.variants = append(w.variants, variant{seed: w.job.plan.seed, mark: mark, index: index})
	return &w.variants[len(w.variants)-1]
}
