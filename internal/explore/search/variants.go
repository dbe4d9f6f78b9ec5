package search

import (
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/syntax/sqltext"
)

// maxLockPoints is the most locks of one statement that each get a pause of their
// own. One that takes more is paused at counted points, which can be bisected.
const maxLockPoints = 48

// offer is a variant that a run could have had. Whether another worker could
// notice it is known only when the run has ended.
type offer struct {
	variant
	noticed func() bool
	probe   *probe // that found it

	statement pause.Statement // to be paused
	// certain means that the statement is known to have the point, so failing to stop there leaves it unsearched.
	certain bool
}

// findVariants collects the places where a plain run could have had a crash, a timeout or a pause.
func (w *walker) findVariants(worker int, before schedule.Position, event schedule.Event) error {
	for _, answer := range event.Answers {
		w.givesUp, w.readsLocks = w.givesUp || answer.Statement.GivesUp(), w.readsLocks || answer.Statement.ReadsLocks
	}
	if w.job.probed == nil || !w.job.plan.plain() {
		return nil
	}
	w.findCrash(worker, before)
	for other := 1; other <= w.run.Threads(); other++ {
		if position := w.run.Position(other); other == worker && position.State != schedule.Waiting || event.Woke.Has(other) {
			for effect := 1; effect <= position.Effects && position.Taken > 0; effect++ {
				w.offer(schedule.Mark{Worker: other, Effect: effect}, position.Taken-1, always)
			}
		}
	}
	// To time out later is the same as to have sent the statement later.
	if after := w.run.Position(worker); after.State == schedule.Waiting && after.Timed {
		w.offer(schedule.Mark{Worker: worker, Timeout: true}, before.Taken, always)
	}
	if w.workers == 1 {
		return nil
	}
	w.answers = append(w.answers, event.Answers...)
	for _, answer := range event.Answers {
		if err := w.findLockPauses(answer); err != nil {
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

// findLockPauses offers a pause at each lock of a statement, while it still holds them.
func (w *walker) findLockPauses(answer schedule.Answer) error {
	s := answer.Statement
	if s.LocksRowByRow() || !s.TakesSeveralLocks(answer.RowCount) {
		return nil
	}
	key := probe{seed: w.job.plan.seed, worker: answer.Worker, index: answer.Index, shape: s.Shape, rows: answer.RowCount}
	for other := 1; other <= w.workers; other++ {
		if w.run.Position(other).State == schedule.Done {
			key.finished++
		}
	}
	if w.job.probed[key] {
		return nil
	}
	points, err := w.run.Locks(answer)
	// One lock has no order, unless the statement goes on to write a new row.
	if len(points) < 2 && len(s.Written) == 0 {
		return err
	}
	if len(points) > maxLockPoints && (s.FineCoversLocks() || answer.RowCount >= int64(len(points))) {
		points = slices.DeleteFunc(points, func(point pause.Point) bool { return point.Kind != pause.Table })
		w.series(answer, pause.Fine).probe = &key
	}
	for _, point := range points {
		offered := w.pause(answer, point)
		offered.shared, offered.probe = s.Shares && point.Kind != pause.Table, &key
	}
	return err
}

// findCountedPauses offers the points that a statement counts as it passes them. The run must have ended.
func (w *walker) findCountedPauses(answer schedule.Answer) error {
	s := answer.Statement
	if s.Local || w.job.reduce && !w.divisible(answer.Execution) && !w.run.Analyzer().Shared(answer.Execution, w.job.observed) {
		return nil
	}
	// A statement that waits for a lock is already tried with the holder's commit after its snapshot.
	if s.GivesUp() && len(s.Read) > 0 {
		w.pause(answer, pause.Start)
	}
	severalRows := answer.RowCount > 1 && (s.LockingQuery || sqltext.Classify(sqltext.Tokens(s.SQL)) == sqltext.Write)
	switch {
	case s.NeedsFine():
		w.series(answer, pause.Fine).certain = severalRows
	case s.LocksRowByRow(): // the points between its rows are all that it has
		for row := int64(1); row < answer.RowCount; row = pause.After(row) {
			w.pause(answer, pause.Point{Kind: pause.Nth, A: row}).certain = true
		}
		if answer.RowCount > pause.Every {
			w.pause(answer, pause.Point{Kind: pause.Nth, A: answer.RowCount - 1})
		}
	case s.HasParts(answer.RowCount):
		w.series(answer, pause.Nth).certain = severalRows
	}
	if !answer.Execution.Wrote() {
		return nil
	}
	kinds, err := w.run.IndexKinds(answer)
	for _, kind := range kinds {
		w.series(answer, kind).noticed = always
	}
	return err
}

// series offers a statement's first point of a kind. The rest are found one by one.
func (w *walker) series(answer schedule.Answer, kind pause.Kind) *offer {
	offered := w.pause(answer, pause.Point{Kind: kind, A: 1})
	offered.leads = true
	return offered
}

func (w *walker) pause(answer schedule.Answer, point pause.Point) *offer {
	offered := w.offer(schedule.Mark{Worker: answer.Worker, Point: point}, answer.Index, func() bool { return w.divisible(answer.Execution) })
	offered.statement = answer.Statement
	return offered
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
func (w *walker) keepVariants() error {
	for _, answer := range w.answers {
		if err := w.findCountedPauses(answer); err != nil {
			return err
		}
	}
	w.probes = map[probe]bool{}
	for _, o := range w.offers {
		if w.job.reduce && !o.noticed() {
			continue
		}
		o.noticed = nil // which would keep the run alive
		if w.variants = append(w.variants, *o); o.probe != nil {
			w.probes[*o.probe] = true
		}
	}
	return nil
}
