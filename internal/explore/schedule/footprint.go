package schedule

import (
	"context"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/pause"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// analyze readies the database for working out the footprints of the testbed's
// workers. It may add triggers, so it comes before the snapshot.
func (r *Runner) analyze(ctx context.Context) (err error) {
	code := footprint.Code{Program: true, Prefixes: map[string][]string{}}
	for number := 1; number <= r.trial.Workers; number++ {
		profile := r.testbed.Group.Describe(number)
		code.Sources, code.Decides = append(code.Sources, profile.Sources...), append(code.Decides, profile.Decides...)
	}
	for _, session := range r.trial.Strategy.Sessions {
		code.Program = false
		for command := range race.Walk(session.Body) {
			if statement, ok := command.(*race.Statement); ok {
				prefixes := code.Prefixes[statement.SQL]
				if statement.Gset || statement.Until != nil {
					prefixes = append(prefixes, statement.Prefix)
				}
				code.Prefixes[statement.SQL] = prefixes
			}
		}
	}
	for _, never := range r.trial.Strategy.Nevers {
		sql, err := r.testbed.Inline(never.Query)
		if err != nil {
			return err
		}
		code.Rules = append(code.Rules, sql)
	}
	r.analyzer, err = footprint.NewAnalyzer(ctx, r.testbed.Conn, r.catalog, code)
	return err
}

// Analyzer compares the footprints of the run's steps, until the next run starts.
func (r *Run) Analyzer() *footprint.Analyzer { return r.runner.analyzer }

// track works out what the step that p is about to take can touch.
func (r *Run) track(p *workerState, crash bool) {
	p.sent = footprint.Footprint{}
	if crash || p.step.Kind != result.Statement {
		return
	}
	p.execution, p.sent = p.tracker.Send(p.statement, p.step)
	r.traces[p.entry].execution, r.unknown = p.execution, r.unknown || p.statement.Unknown
	if p.statement.Unknown && p.step.InTransaction && sqltext.Classify(sqltext.Tokens(p.step.SQL)) == sqltext.TwoPhase {
		r.preparers |= Only(p.number)
	}
	for _, relation := range p.statement.Written {
		r.written[relation.OID] = true
	}
}

// mayWait guesses whether p's step will meet a lock. A wrong guess costs only time.
func (r *Run) mayWait(p *workerState) bool {
	if p.step.Kind != result.Statement || p.statement.Releases && !p.statement.Holds {
		return false
	}
	for _, other := range r.workers {
		if other != p && other.state != Done && r.Analyzer().MayWait(p.execution, other.tracker) {
			return true
		}
	}
	return r.armed != nil
}

// account adds a finished step to the event.
func (r *Run) account(p *workerState, t turn, crashed bool, event *Event) {
	failed := t.answer == nil || t.answer.SQLState != ""
	ended := !t.inTransaction
	if !p.sent.Empty() {
		p.tracker.Finish(p.execution, t.answer)
	}
	if !failed && p.step.Kind == result.Statement {
		event.Answers = append(event.Answers, Answer{p.number, p.taken - 1, p.pausable(), t.answer.RowCount, p.execution, p.step.PID})
		if p.execution.Wrote() {
			p.wrote = append(p.wrote, p.statement.Written...)
		}
	}
	touched, released, commits := p.sent, false, false
	if failed || ended || p.statement.Releases {
		touched, released = touched.Union(p.tracker.Release()), p.tracker.Holds()
		// A procedure, or several statements sent as one, may commit and then fail.
		if commits = p.statement.Releases && p.statement.Holds || !failed && t.answer.Tag != "ROLLBACK"; commits {
			touched = touched.Union(p.tracker.Publish())
			r.traces[p.entry].committed, p.attempt.changed = p.wrote, p.attempt.changed || len(p.wrote) > 0
		}
		if t.answer != nil && (t.answer.Tag != "ROLLBACK" || failed) {
			touched = touched.Union(p.tracker.Deferred())
		}
	}
	if crashed {
		touched = touched.Union(p.tracker.Disconnect())
		event.progress = event.progress.Union(touched)
	}
	if p.lasting += len(t.effects); commits && released {
		p.lasting++
	}
	if ended {
		p.endTransaction(commits)
	} else if failed || p.statement.Releases && p.step.Kind == result.Statement {
		p.tracker.Undo()
	}
	event.Footprint = event.Footprint.Union(touched)
	p.attempt.add(p, t, touched, released, event)
}

// Answer is a statement that has succeeded.
type Answer struct {
	Worker    int
	Index     int // how many steps its worker had taken before it
	Statement pause.Statement
	RowCount  int64
	Execution *footprint.Execution

	pid uint32
}
