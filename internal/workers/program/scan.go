package program

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"racedemo/internal/testbed/worker"
)

// In a scan one group races many pairs of the spec's commands or requests, which
// are here called tasks. Each task has one dry run, and its failure ends nothing.

// DryRun is what a task did alone.
type DryRun struct {
	// Problem says why it cannot be raced, if it cannot.
	Problem string
	SentSQL bool
	Status  worker.Status
}

// DryRuns has one element for each task of a scan, once there is a group.
func (p *Program) DryRuns() []DryRun { return p.scanned }

// Assign has the workers take these tasks, counted from 0, in turn. What an
// earlier pair did no longer counts against a verdict. No worker is at work.
func (p *Program) Assign(tasks ...int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.commonDoubt == nil {
		p.commonDoubt = new(p.doubt)
	}
	p.assigned, p.doubt = tasks, *p.commonDoubt
	p.excused.Store(nil)
	p.determinism.forget()
}

// keepDryRun is vetDryRun for a scan. Only a program that never comes to the proxy is an error.
func (g *group) keepDryRun(w *workerRun, problem error, connected bool) error {
	g.determinism.forget() // the next task has the same worker's number
	if g.turn(w.number) < len(g.scanned) {
		return nil // a restarted application is being warmed up
	}
	run := DryRun{SentSQL: len(w.sources) > 0, Status: w.status()}
	if problem != nil && (run.SentSQL || !w.succeeded()) {
		run.Problem = problem.Error()
	}
	if !run.SentSQL && !w.succeeded() {
		run.Problem = fmt.Sprintf("%s failed with %s, and sent no SQL%s", g.shown(w.number), w.process.err, quoted(w.process.report()))
	}
	if g.scanned = append(g.scanned, run); g.Serve == "" && !connected {
		return problem
	}
	if len(g.scanned) == g.tasks() && !slices.ContainsFunc(g.scanned, func(r DryRun) bool { return r.SentSQL }) && g.traffic.clientCount() == 0 {
		return problem
	}
	return nil
}

// undoRequests puts back the state before the first recorded request. Each has
// its dry run on what those before it have left.
func (app *application) undoRequests(ctx context.Context) error {
	if app.origin == nil {
		return nil
	}
	app.saved, app.origin = app.origin, nil
	return app.undo(ctx)
}

// Unsettled reports whether the program has done something that no reset undoes.
func (p *Program) Unsettled() bool { return p.failed() != nil }

// Settle forgets that, for a new testbed.
func (p *Program) Settle() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if _, unsure := errors.AsType[worker.Unsure](p.failure); unsure {
		p.failure = nil
	}
}
