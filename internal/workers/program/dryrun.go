package program

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"racedemo/db/snapshot"
	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

// In a dry run one worker runs alone, and the starting state is put back. A failure
// there is not a race, and a program that does not come to the proxy must not be run again.

func (g *group) dryRunsNeeded() int {
	if g.Scan {
		return g.tasks()
	}
	if g.Stepped {
		return g.testbed.Workers
	}
	return min(g.testbed.Workers, len(g.Commands))
}

// eachDryRun calls run for each worker that has had no dry run on an earlier testbed.
func (g *group) eachDryRun(run func(number int) error) error {
	for g.dryRuns < g.dryRunsNeeded() {
		g.dryRuns++
		number := g.dryRuns
		if g.Scan {
			g.assigned, number = []int{g.dryRuns - 1}, 1
		}
		g.Progress("running " + g.shown(number) + " alone")
		if err := run(number); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) newDryRun(number int) *workerRun {
	w := g.newWorker(number, &dryRunPacer{})
	w.dryRun, w.patience = true, g.Patience
	return w
}

func (g *group) timeDryRun(ctx context.Context, w *workerRun) (*result.Violation, error) {
	began := time.Now()
	violation, err := g.host.run(ctx, w)
	if errors.Is(err, errWaitsAlone) {
		w.process.err, w.process.status = nil, 0
		return nil, nil
	}
	if err == nil {
		g.longest = max(g.longest, w.process.endedAt.Sub(began))
	}
	return violation, err
}

// vetDryRun says what was wrong with a dry run, if anything, and otherwise keeps its SQL.
func (g *group) vetDryRun(w *workerRun, violation *result.Violation, connected bool) error {
	problem := g.problem(w, violation, connected)
	if g.Scan {
		return g.keepDryRun(w, problem, connected)
	}
	return problem
}

func (g *group) problem(w *workerRun, violation *result.Violation, connected bool) error {
	const notNull = "23502"
	output := w.process.report()
	switch {
	case violation != nil && connected:
		return fmt.Errorf("%s, when run alone as worker %d%s", violation.Text, w.number, quoted(violation.Output))
	case violation != nil:
		return neverConnected(violation.Text+"; it", violation.Output)
	case !connected:
		return neverConnected(g.host.subject(w), output)
	case len(w.sources) == 0:
		return worker.Unsure(g.host.subject(w) + " connected, but sent no statement that reads or writes a table")
	case worker.IsMistake(w.ignored().SQLState), w.ignored().SQLState == notNull: // neither is a refusal
		return fmt.Errorf("%s exited with %d when run alone as worker %d, but its last statement failed: %s%s",
			g.shown(w.number), w.process.status, w.number, w.ignored().Error, quoted(output))
	}
	g.profiles[g.turn(w.number)] = worker.Profile{Sources: w.sources, Effects: w.effects}
	if g.accepted = g.accepted || w.process.status == 0; !g.accepted && !g.Scan && g.dryRuns == g.dryRunsNeeded() {
		// Otherwise --ok-exit would make a program that always crashes safe.
		return fmt.Errorf("%s exits with %d even when run alone, and no worker exits with 0, so there is nothing to race\n"+
			"--ok-exit is for a refusal that another worker causes%s", g.shown(w.number), w.process.status, quoted(output))
	}
	return nil
}

// restore puts the starting state back after a dry run.
func (g *group) restore(ctx context.Context, saved *snapshot.Snapshot) error {
	err := g.testbed.Undo(ctx)
	if err == nil {
		err = saved.RestoreAll(ctx)
	}
	if errors.Is(err, snapshot.ErrSchemaChanged) || errors.Is(err, worker.ErrRestart) {
		g.irreversible, err = true, ErrRestartTrial
	}
	return err
}

// dryRunPacer lets every step go at once.
type dryRunPacer struct{ listens bool }

func (p *dryRunPacer) Await(step worker.Step) (worker.Order, error) {
	p.listens = step.Channel != ""
	return worker.Order{}, nil
}

func (p *dryRunPacer) Retry(string) error {
	if p.listens {
		return errWaitsAlone
	}
	return nil
}

func (*dryRunPacer) Report(worker.Answer)            {}
func (*dryRunPacer) Note(result.NoteKind, string)    {}
func (*dryRunPacer) Effect(string) error             { return nil }
func (*dryRunPacer) Sleep(time.Duration) error       { return nil }
func (*dryRunPacer) MaxThreads() int                 { return math.MaxInt }
func (*dryRunPacer) Start(int) worker.Pacer          { return &dryRunPacer{} }
func (*dryRunPacer) StartLate(int, int) worker.Pacer { return &dryRunPacer{} }
func (*dryRunPacer) Follows(int, ...int)             {}
func (*dryRunPacer) Stop(int, bool)                  {}
func (*dryRunPacer) End(int)                         {}
