package program

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// maxSources bounds what is remembered of a worker's SQL.
const maxSources = 1000

// touch matches the assignment that Eloquent leaves out when a row was last saved
// in the same second. That is a matter of values, not a different statement.
var touch = regexp.MustCompile(`, "updated_at" = \$\d+`)

// randomName matches the column alias with which with_advisory_lock gets past Rails's query cache.
var randomName = regexp.MustCompile(`\bt[0-9a-f]{32}\b`)

// take makes a step of a request. It returns the next one, if it had to look at that.
func (a *actor) take(ctx context.Context, r *request) (*request, error) {
	if !slices.Contains(a.lines, r.line) {
		a.lines = append(a.lines, r.line)
	}
	a.inspect(r)
	tied := r.line.holds()
	if err := a.tell(r.line); err != nil {
		return nil, err
	}
	step := a.step(r.line, r.SQL, r.Source)
	if r.weight <= lookup && r.line.InTransaction() {
		step.Source = "SELECT" // whatever it says, what it does is fix the snapshot
	}
	order, err := a.await(step)
	if err != nil {
		return nil, err
	}
	r.line.owner.Store(a)
	if r.Prepares {
		var runs bool
		if r, runs, err = a.prepare(ctx, r); !runs {
			return r, err
		}
		a.inspect(r)
	}
	if err := a.send(ctx, r, step, order); err != nil {
		return nil, err
	}
	if !tied && a.process.ended() {
		a.group.missed(a.late())
		by := 50 * time.Millisecond
		if a.alone { // otherwise most of the delay is the scheduler's
			by = min(time.Since(a.process.endedAt), grace)
		}
		a.group.lateBy.Store(max(a.group.lateBy.Load(), int64(by)))
	}
	return nil, a.deliver(ctx, r)
}

// inspect notes what a request shows about the program.
func (a *actor) inspect(r *request) {
	if len(a.sources) == 0 {
		a.group.started.Add(1)
	}
	if len(a.sources) < maxSources {
		a.sources = append(a.sources, r.Source)
	}
	for _, statement := range r.statements {
		ddl := isDDL(statement) && !sqltext.Has(statement, "temp", "temporary")
		a.group.runsDDL.CompareAndSwap(false, ddl)
		a.group.locksTables.CompareAndSwap(false, ddl || statement[0].Is("lock"))
		if statement[0].Is("copy") {
			a.group.missed(a.who() + " uses COPY, whose rows and commit cannot be scheduled")
		}
	}
	switch {
	case r.several && !r.Prepares:
		a.group.missed(a.who() + " sends several statements at once, so the orders between them cannot be tried")
	case r.Partial:
		a.group.missed(a.who() + " fetches a statement's rows in parts, so not every order can be tried")
	case a.holding(func(l *line) bool { return l != r.line && l.InTransaction() }):
		a.group.missed(a.who() + " uses a second connection while the first has a transaction open, so not every order can be tried")
	}
}

func (a *actor) step(l *line, sql, source string) worker.Step {
	source = randomName.ReplaceAllString(touch.ReplaceAllString(source, ""), "t")
	return worker.Step{
		Kind: result.Statement, SQL: hide(sql, a.group.password), Source: source, PID: l.PID(),
		InTransaction: a.holding((*line).InTransaction),
	}
}

// tell announces a connection's isolation level and timeouts, whenever they were set.
func (a *actor) tell(l *line) error {
	for _, name := range slices.Sorted(maps.Keys(l.settings)) {
		if sql := l.settings[name]; !a.told[sql] {
			a.told[sql] = true
			if _, err := a.pacer.Await(a.step(l, sql, sql)); err != nil {
				return err
			}
			a.pacer.Report(worker.Answer{Tag: "SET"})
		}
	}
	return nil
}

func (a *actor) await(step worker.Step) (worker.Order, error) {
	if again, sqlState := a.history.startsOver(step); again {
		if sqlState == "" {
			a.group.note(pollingNote)
		}
		a.pacer.Note(result.Retry, "tries again")
		if err := a.pacer.Retry(sqlState); err != nil {
			return worker.Order{}, err
		}
	}
	return a.pacer.Await(step)
}

// prepare sends a statement that is only prepared, and looks at what follows.
// If that runs it, the two are one step, as they would be had the driver kept
// the statement from an earlier request. Otherwise the step is over.
func (a *actor) prepare(ctx context.Context, r *request) (following *request, runs bool, err error) {
	answer, err := r.Send(ctx, false)
	if err != nil {
		return nil, false, err
	}
	r.line.learn(r, answer)
	if answer.SQLState != "" {
		a.report(a.step(r.line, r.SQL, r.Source), answer)
		return nil, false, a.deliver(ctx, r)
	}
	if r.weight < work { // running it is housekeeping again
		a.pacer.Report(worker.Answer{Tag: "PREPARE"})
		return nil, false, a.deliver(ctx, r)
	}
	if err := a.deliver(ctx, r); err != nil {
		return nil, false, err
	}
	if following, err = a.next(ctx); err != nil {
		return nil, false, err
	}
	if following != nil && following.line == r.line && following.Source == r.Source && !following.Prepares {
		return following, true, nil
	}
	a.pacer.Report(worker.Answer{Tag: "PREPARE"})
	return following, false, nil
}

// send runs an announced statement, and then its commit if that is held.
func (a *actor) send(ctx context.Context, r *request, step worker.Step, order worker.Order) error {
	if r.weight > lookup { // a lookup is a step in some runs only
		a.did(a.group.known().gist(r.statements))
	}
	if order.Reword != nil {
		r.Reword(order.Reword)
	}
	answer, err := r.Send(ctx, order.Hold)
	if err != nil {
		return err
	}
	r.line.learn(r, answer)
	for _, sql := range r.line.settings {
		a.told[sql] = true
	}
	if sql := hide(r.SQL, a.group.password); sql != step.SQL {
		step.SQL, answer.SQL = sql, sql
	}
	a.report(step, answer)
	if !r.Held() {
		if order.Hold && answer.SQLState == "" && !r.line.InTransaction() {
			a.group.missed(a.who() + " sends a write together with other statements, so its commit cannot be scheduled")
		}
		return nil
	}
	step.Kind, step.InTransaction = result.Commit, true
	if _, err := a.pacer.Await(step); err != nil {
		return err
	}
	if answer, err = r.Commit(ctx); err == nil {
		a.report(step, answer)
	}
	return err
}

func (a *actor) report(step worker.Step, answer worker.Answer) {
	answer.Error = hide(answer.Error, a.group.password)
	for _, row := range answer.Rows {
		for i := range row {
			row[i].Text = hide(row[i].Text, a.group.password)
		}
	}
	const aborted = "25P02" // only the echo of an earlier error
	switch {
	case answer.SQLState == aborted, answer.Tag == "ROLLBACK":
	case hasPrefix(answer.Tag, "SELECT"): // an error page may run queries of its own
		a.readOn = true
	default:
		a.failure, a.readOn = answer, false
	}
	if step.Kind == result.Statement || answer.SQLState != "" { // a program cannot tell that its commit was held
		a.trail = a.group.habits.after(a.trail, answer)
	}
	a.history.add(step, answer)
	a.pacer.Report(answer)
}

// ignored is the SQL error on which the worker ended, if it then claimed success.
func (a *actor) ignored() worker.Answer {
	if a.readOn || a.process.err != nil {
		return worker.Answer{}
	}
	return a.failure
}

// deliver lets the program go on.
func (a *actor) deliver(ctx context.Context, r *request) error {
	if err := a.group.app.claim(ctx, a); err != nil {
		return err
	}
	a.pending.Add(-1)
	r.Deliver()
	close(r.done)
	return nil
}

// hangUp makes a step of each connection that has been closed, since that releases what it held.
func (a *actor) hangUp() error {
	for _, r := range a.left {
		source := "ROLLBACK"
		if r.line.locks.Load() > 0 {
			source += "; SELECT pg_advisory_unlock_all()"
		}
		if _, err := a.pacer.Await(a.step(r.line, "(disconnects)", source)); err != nil {
			return err
		}
		var answer worker.Answer
		if r.line.InTransaction() {
			answer.Tag = "ROLLBACK"
		}
		r.line.Close()
		r.line.locks.Store(0)
		a.pacer.Report(answer)
		close(r.done)
	}
	a.left = nil
	return nil
}
