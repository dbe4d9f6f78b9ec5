package engine

import (
	"context"

	"racedemo/db"
	"racedemo/internal/explore/serial"
	"racedemo/internal/load"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
)

// Differ says how the first trial of another job departs from this job's when the
// workers run one after another. It is "" if it does not.
func (j *Job) Differ(ctx context.Context, server *db.Server, changed *Job) (difference string, err error) {
	ctx, cancel := j.limit(ctx)
	defer cancel()
	_, err = j.withProgram(ctx, j.Trials(server)[0], func(ctx context.Context, original testbed.Trial) error {
		_, err := changed.withProgram(ctx, changed.Trials(server)[0], func(ctx context.Context, variant testbed.Trial) (err error) {
			difference, err = serial.Differ(ctx, original, variant)
			return err
		})
		return err
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return difference, err
}

// Load is the load of a bench on the job's first trial, without the search for its verdict.
func (j *Job) Load(ctx context.Context, server *db.Server) (found result.Result, err error) {
	ctx, cancel := j.limit(ctx)
	defer cancel()
	_, err = j.withProgram(ctx, j.Trials(server)[0], func(ctx context.Context, trial testbed.Trial) (err error) {
		found, err = load.Run(ctx, trial, load.Options{Seed: j.Seed, Duration: j.Duration})
		return err
	})
	return found, err
}
