package program

import (
	"slices"
	"strings"
	"sync/atomic"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// line is one of a program's connections. Its goroutine passes housekeeping on,
// and lends the line to an actor for each call that matters.
type line struct {
	*proxy.Conn
	group *group

	// settings holds the statement behind each condition of the session. A pooled
	// connection sets them once, so the scheduler is told afresh for each worker.
	settings map[string]string
	strict   bool // the open transaction has named a level that keeps its snapshot
	snapshot bool // it has taken one

	opener string      // the statement that began its transaction, or took its first lock
	held   atomic.Bool // it has ever held either

	owner atomic.Pointer[actor] // who used it last
	locks atomic.Int32          // the session's advisory locks, as far as its SQL shows
}

// request is a call that matters, or with no call, the end of a line that holds something.
type request struct {
	*proxy.Call
	line       *line
	statements []tokens
	weight     weight // of the heaviest statement
	several    bool   // more than one does work
	done       chan struct{}
}

// attend serves a connection. Assign gives it to a worker, or to nobody.
func (c *group) attend(conn *proxy.Conn, assign func(*line) *actor) {
	l := &line{Conn: conn, group: c, settings: map[string]string{}}
	for name, value := range conn.Settings {
		sql := "SET " + name + " = " + sqltext.Quote(value)
		l.remember(sql, sqltext.Tokens(sql))
	}
	c.traffic.join(l)
	defer c.traffic.leave(l)
	for {
		call, err := conn.Next()
		if err != nil {
			if a := l.owner.Load(); a != nil && l.holds() {
				a.submit(&request{line: l})
			}
			return
		}
		r := l.read(call)
		if leavesScratch(conn, r.statements, c.testbed) || !l.forward(r, assign) {
			return
		}
		l.held.CompareAndSwap(false, l.holds())
	}
}

func (l *line) read(call *proxy.Call) *request {
	r := &request{Call: call, line: l, statements: sqltext.Statements(call.Source)}
	if !l.InTransaction() {
		l.strict, l.snapshot = false, false
	}
	if !l.holds() {
		l.opener = call.SQL
	} else if call.SQL == l.opener && !call.Prepares {
		l.group.reopened.Store(true)
	}
	for _, statement := range r.statements {
		w := l.group.known().weigh(statement, l.InTransaction())
		r.weight, r.several = max(r.weight, w), r.several || r.weight == work && w == work
	}
	return r
}

// forward sees a call answered, and reports whether the line can go on.
func (l *line) forward(r *request, assign func(*line) *actor) bool {
	if l.matters(r) {
		l.group.traffic.begin()
		defer l.group.traffic.end()
		if a := assign(l); a != nil && a.accepts() {
			return a.submit(r)
		}
	}
	answer, err := r.Pass()
	l.learn(r, answer)
	l.group.overhear(answer)
	return err == nil
}

// matters reports whether other workers could tell when a call is sent.
func (l *line) matters(r *request) bool {
	takes := slices.ContainsFunc(r.statements, takesSnapshot)
	switch {
	case takes && l.InTransaction() && !l.snapshot && l.keepsSnapshot():
		return true
	case r.weight == lookup: // the catalogue is data like any other to a program that changes it
		return l.group.runsDDL.Load() && !r.Prepares && !r.statements[0][0].Is("deallocate")
	case r.Prepares: // parsing waits for a table's lock
		return takes && r.weight == work && l.group.locksTables.Load()
	}
	return r.weight > lookup
}

func (l *line) keepsSnapshot() bool {
	return l.strict || keepsSnapshot(l.settings["isolation"]) || keepsSnapshot(l.group.testbed.Settings.Isolation)
}

// holds reports whether the line has a transaction or a lock, which ties it to its owner.
func (l *line) holds() bool { return l.InTransaction() || l.locks.Load() > 0 }

// learn follows the state of the session through an answered call.
func (l *line) learn(r *request, answer worker.Answer) {
	if answer.SQLState != "" {
		return
	}
	for _, statement := range r.statements {
		l.snapshot = l.snapshot || takesSnapshot(statement)
		if r.Prepares {
			continue
		}
		sql := r.Source[statement[0].Offset:statement[len(statement)-1].End()]
		switch first := statement[0]; {
		case first.Is("set") && len(statement) > 1 && !statement[1].Is("local", "transaction"):
			l.remember(sql, statement)
		case first.Is("set", "begin", "start"):
			l.strict = l.strict || keepsSnapshot(sql)
		case first.Is("discard") && sqltext.Has(statement, "all"), sqltext.Has(statement, "pg_advisory_unlock_all"):
			l.locks.Store(0)
		default:
			l.countLocks(statement, answer)
		}
	}
}

func (l *line) remember(sql string, set tokens) {
	if name := condition(set); name != "" {
		l.settings[name] = sql
		if strings.Trim(set[len(set)-1].Text, "'") == "0" { // no timeout
			delete(l.settings, name)
		}
	}
}

func (l *line) countLocks(statement tokens, answer worker.Answer) {
	refused := len(answer.Rows) == 1 && len(answer.Rows[0]) == 1 && answer.Rows[0][0].Text == "false"
	for _, token := range statement {
		switch {
		case refused:
		case token.Is("pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock", "pg_try_advisory_lock_shared"):
			l.locks.Add(1)
		case token.Is("pg_advisory_unlock", "pg_advisory_unlock_shared") && l.locks.Load() > 0:
			l.locks.Add(-1)
		}
	}
}
