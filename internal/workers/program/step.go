package program

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// maxSources bounds what is remembered of a worker's SQL.
const maxSources = 1000

// take makes steps of a request, and returns the thread's next, if it has one.
func (t *thread) take(ctx context.Context, r *request) (*request, error) {
	var err error
	switch {
	case r.Call == nil:
		err = t.hangUp(r.client)
	case r.listens():
		err = t.wait(ctx, r)
	default:
		return t.call(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	return t.advance(ctx, r)
}

func (t *thread) call(ctx context.Context, r *request) (*request, error) {
	t.inspect(r)
	tied := r.client.holds()
	if err := t.tell(r.client); err != nil {
		return nil, err
	}
	step := t.statement(r)
	order, err := t.await(step)
	if err != nil {
		return nil, err
	}
	if r.Prepares {
		var runs bool
		if r, runs, err = t.prepare(ctx, r); !runs {
			return r, err
		}
		t.inspect(r)
	}
	if err := t.sendAll(ctx, r, step, order); err != nil {
		return nil, err
	}
	if !tied && t.worker.process.ended() {
		t.worker.noteLate(r)
	}
	return t.advance(ctx, r)
}

// noteLate takes note of a call that is answered after the worker's process has exited.
func (w *workerRun) noteLate(r *request) {
	// What an application sends as soon as it has answered, such as an audit row, is part of the request.
	const atOnce = 250 * time.Millisecond
	g, by := w.group, r.sentAt.Sub(w.process.endedAt)
	if g.Serve != "" && g.Stepped && by < atOnce {
		g.afterAnswer.Store(true)
		g.overlaps.Store(true)
		return
	}
	g.missed(g.host.lateSQL(w))
	g.lateBy.Store(max(g.lateBy.Load(), int64(min(max(by, 50*time.Millisecond), grace))))
}

// inspect notes what a statement shows about the program.
func (t *thread) inspect(r *request) {
	w, g, source := t.worker, t.worker.group, t.statement(r).Source
	r.client.use(r)
	for _, statement := range r.statements {
		class := sqltext.Classify(statement)
		ddl := class == sqltext.DDL && !sqltext.Has(statement, "temp", "temporary", "pg_temp")
		g.runsDDL.CompareAndSwap(false, ddl)
		g.locksTables.CompareAndSwap(false, ddl || class == sqltext.Lock)
		if class == sqltext.Listen && !r.Prepares {
			w.follow(r.client, statement)
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.sources) == 0 {
		g.started.Add(1)
	}
	if len(w.sources) < maxSources {
		w.sources = append(w.sources, source)
	}
}

// statement is the step for a request's current statement.
func (t *thread) statement(r *request) worker.Step {
	if r.weight == housekeeping || r.weight == lookup && !t.worker.group.runsDDL.Load() {
		return t.step(r.client, r.SQL, "SELECT") // whatever it says, what it does is fix the snapshot
	}
	// Only its own connection can see a temporary function, as in Sequelize's findOrCreate.
	statement := slices.Concat(r.statements...)
	for i, token := range statement {
		if body, ok := r.client.functions[sqltext.At(statement, i+2).Value()]; ok && token.Is("pg_temp") {
			return t.step(r.client, r.SQL+" /* "+sqltext.Compact(body)+" */", "DO "+sqltext.Quote(body)+";"+r.Source)
		}
	}
	step := t.step(r.client, r.SQL, r.Source)
	step.Query = r.Query
	return step
}

func (t *thread) step(c *client, sql, source string) worker.Step {
	return worker.Step{
		Kind: result.Statement, SQL: hide(sql, t.worker.group.password), Source: canonical(source), PID: c.PID(),
		InTransaction: c.InTransaction(),
	}
}

// tell announces a connection's isolation level and timeouts, whenever they were set.
func (t *thread) tell(c *client) error {
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		if sql := c.settings[name]; !t.told[sql] {
			t.told[sql] = true
			if _, err := t.pacer.Await(t.step(c, sql, sql)); err != nil {
				return err
			}
			t.pacer.Report(worker.Answer{Tag: "SET"})
		}
	}
	return nil
}

func (t *thread) await(step worker.Step) (worker.Order, error) {
	w, g := t.worker, t.worker.group
	task := fmt.Sprint(g.turn(w.number))
	again, sqlState, loop := t.history.startsOver(step, func(loop string) bool { return g.loops.has(task + loop) })
	if loop != "" {
		g.note(pollingNote)
		// Its first attempts were tried in every order, which is slow and shows nothing now that the loop is known.
		if g.Stepped && !w.dryRun && g.loops.add(task+loop) {
			return worker.Order{}, ErrRestartTrial
		}
	}
	if again {
		t.pacer.Note(result.Retry, words.TriesAgain)
		if err := t.pacer.Retry(sqlState); err != nil {
			return worker.Order{}, err
		}
	}
	return t.pacer.Await(step)
}

// prepare sends a statement that is only prepared, and looks at what follows.
// If that runs it, the two are one step, as they would be had the driver kept
// the statement from an earlier request. Otherwise the step is over.
func (t *thread) prepare(ctx context.Context, r *request) (following *request, runs bool, err error) {
	w, source := t.worker, r.Source
	answer, err := r.Send(ctx, false)
	if err != nil {
		return nil, false, err
	}
	r.client.learn(r, answer)
	if answer.SQLState != "" {
		t.report(t.step(r.client, r.SQL, source), answer)
	} else if r.weight < work { // running it is housekeeping again
		t.pacer.Report(worker.Answer{Tag: "PREPARE"})
	}
	if answer.SQLState != "" || r.weight < work {
		following, err = t.advance(ctx, r)
		return following, false, err
	}
	following, err = t.withTurn(ctx, func() (*request, error) {
		s, err := t.deliver(ctx, r)
		if err != nil {
			return nil, err
		}
		for i, next := range w.arrived {
			if runs = next.client == r.client && next.Source == source && !next.Prepares; runs {
				w.arrived = slices.Delete(w.arrived, i, i+1)
				return next, nil
			}
		}
		t.pacer.Report(worker.Answer{Tag: "PREPARE"})
		return t.dispatch(s)
	})
	return following, runs, err
}

// sendAll runs a call from its announced statement on, and then its commit if that is held.
func (t *thread) sendAll(ctx context.Context, r *request, step worker.Step, order worker.Order) error {
	for {
		if err := t.send(ctx, r, &step, order); err != nil {
			return err
		}
		found, err := r.seekNext()
		if err != nil || !found && !r.Held() {
			return err
		} else if !found {
			break
		}
		t.inspect(r)
		step = t.statement(r)
		step.Continues = true
		if order, err = t.pacer.Await(step); err != nil {
			return err
		}
	}
	step.Kind, step.InTransaction = result.Commit, true
	if _, err := t.pacer.Await(step); err != nil {
		return err
	}
	answer, err := r.Commit(ctx)
	if err == nil {
		t.report(step, answer)
	}
	return err
}

func (t *thread) send(ctx context.Context, r *request, step *worker.Step, order worker.Order) error {
	w, g := t.worker, t.worker.group
	if r.weight > lookup { // a lookup is a step in some runs only
		w.did(g.known().summary(r.statements))
	}
	if order.Reword != nil {
		r.Reword(order.Reword)
	}
	answer, err := r.Send(ctx, order.Hold)
	if err != nil {
		return err
	}
	if strings.Contains(answer.Error, "user request") && !r.client.Cancelled() && g.testbed.CancelledFromOutside(answer) {
		return testbed.ErrCancelled
	}
	r.client.learn(r, answer)
	for _, sql := range r.client.settings {
		t.told[sql] = true
	}
	if sql := hide(r.SQL, g.password); !strings.HasPrefix(step.SQL, sql) {
		step.SQL, answer.SQL = sql, sql
	}
	t.report(*step, answer)
	return nil
}

func (t *thread) report(step worker.Step, answer worker.Answer) {
	w := t.worker
	answer.Error = hide(answer.Error, w.group.password)
	for _, row := range answer.Rows {
		for i := range row {
			row[i].Text = hide(row[i].Text, w.group.password)
		}
	}
	w.mutex.Lock()
	const aborted = "25P02" // only the echo of an earlier error
	switch {
	case answer.SQLState == aborted, answer.Tag == "ROLLBACK":
	case hasPrefix(answer.Tag, "SELECT"): // an error page may run queries of its own
		w.readOn = true
	default:
		w.failure, w.readOn = answer, false
	}
	if step.Kind == result.Statement || answer.SQLState != "" { // a program cannot tell that its commit was held
		w.past, t.outcome = w.group.determinism.after(w.past, step, answer, w.concurrent), fmt.Sprint(answer.SQLState, min(answer.RowCount, 100), refused(answer))
	}
	w.mutex.Unlock()
	t.history.add(step, answer)
	t.pacer.Report(answer)
}

// ignored is the SQL error on which the worker ended, if it then claimed success.
func (w *workerRun) ignored() worker.Answer {
	if w.readOn || !w.succeeded() {
		return worker.Answer{}
	}
	return w.failure
}

// hangUp makes a step of closing a connection, since that releases what it held.
func (t *thread) hangUp(c *client) error {
	source := "ROLLBACK"
	if c.locks.Load() > 0 {
		source += "; SELECT pg_advisory_unlock_all()"
	}
	if _, err := t.pacer.Await(t.step(c, "(disconnects)", source)); err != nil {
		return err
	}
	var answer worker.Answer
	if c.InTransaction() {
		answer.Tag = "ROLLBACK"
	}
	c.Close()
	c.locks.Store(0)
	t.pacer.Report(answer)
	return nil
}
