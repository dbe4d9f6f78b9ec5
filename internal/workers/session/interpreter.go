package session

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"racedemo/db"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// interpreter runs one worker's session.
type interpreter struct {
	group   *Group
	session *race.Session
	conn    *conn
	pacer   worker.Pacer
	number  int
	random  *rand.Rand

	variables map[string]expr.Value // what \set and \gset have stored
	last      worker.Answer         // behind :ROW_COUNT, :ERROR and :SQLSTATE
	began     race.Pos              // where the open transaction started
}

// ending cuts an attempt short: to try again, or else with a violation.
type ending struct {
	violation *result.Violation
	sqlState  string
}

func (*ending) Error() string { return "the attempt ended early" }

func (i *interpreter) work() (*result.Violation, error) {
	clear(i.conn.notified) // they were for an earlier worker
	for {
		clear(i.variables)
		i.last = worker.Answer{}
		err := i.run(i.session.Body)
		end, early := errors.AsType[*ending](err)
		if !early {
			if err == nil && i.conn.inTransaction() {
				err = i.began.Errorf("session %s ends with this transaction still open\nend it with COMMIT or ROLLBACK on every path", i.session.Name)
			}
			return nil, err
		}
		if err := i.conn.rollback(); err != nil || end.violation != nil {
			return end.violation, err
		}
		if err := i.pacer.Retry(end.sqlState); err != nil {
			return nil, err
		}
	}
}

func (i *interpreter) run(body []race.Command) error {
	for _, command := range body {
		if err := i.do(command); err != nil {
			return err
		}
	}
	return nil
}

func (i *interpreter) do(command race.Command) error {
	switch c := command.(type) {
	case *race.Statement:
		if c.Until != nil {
			return i.poll(c)
		}
		return i.statement(c)
	case *race.Wait:
		return i.wait(c)
	case *race.If:
		return i.decide(c)
	case *race.Set:
		value, err := c.Value.Eval(i)
		if err != nil {
			return c.Errorf("%w", err)
		}
		i.variables[c.Name] = value
		if !i.group.options.Sustained {
			i.pacer.Note(result.Assign, words.Sets(c.Name, value.Cell("").Text))
		}
		return nil
	case *race.Sleep:
		return i.sleep(c)
	case *race.Effect:
		return i.pacer.Effect(c.Name)
	case *race.Fail:
		i.pacer.Note(result.Fail, words.Fails(c.Text))
		return &ending{violation: &result.Violation{Kind: result.Failed, Text: c.Text}}
	case *race.Retry:
		return i.retry(c)
	}
	panic(fmt.Sprintf("unknown command %T", command))
}

func (i *interpreter) decide(c *race.If) error {
	for _, branch := range c.Branches {
		if branch.Condition == nil {
			return i.run(branch.Body)
		}
		holds, err := branch.Condition.Test(i)
		if err != nil {
			return branch.Errorf("%w", err)
		}
		if !i.group.options.Sustained {
			i.pacer.Note(result.Decision, words.Decides(branch.Condition.Describe(i), holds))
		}
		if holds {
			return i.run(branch.Body)
		}
	}
	return nil
}

func (i *interpreter) sleep(c *race.Sleep) error {
	value, err := c.Amount.Eval(i)
	if err != nil {
		return c.Errorf("%w", err)
	}
	amount, err := strconv.ParseFloat(value.Text, 64)
	nanoseconds := amount * float64(c.Unit)
	if inRange := nanoseconds >= 0 && nanoseconds <= float64(24*time.Hour); err != nil || !inRange {
		return c.Errorf(`\sleep needs a time from 0 to 24 hours, not %s`, value.Literal())
	}
	return i.pacer.Sleep(time.Duration(nanoseconds))
}

// retry makes its rollback a step, since other workers can meet the locks
// until then. After an error there is no need: PostgreSQL has released them.
func (i *interpreter) retry(c *race.Retry) error {
	if i.conn.inTransaction() {
		const sql = "ROLLBACK"
		if _, err := i.send(worker.Step{SQL: sql, Source: sql, File: c.File, Line: c.Line}, query{sql: sql, key: sql}); err != nil {
			return err
		}
	}
	i.pacer.Note(result.Retry, words.StartsAgain)
	return &ending{}
}

func (i *interpreter) statement(s *race.Statement) error {
	sustained := i.group.options.Sustained
	var q query
	var sql string
	bound := false
	if i.group.bindable[s] {
		q, bound = bind(s, i.Lookup, sustained)
	}
	if !bound || !sustained {
		var err error
		if sql, err = s.Inline(i.Lookup); err != nil {
			return err
		}
	}
	if !bound {
		q = query{sql: sql, key: sql}
	}
	if i.group.confined[s] {
		q.sql = i.group.options.Testbed.Confine(q.sql)
	}
	if !i.conn.inTransaction() {
		i.began = s.Pos
	}
	r, err := i.send(worker.Step{SQL: sql, Source: s.SQL, File: s.File, Line: s.Line}, q)
	i.last = r.Answer
	switch {
	case errors.Is(err, errCopy):
		return s.Errorf("%w", err)
	case err != nil:
		return err
	case r.err != nil:
		return i.handle(s, r)
	case s.Gset:
		return i.store(s, r)
	}
	return nil
}

// send takes one step, or two when the pacer holds an autocommit statement's commit.
func (i *interpreter) send(step worker.Step, q query) (reply, error) {
	step.Kind, step.PID, step.InTransaction = result.Statement, i.conn.pg.PID(), i.conn.inTransaction()
	step.Query = worker.Query{SQL: q.sql, Types: q.types, Values: q.values}
	order, err := i.pacer.Await(step)
	if err != nil {
		return reply{}, err
	}
	if order.Reword != nil {
		q.sql = order.Reword(q.sql)
	}
	r, err := i.conn.run(q, order.Hold)
	if err != nil {
		return r, err
	}
	i.pacer.Report(r.Answer)
	if !r.held {
		return r, nil
	}
	step.Kind, step.InTransaction = result.Commit, true
	if _, err := i.pacer.Await(step); err != nil {
		return r, err
	}
	committed, err := i.conn.commit()
	if err != nil {
		return r, err
	}
	i.pacer.Report(committed.Answer)
	if committed.err != nil {
		return committed, nil
	}
	return r, nil
}

// handle decides what an SQL error means for the session.
func (i *interpreter) handle(s *race.Statement, r reply) error {
	switch code := r.SQLState; {
	case i.group.options.Testbed.CancelledFromOutside(r.Answer):
		return testbed.ErrCancelled
	case slices.Contains(i.session.Retry, code):
		i.pacer.Note(result.Retry, words.RollsBack)
		return &ending{sqlState: code}
	case slices.Contains(i.session.Catch, code):
		i.pacer.Note(result.Catch, words.Catches(code))
		return nil
	case worker.IsMistake(code) && !i.group.reshapes(r.err), worker.UsesForeignTable(r.err):
		return s.Errorf("%w%s", worker.Explain(r.err), hint(s, r.SQLState))
	case db.IsFault(r.err):
		return r.err
	}
	return &ending{violation: &result.Violation{Kind: result.Unhandled, Text: r.Error, SQLState: r.SQLState}}
}

func (i *interpreter) store(s *race.Statement, r reply) error {
	switch {
	case len(r.columns) == 0:
		return s.Errorf("\\gset needs a statement that returns columns\nadd RETURNING, or read :ROW_COUNT")
	case r.RowCount > 1:
		return s.Errorf("\\gset needs at most one row, and this statement returned %d", r.RowCount)
	}
	for n, column := range r.columns {
		value := expr.Value{Type: column.oid}
		if r.first != nil {
			value = r.first[n]
		}
		i.variables[s.Prefix+column.name] = value
	}
	return nil
}

// Lookup finds a variable.
func (i *interpreter) Lookup(name string) (expr.Value, bool) {
	switch name {
	case "worker":
		return expr.Int(int64(i.number)), true
	case "ROW_COUNT":
		return expr.Int(i.last.RowCount), true
	case "ERROR":
		return expr.Boolean(i.last.SQLState != ""), true
	case "SQLSTATE":
		if i.last.SQLState == "" {
			return expr.String("00000"), true
		}
		return expr.String(i.last.SQLState), true
	}
	value, ok := i.variables[name]
	if !ok {
		value, ok = i.group.options.Values[name]
	}
	return value, ok
}

// Random draws a number from lo to hi.
func (i *interpreter) Random(lo, hi int64) int64 {
	return lo + int64(i.random.Uint64N(uint64(hi-lo)+1))
}
