package program

import (
	"slices"
	"strings"
	"sync/atomic"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// client is one of a program's connections. Its goroutine passes housekeeping on,
// and hands the connection to a worker for each call that matters.
type client struct {
	*proxy.Conn
	group *group

	// settings holds the statement behind each condition of the session. A pooled
	// connection sets them once, so the scheduler is told afresh for each worker.
	settings map[string]string
	strict   bool // the open transaction has named a level that keeps its snapshot
	snapshot bool // it has taken one

	opener string      // the statement that began its transaction, or took its first lock
	held   atomic.Bool // it has ever held either

	owner atomic.Pointer[workerRun] // who used it last
	locks atomic.Int32              // the session's advisory locks, as far as its SQL shows
}

// request is a call that matters, or with no call, the end of a client that holds something.
type request struct {
	*proxy.Call
	client     *client
	statements []tokens
	weight     weight // of the heaviest statement
	several    bool   // more than one does work
	done       chan struct{}
}

// serveClient serves a connection. Assign gives it to a worker, or to nobody.
func (g *group) serveClient(conn *proxy.Conn, assign func(*client) *workerRun) {
	c := &client{Conn: conn, group: g, settings: map[string]string{}}
	for name, value := range conn.Settings {
		sql := "SET " + name + " = " + sqltext.Quote(value)
		c.remember(sql, sqltext.Tokens(sql))
	}
	g.traffic.join(c)
	defer g.traffic.leave(c)
	for {
		call, err := conn.Next()
		if err != nil {
			if w := c.owner.Load(); w != nil && c.holds() {
				w.submit(&request{client: c})
			}
			return
		}
		r := c.read(call)
		if leavesScratch(conn, r.statements, g.testbed) || !c.forward(r, assign) {
			return
		}
		c.held.CompareAndSwap(false, c.holds())
	}
}

func (c *client) read(call *proxy.Call) *request {
	r := &request{Call: call, client: c, statements: sqltext.Statements(call.Source)}
	if !c.InTransaction() {
		c.strict, c.snapshot = false, false
	}
	if !c.holds() {
		c.opener = call.SQL
	} else if call.SQL == c.opener && !call.Prepares {
		c.group.reopened.Store(true)
	}
	for _, statement := range r.statements {
		w := c.group.known().weigh(statement, c.InTransaction())
		r.weight, r.several = max(r.weight, w), r.several || r.weight == work && w == work
	}
	return r
}

// forward sees a call answered, and reports whether the client can go on.
func (c *client) forward(r *request, assign func(*client) *workerRun) bool {
	if c.matters(r) {
		c.group.traffic.begin()
		defer c.group.traffic.end()
		if w := assign(c); w != nil && w.accepts() {
			return w.submit(r)
		}
	}
	answer, err := r.Pass()
	c.learn(r, answer)
	if answer.SQLState == worker.Deadlock {
		c.group.deadlocks.Add(1)
	}
	c.group.host.observe(answer)
	return err == nil
}

// matters reports whether other workers could tell when a call is sent.
func (c *client) matters(r *request) bool {
	takes := slices.ContainsFunc(r.statements, takesSnapshot)
	switch {
	case takes && c.InTransaction() && !c.snapshot && c.keepsSnapshot():
		return true
	case r.weight == lookup: // the catalogue is data like any other to a program that changes it
		return c.group.runsDDL.Load() && !r.Prepares && sqltext.Classify(r.statements[0]) != sqltext.Deallocate
	case r.Prepares: // parsing waits for a table's lock
		return takes && r.weight == work && c.group.locksTables.Load()
	}
	return r.weight > lookup
}

func (c *client) keepsSnapshot() bool {
	return c.strict || keepsSnapshot(c.settings["isolation"]) || keepsSnapshot(c.group.testbed.Settings.Isolation)
}

// holds reports whether the client has a transaction or a lock, which ties it to its owner.
func (c *client) holds() bool { return c.InTransaction() || c.locks.Load() > 0 }

// learn follows the state of the session through an answered call.
func (c *client) learn(r *request, answer worker.Answer) {
	if answer.SQLState != "" {
		return
	}
	for _, statement := range r.statements {
		c.snapshot = c.snapshot || takesSnapshot(statement)
		if r.Prepares {
			continue
		}
		sql := r.Source[statement[0].Offset:statement[len(statement)-1].End()]
		switch class := sqltext.Classify(statement); {
		case class == sqltext.Set && !sqltext.At(statement, 1).Is("local", "transaction"):
			c.remember(sql, statement)
		case class.In(sqltext.Set, sqltext.Begin):
			c.strict = c.strict || keepsSnapshot(sql)
		case class == sqltext.Discard && sqltext.Has(statement, "all"), sqltext.Has(statement, "pg_advisory_unlock_all"):
			c.locks.Store(0)
		default:
			c.countLocks(statement, answer)
		}
	}
}

func (c *client) remember(sql string, set tokens) {
	if name := condition(set); name != "" {
		c.settings[name] = sql
		if strings.Trim(set[len(set)-1].Text, "'") == "0" { // no timeout
			delete(c.settings, name)
		}
	}
}

func (c *client) countLocks(statement tokens, answer worker.Answer) {
	refused := len(answer.Rows) == 1 && len(answer.Rows[0]) == 1 && answer.Rows[0][0].Text == "false"
	for _, token := range statement {
		switch function, ok := sqltext.AdvisoryFunction(token.Value()); {
		case !ok || !isName(token) || function.Xact || refused:
		case !function.Unlocks:
			c.locks.Add(1)
		case c.locks.Load() > 0:
			c.locks.Add(-1)
		}
	}
}
