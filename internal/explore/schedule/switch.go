package schedule

import (
	"context"
	"errors"
	"slices"

	"racedemo/db/snapshot"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// Assignment lets one runner race many workers, a few at a time and from
// different states. A task is a session, a command or a request, counted from 0.
type Assignment struct {
	// Before lists the tasks that run alone, in turn, to make the starting state.
	Before []int
	// Tasks is what the workers then do.
	Tasks []int
	// Assign gives the testbed's workers their tasks. Done lists those that have led to its state.
	Assign func(ctx context.Context, bed *testbed.Testbed, done, tasks []int) error
}

// assigned is a runner's assignment, and how far the testbed has got with it.
type assigned struct {
	Assignment
	done   []int
	origin *snapshot.Snapshot // the state after the setup, once the testbed has left it
}

// Switch changes the workers and the starting state of the schedules to come. It
// keeps the database and any application.
func (r *Runner) Switch(ctx context.Context, next Assignment) error {
	if err := r.reset(ctx, 0); err != nil {
		return err
	}
	r.last, r.assigned.Assignment = nil, next
	clear(r.settled)
	if done := r.assigned.done; !slices.Equal(done, next.Before[:min(len(done), len(next.Before))]) {
		r.assigned.done, r.snapshot = nil, nil
		if err := r.assigned.origin.RestoreRows(ctx); errors.Is(err, snapshot.ErrSchemaChanged) {
			return r.Rebuild(ctx)
		} else if err != nil {
			return err
		}
	}
	return r.assign(ctx)
}

// assign brings a testbed to the state that its assignment starts from.
func (r *Runner) assign(ctx context.Context) (err error) {
	a := &r.assigned
	if a.Assign == nil {
		return nil
	}
	for _, task := range a.Before[len(a.done):] {
		if a.origin == nil {
			a.origin = r.snapshot
		}
		if err := a.Assign(ctx, r.testbed, a.done, []int{task}); err != nil {
			return err
		}
		if _, err := r.alone(ctx); err != nil {
			return err
		}
		if err := r.testbed.Group.Reset(ctx, 0); errors.Is(err, worker.ErrRestart) {
			return worker.Unsure(words.EarlierRequestHarms)
		} else if err != nil {
			return err
		}
		r.last, r.snapshot, a.done = nil, nil, append(a.done, task)
	}
	if err := a.Assign(ctx, r.testbed, a.done, a.Tasks); err != nil {
		return err
	}
	if err := r.analyze(ctx); err != nil {
		return err
	}
	if r.snapshot != nil {
		return r.snapshot.AcceptSchema(ctx)
	}
	return r.takeSnapshot(ctx)
}

// Alone runs the first worker by itself, from the starting state.
func (r *Runner) Alone(ctx context.Context) (*Run, error) {
	if err := r.reset(ctx, 0); err != nil {
		return nil, err
	}
	return r.alone(ctx)
}

func (r *Runner) alone(ctx context.Context) (*Run, error) {
	defer func(workers int) { r.trial.Workers = workers }(r.trial.Workers)
	r.trial.Workers = 1
	r.last = newRun(ctx, r, 0, tries, &timing{})
	if err := r.last.start(); err != nil {
		return nil, err
	}
	return r.last, r.last.Finish()
}
