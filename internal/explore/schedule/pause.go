package schedule

import (
	"context"

	"racedemo/internal/explore/pause"
	"racedemo/internal/result"
)

// pauseRequest is a statement that a run could not pause, for lack of points of that kind.
type pauseRequest struct {
	kind pause.Kind
	sql  string
}

func (p *workerState) pausable() pause.Statement {
	return pause.Statement{Statement: p.statement, SQL: p.step.Source}
}

// arm readies the mark's point for p's statement, or takes it off the mark.
func (r *Run) arm(p *workerState, m *Mark) error {
	controller := r.runner.controller
	if !controller.Instrumented(m.Point.Kind, p.pausable()) && !r.LastTry() {
		r.runner.wanted = append(r.runner.wanted, pauseRequest{m.Point.Kind, p.step.Source})
		return ErrRerun
	}
	armed, err := controller.Arm(r.ctx, m.Point, p.pausable(), p.step.PID)
	r.refused = r.refused || m.Point.Kind.Counted() && controller.Refused(p.pausable())
	if m.Hold = true; armed {
		r.armed, r.point = p, m.Point
	} else {
		m.Point = pause.Point{}
	}
	return err
}

// rewriter gives what changes p's statement for this step, or nil.
func (r *Run) rewriter(p *workerState, point pause.Point) func(sql string) string {
	if p.step.Kind != result.Statement {
		return nil
	}
	adjust := r.setTimeouts(p)
	if r.armed != nil && r.point.Kind.Counted() && p.statement.ReadsLocks && point.Kind == 0 {
		return pause.HideLocks
	}
	if point.Kind != pause.Fine && (point.Kind != pause.Nth || !p.statement.LockingQuery) {
		return adjust
	}
	controller, statement := r.runner.controller, p.pausable()
	return func(sql string) string {
		if adjust != nil {
			sql = adjust(sql)
		}
		return controller.Rewrite(point.Kind, statement, sql)
	}
}

// Refused reports whether a statement that was to be paused lacks some of its points.
func (r *Run) Refused() bool { return r.refused }

// Locks lists the locks at which an answered statement could be paused.
func (r *Run) Locks(a Answer) ([]pause.Point, error) {
	return r.runner.controller.Held(r.ctx, a.Statement, a.pid)
}

// IndexKinds lists the kinds of point inside the writing of a row that an answered statement has.
func (r *Run) IndexKinds(a Answer) ([]pause.Kind, error) {
	return r.runner.controller.IndexKinds(r.ctx, a.Statement)
}

// CatalogHolder is the worker for whose uncommitted change to the system catalogs
// this one waits, or 0. No lock kept the two from making their changes at once.
func (r *Run) CatalogHolder(number int) (int, error) {
	p := r.workers[number-1]
	if p.state != Waiting || !p.statement.Unknown {
		return 0, nil
	}
	waits, err := r.runner.controller.WaitsInCatalog(r.ctx, p.step.PID)
	if !waits {
		return 0, err
	}
	return p.blockers.First(), err
}

// Expect says which point the next schedule may pause at. Points inside the
// writing of a row change the indexes, so no other schedule may find them there.
func (r *Runner) Expect(point pause.Point) {
	r.stale = r.stale || r.controller.Reindexed() && !point.Kind.InIndex()
}

// instrument adds the points that runs of this schedule have asked for. That takes
// table locks, so it can only be done between runs.
func (r *Runner) instrument(ctx context.Context) error {
	for _, request := range r.wanted {
		statement := pause.Statement{Statement: r.catalog.Analyse(request.sql), SQL: request.sql}
		if r.controller.Instrumented(request.kind, statement) {
			continue
		}
		err := r.controller.Instrument(ctx, request.kind, statement)
		if err == nil && request.kind.InIndex() {
			err = r.takeSnapshot(ctx)
		} else if err == nil {
			err = r.snapshot.AcceptSchema(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
