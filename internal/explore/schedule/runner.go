package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"racedemo/db"
	"racedemo/db/snapshot"
	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// copyCost is about what it takes to copy a database, connect to it and drop it.
const copyCost = 200 * time.Millisecond

// tries is how often a schedule is run before PostgreSQL's own choices are accepted.
const tries = 30

// ErrRerun, from a driver, asks for the schedule to be run again from the start.
var ErrRerun = errors.New("run the schedule again")

// Runner runs one schedule after another on one scratch database.
type Runner struct {
	trial      testbed.Trial
	testbed    *testbed.Testbed
	catalog    *footprint.Catalog
	controller *pause.Controller
	snapshot   *snapshot.Snapshot
	analyzer   *footprint.Analyzer

	assigned assigned

	last *Run
	// deadlocks means that some run has had one.
	deadlocks bool
	// settled holds the starts of schedules that went the wrong way at every try, and so not by chance.
	settled map[string]bool
	// polled holds the tries for a lock that a program has been seen to repeat.
	polled map[string]bool
	// wanted holds what the tries of one schedule could not pause, for lack of points.
	wanted          []pauseRequest
	deadlockTimeout time.Duration // of a new testbed
	slowed          time.Duration // what overrides that for one schedule, or 0
	stale           bool          // the next run needs a new testbed
}

// Open prepares a database for the trial.
func Open(ctx context.Context, trial testbed.Trial) (*Runner, error) {
	trial.Template = nil // each runner has its own
	r := &Runner{trial: trial, settled: map[string]bool{}, polled: map[string]bool{}, deadlockTimeout: quickDeadlocks}
	if err := r.build(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runner) build(ctx context.Context) (err error) {
	if r.testbed, err = testbed.Open(ctx, r.trial, r.deadlockTimeout); err != nil {
		return err
	}
	if slots := r.testbed.Group.Slots(); slots < r.trial.Workers {
		return fmt.Errorf("%w: %d workers need %d at once", db.ErrNoConnections, r.trial.Workers, r.trial.Workers+1)
	}
	conn := r.testbed.Conn
	if r.trial.Server.Superuser() {
		// The snapshot needs this, and to set it for each restore would discard every cached plan.
		if err := r.testbed.Exec(ctx, "SET session_replication_role = replica"); err != nil {
			return err
		}
	}
	if r.catalog, err = footprint.Load(ctx, conn, r.trial.Isolation.SQL()); err != nil {
		return err
	}
	r.controller = pause.NewController(conn, r.catalog)
	if err := r.analyze(ctx); err != nil {
		return err
	}
	if err := r.takeSnapshot(ctx); err != nil {
		return err
	}
	r.assigned.done, r.assigned.origin = nil, nil
	return r.assign(ctx)
}

func (r *Runner) takeSnapshot(ctx context.Context) (err error) {
	if r.snapshot, err = r.testbed.Snapshot(ctx); err != nil {
		return err
	}
	return r.snapshot.Settle(ctx)
}

// Describe adds to what the group knows of a worker what the schema tells.
func (r *Runner) Describe(number int) worker.Profile {
	profile := r.testbed.Group.Describe(number)
	if profile.Seeded && slices.ContainsFunc(profile.Sources, func(sql string) bool { return r.catalog.Analyse(sql).Random }) {
		profile.Random, profile.Twin = true, number
	}
	return profile
}

// Rebuild replaces the database with a new one, set up from the start.
func (r *Runner) Rebuild(ctx context.Context) error {
	if r.trial.Template == nil && r.testbed != nil && r.testbed.SetupTook > copyCost {
		r.trial.Template = &testbed.Template{}
	}
	r.closeTestbed()
	r.stale = false
	return r.build(ctx)
}

// Testbed is where the schedules run. A schedule that changes the schema replaces it.
func (r *Runner) Testbed() *testbed.Testbed { return r.testbed }

// Close ends the last run and gives the database back.
func (r *Runner) Close() {
	r.closeTestbed()
	r.trial.Template.Close()
}

func (r *Runner) closeTestbed() {
	if r.last != nil {
		r.last.cancelWorkers()
	}
	if r.testbed != nil {
		r.testbed.Close()
	}
	r.last, r.testbed = nil, nil
}

// Play starts the workers on the starting state and lets drive step them. The
// run stays as drive left it until the next Play or Close.
//
// PostgreSQL decides by timing which of several waiters wakes first, and which
// worker a deadlock kills. So that one schedule has one result, the earliest
// waiter must win and the worker that closes a cycle must lose, unless its mark
// names another; whenever it goes otherwise, Play starts again. Drive must
// therefore be ready to be called again.
func (r *Runner) Play(ctx context.Context, seed uint64, drive func(*Run) error) (*Run, error) {
	timing := &timing{afterLook: map[int]bool{}, beforeLook: map[int]bool{}, inCycle: map[int]Set{}}
	r.wanted, r.slowed = nil, 0
	for try := 1; ; try++ {
		if err := r.reset(ctx, seed); err != nil {
			return nil, err
		}
		r.last = newRun(ctx, r, seed, try, timing)
		err := r.last.start()
		if err == nil {
			err = drive(r.last)
		}
		if err == nil && r.snapshot.Approximates() && r.last.serializable() {
			// The level came from a program or a variable, so the snapshot was not made for it.
			r.trial.Serializable = true
			err = cmp.Or(r.Rebuild(ctx), ErrRerun)
		}
		if !errors.Is(err, ErrRerun) {
			return r.last, r.last.explain(err)
		}
	}
}

// serializable reports whether any step has named that level.
func (r *Run) serializable() bool {
	return slices.ContainsFunc(r.steps, func(step result.Step) bool { return sqltext.LevelIn(step.SQL) == sqltext.Serializable })
}

// Replay runs a schedule and then lets the remaining workers finish in order.
func (r *Runner) Replay(ctx context.Context, seed uint64, s Schedule) (*Run, error) {
	return r.Play(ctx, seed, func(run *Run) error {
		if err := run.Follow(s); err != nil {
			return err
		}
		return run.Finish()
	})
}

func (r *Runner) reset(ctx context.Context, seed uint64) error {
	if r.last != nil {
		if err := r.last.stop(ctx); err != nil {
			return err
		}
	}
	if r.stale {
		if err := r.Rebuild(ctx); err != nil {
			return err
		}
	}
	r.testbed.DeadlockTimeout = r.slowed
	// This comes first because it drops the workers' temporary tables and their locks.
	err := r.testbed.Group.Reset(ctx, seed)
	if err == nil && r.last != nil {
		err = r.testbed.Undo(ctx)
	}
	if err == nil {
		err = r.restore(ctx)
	}
	if errors.Is(err, snapshot.ErrSchemaChanged) || errors.Is(err, worker.ErrRestart) {
		if err = r.Rebuild(ctx); err == nil {
			r.testbed.DeadlockTimeout = r.slowed
			err = r.testbed.Group.Reset(ctx, seed)
		}
	}
	if err != nil {
		return err
	}
	return r.instrument(ctx)
}

func (r *Runner) restore(ctx context.Context) error {
	switch {
	case r.last == nil:
		return nil
	case r.last.unknown:
		return r.snapshot.RestoreAll(ctx)
	}
	return r.snapshot.Restore(ctx, slices.Sorted(maps.Keys(r.last.written)))
}
