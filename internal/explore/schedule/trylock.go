package schedule

import (
	"cmp"
	"regexp"

	"racedemo/internal/result"
)

// A program that polls for an advisory lock sleeps after each failed try, for seconds
// and in real time. Once it is known to poll, such a try is as good as a wait for the
// lock, and the search needs no schedules that differ only in that.

var loneTry = regexp.MustCompile(`(?i)^select pg_try_advisory_lock\([-$\d, ']+\)( as \w+)?;?$`)

// followTries notes a lock that p's step took by trying, and a try that p only repeats.
func (r *Run) followTries(p *workerState, t turn) {
	switch {
	case len(r.runner.trial.Strategy.Sessions) > 0 || p.step.Kind != result.Statement:
	case t.answer == nil || len(t.answer.Rows) != 1 || p.step.InTransaction || !loneTry.MatchString(p.step.Source):
		if p.statement.Advisory || p.statement.Unknown && !p.statement.Confined() {
			p.try = LockTry{}
		}
	case t.answer.Rows[0][0].Text == "true":
		p.try = LockTry{source: p.step.Source, SQL: cmp.Or(t.answer.SQL, p.step.SQL), Polls: r.runner.polled[p.step.Source]}
	case t.retries > 0 && t.next != nil && t.next.Source == p.step.Source:
		r.runner.polled[p.step.Source] = true
	}
}

// LockTry is a statement that has taken an advisory lock without waiting. The worker still has the lock.
type LockTry struct {
	SQL string // with its key
	// Polls means that the worker would have sent it again until it succeeded.
	Polls  bool
	source string
}

// NotPolling leaves out of the choices, if that leaves any, those whose next step is likely to be a failed try.
func (r *Run) NotPolling(choices Set) Set {
	left := choices
	for _, p := range r.workers {
		for _, holder := range r.workers {
			if holder != p && holder.try.source == p.step.Source && r.runner.polled[p.step.Source] {
				left &^= Only(p.number)
			}
		}
	}
	return cmp.Or(left, choices)
}
