package program

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// maxSources bounds what is remembered of a worker's SQL.
const maxSources = 1000

// take makes a step of a request. It returns the next one, if it had to look at that.
func (w *workerRun) take(ctx context.Context, r *request) (*request, error) {
	if !slices.Contains(w.clients, r.client) {
		w.clients = append(w.clients, r.client)
	}
	w.inspect(r)
	tied := r.client.holds()
	if err := w.tell(r.client); err != nil {
		return nil, err
	}
	step := w.statement(r)
	order, err := w.await(step)
	if err != nil {
		return nil, err
	}
	r.client.owner.Store(w)
	if r.Prepares {
		var runs bool
		if r, runs, err = w.prepare(ctx, r); !runs {
			return r, err
		}
		w.inspect(r)
	}
	if err := w.sendAll(ctx, r, step, order); err != nil {
		return nil, err
	}
	if !tied && w.process.ended() {
		w.group.missed(w.group.host.lateSQL(w))
		by := 50 * time.Millisecond
		if w.dryRun { // otherwise most of the delay is the scheduler's
			by = min(time.Since(w.process.endedAt), grace)
		}
		w.group.lateBy.Store(max(w.group.lateBy.Load(), int64(by)))
	}
	return nil, w.deliver(ctx, r)
}

// inspect notes what a request shows about the program.
func (w *workerRun) inspect(r *request) {
	if len(w.sources) == 0 {
		w.group.started.Add(1)
	}
	if len(w.sources) < maxSources {
		w.sources = append(w.sources, w.statement(r).Source)
	}
	r.client.use(r)
	for _, statement := range r.statements {
		class := sqltext.Classify(statement)
		ddl := class == sqltext.DDL && !sqltext.Has(statement, "temp", "temporary", "pg_temp")
		w.group.runsDDL.CompareAndSwap(false, ddl)
		w.group.locksTables.CompareAndSwap(false, ddl || class == sqltext.Lock)
	}
	switch {
	case w.holding(func(c *client) bool { return c != r.client && c.InTransaction() }):
		w.group.missed(w.group.host.subject(w) + " uses a second connection while the first has a transaction open, so not every order can be tried")
	}
}

// statement is the step for a request's current statement.
func (w *workerRun) statement(r *request) worker.Step {
	if r.weight <= lookup && r.client.InTransaction() && !w.group.runsDDL.Load() || r.weight == housekeeping {
		return w.step(r.client, r.SQL, "SELECT") // whatever it says, what it does is fix the snapshot
	}
	// Only its own connection can see a temporary function, as in Sequelize's findOrCreate.
	statement := slices.Concat(r.statements...)
	for i, token := range statement {
		if body, ok := r.client.functions[sqltext.At(statement, i+2).Value()]; ok && token.Is("pg_temp") {
			return w.step(r.client, r.SQL+" /* "+sqltext.Compact(body)+" */", "DO "+sqltext.Quote(body)+";"+r.Source)
		}
	}
	step := w.step(r.client, r.SQL, r.Source)
	step.Query = r.Query
	return step
}

func (w *workerRun) step(c *client, sql, source string) worker.Step {
	return worker.Step{
		Kind: result.Statement, SQL: hide(sql, w.group.password), Source: canonical(source), PID: c.PID(),
		InTransaction: w.holding((*client).InTransaction),
	}
}

// tell announces a connection's isolation level and timeouts, whenever they were set.
func (w *workerRun) tell(c *client) error {
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		if sql := c.settings[name]; !w.told[sql] {
			w.told[sql] = true
			if _, err := w.pacer.Await(w.step(c, sql, sql)); err != nil {
				return err
			}
			w.pacer.Report(worker.Answer{Tag: "SET"})
		}
	}
	return nil
}

func (w *workerRun) await(step worker.Step) (worker.Order, error) {
	if again, sqlState := w.history.startsOver(step); again {
		if sqlState == "" {
			w.group.note(pollingNote)
		}
		w.pacer.Note(result.Retry, "tries again")
		if err := w.pacer.Retry(sqlState); err != nil {
			return worker.Order{}, err
		}
	}
	return w.pacer.Await(step)
}

// prepare sends a statement that is only prepared, and looks at what follows.
// If that runs it, the two are one step, as they would be had the driver kept
// the statement from an earlier request. Otherwise the step is over.
func (w *workerRun) prepare(ctx context.Context, r *request) (following *request, runs bool, err error) {
	answer, err := r.Send(ctx, false)
	if err != nil {
		return nil, false, err
	}
	r.client.learn(r, answer)
	if answer.SQLState != "" {
		w.report(w.step(r.client, r.SQL, r.Source), answer)
		return nil, false, w.deliver(ctx, r)
	}
	if r.weight < work { // running it is housekeeping again
		w.pacer.Report(worker.Answer{Tag: "PREPARE"})
		return nil, false, w.deliver(ctx, r)
	}
	if err := w.deliver(ctx, r); err != nil {
		return nil, false, err
	}
	if following, err = w.next(ctx); err != nil {
		return nil, false, err
	}
	if following != nil && following.client == r.client && following.Source == r.Source && !following.Prepares {
		return following, true, nil
	}
	w.pacer.Report(worker.Answer{Tag: "PREPARE"})
	return following, false, nil
}

// sendAll runs a call from its announced statement on, and then its commit if that is held.
func (w *workerRun) sendAll(ctx context.Context, r *request, step worker.Step, order worker.Order) error {
	for {
		if err := w.send(ctx, r, &step, order); err != nil {
			return err
		}
		found, err := r.seekNext()
		if err != nil || !found && !r.Held() {
			return err
		} else if !found {
			break
		}
		w.inspect(r)
		step = w.statement(r)
		if order, err = w.pacer.Await(step); err != nil {
			return err
		}
	}
	step.Kind, step.InTransaction = result.Commit, true
	if _, err := w.pacer.Await(step); err != nil {
		return err
	}
	answer, err := r.Commit(ctx)
	if err == nil {
		w.report(step, answer)
	}
	return err
}

func (w *workerRun) send(ctx context.Context, r *request, step *worker.Step, order worker.Order) error {
	if r.weight > lookup { // a lookup is a step in some runs only
		w.did(w.group.known().summary(r.statements))
	}
	if order.Reword != nil {
		r.Reword(order.Reword)
	}
	answer, err := r.Send(ctx, order.Hold)
	if err != nil {
		return err
	}
	r.client.learn(r, answer)
	for _, sql := range r.client.settings {
		w.told[sql] = true
	}
	if sql := hide(r.SQL, w.group.password); !strings.HasPrefix(step.SQL, sql) {
		step.SQL, answer.SQL = sql, sql
	}
	w.report(*step, answer)
	return nil
}

func (w *workerRun) report(step worker.Step, answer worker.Answer) {
	answer.Error = hide(answer.Error, w.group.password)
	for _, row := range answer.Rows {
		for i := range row {
			row[i].Text = hide(row[i].Text, w.group.password)
		}
	}
	const aborted = "25P02" // only the echo of an earlier error
	switch {
	case answer.SQLState == aborted, answer.Tag == "ROLLBACK":
	case hasPrefix(answer.Tag, "SELECT"): // an error page may run queries of its own
		w.readOn = true
	default:
		w.failure, w.readOn = answer, false
	}
	if step.Kind == result.Statement || answer.SQLState != "" { // a program cannot tell that its commit was held
		w.past = w.group.determinism.after(w.past, answer)
	}
	w.history.add(step, answer)
	w.pacer.Report(answer)
}

// ignored is the SQL error on which the worker ended, if it then claimed success.
func (w *workerRun) ignored() worker.Answer {
	if w.readOn || !w.succeeded() {
		return worker.Answer{}
	}
	return w.failure
}

// deliver lets the program go on.
func (w *workerRun) deliver(ctx context.Context, r *request) error {
	if err := w.group.host.resume(ctx, w); err != nil {
		return err
	}
	w.pending.Add(-1)
	r.Deliver()
	close(r.done)
	return nil
}

// hangUp makes a step of each connection that has been closed, since that releases what it held.
func (w *workerRun) hangUp() error {
	for _, r := range w.left {
		source := "ROLLBACK"
		if r.client.locks.Load() > 0 {
			source += "; SELECT pg_advisory_unlock_all()"
		}
		if _, err := w.pacer.Await(w.step(r.client, "(disconnects)", source)); err != nil {
			return err
		}
		var answer worker.Answer
		if r.client.InTransaction() {
			answer.Tag = "ROLLBACK"
		}
		r.client.Close()
		r.client.locks.Store(0)
		w.pacer.Report(answer)
		close(r.done)
	}
	w.left = nil
	return nil
}
