// Package explain works out what a reader needs to know about a schedule: the
// stale read behind a failure, which steps do not matter, and how a safe strategy
// keeps its workers apart. What it claims, it shows by running more schedules.
package explain

import (
	"context"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/serial"
	"racedemo/internal/result"
)

// Explainer explains the runs of one trial under one seed.
type Explainer struct {
	// Budget is the most schedules to run.
	Budget int

	start func(drive func(*schedule.Run) error) (*schedule.Run, error)
}

// New runs its schedules on the runner, which ends that one's last run. The comparison may be nil.
func New(ctx context.Context, runner *schedule.Runner, comparison *serial.Comparison, seed uint64) *Explainer {
	const enough = 24
	return &Explainer{Budget: enough, start: func(drive func(*schedule.Run) error) (*schedule.Run, error) {
		return comparison.Play(ctx, runner, seed, drive)
	}}
}

// Timeline is a finished run's, with its gap and its incidental steps marked.
func (e *Explainer) Timeline(run *schedule.Run) *result.Timeline {
	return e.explain(newHistory(run))
}

// Again replays a failure in order to explain it. It returns the timeline as it
// is if the failure does not repeat.
func (e *Explainer) Again(failure *result.Timeline) *result.Timeline {
	marks, err := schedule.Parse(failure.Schedule)
	if err != nil {
		return failure
	}
	h := e.play(func(run *schedule.Run) error { return run.Follow(marks) })
	if h == nil || len(h.Violations) == 0 || h.Schedule != failure.Schedule {
		return failure
	}
	return e.explain(h)
}

func (e *Explainer) explain(h *history) *result.Timeline {
	h.Gap = e.gap(h)
	h.markIncidental()
	return h.Timeline
}

// play runs one more schedule. It returns nil if the budget is spent or the run
// fails, since a verdict stands whether or not it can be explained.
func (e *Explainer) play(drive func(*schedule.Run) error) *history {
	if e.Budget--; e.Budget < 0 {
		return nil
	}
	run, err := e.start(func(run *schedule.Run) error {
		if err := drive(run); err != nil {
			return err
		}
		return run.Finish()
	})
	if err != nil {
		e.Budget = 0
		return nil
	}
	return newHistory(run)
}

// follow takes marks in order as far as the run allows. Those of a waiting worker
// are put off until it can move, and those of a finished worker are dropped.
func follow(run *schedule.Run, marks schedule.Schedule) error {
	for marks = slices.Clone(marks); ; {
		i := slices.IndexFunc(marks, func(m schedule.Mark) bool { return run.Fits(schedule.Mark{Worker: m.Worker}) == nil })
		if i < 0 {
			return nil
		}
		mark := marks[i]
		if run.Fits(mark) != nil {
			mark = schedule.Mark{Worker: mark.Worker, Hold: mark.Hold}
		}
		if _, err := run.Take(mark); err != nil {
			return err
		}
		marks = slices.Delete(marks, i, i+1)
	}
}
