package program

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// client is one of a program's connections. Its goroutine passes housekeeping on,
// and hands the connection to a worker for each call that matters.
type client struct {
	*proxy.Conn
	group *group
	session

	opener string      // the statement that began its transaction, or took its first lock
	held   atomic.Bool // it has ever held either

	pool     atomic.Pointer[string]    // its settings, once it has sent a call that matters
	occupied atomic.Bool               // such a call waits for its answer
	owner    atomic.Pointer[workerRun] // who used it last
	locks    atomic.Int32              // the session's advisory locks, as far as its SQL shows
}

// request is a call, a wait for a notification, or with no call, the end of a client that holds something.
type request struct {
	*proxy.Call
	client  *client
	done    chan struct{}
	sentAt  time.Time
	summary string // of its first statement that matters
	notify  func() // delivers what a wait has found

	// Of the statement at which the call stands; several only if they are prepared together.
	statements []tokens
	weight     weight
}

// serveClient serves a connection. Assign gives a request to a worker, or to nobody.
func (g *group) serveClient(conn *proxy.Conn, assign func(*request) *workerRun) {
	c := &client{Conn: conn, group: g, session: session{settings: map[string]string{}, functions: map[string]string{}}}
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
		if !c.forward(&request{Call: call, client: c}, assign) {
			return
		}
		c.held.CompareAndSwap(false, c.holds())
	}
}

// forward sees a call answered, and reports whether the client can go on.
func (c *client) forward(r *request, assign func(*request) *workerRun) bool {
	found, err := r.seek()
	if found {
		r.summary = c.group.known().summary(r.statements)
		if c.pool.Load() == nil {
			c.pool.Store(new(fmt.Sprint(c.Settings, c.setup)))
		}
		c.group.traffic.begin()
		defer c.group.traffic.end()
		if w := assign(r); w != nil && w.accepts() {
			return w.submit(r)
		}
	}
	for found && err == nil {
		if c.group.barrier.Load() != nil {
			c.use(r)
		}
		if err = r.pass(); err == nil {
			found, err = r.seekNext()
		}
	}
	return err == nil && r.Finish() == nil
}

// seek passes a call's statements on until it stands at one that matters, and reports whether it does.
func (r *request) seek() (bool, error) {
	if r.read(); r.matters() {
		return true, nil
	}
	if err := r.pass(); err != nil {
		return false, err
	}
	return r.seekNext()
}

func (r *request) seekNext() (bool, error) {
	if !r.Advance() {
		return false, nil
	}
	return r.seek()
}

func (r *request) read() {
	c := r.client
	if !c.InTransaction() {
		c.strict, c.snapshot = false, false
	}
	if !c.holds() {
		c.opener = r.SQL
	} else if r.SQL == c.opener && !r.Prepares && !r.Implicit() {
		c.group.reopened.Store(true)
	}
	r.statements, r.weight = sqltext.Statements(r.Source), housekeeping
	for _, statement := range r.statements {
		r.weight = max(r.weight, c.group.known().weigh(statement, c.InTransaction() || r.Several))
	}
}

func (r *request) pass() error {
	answer, err := r.Pass()
	r.client.learn(r, answer)
	if answer.SQLState == worker.Deadlock {
		r.client.group.deadlocks.Add(1)
	}
	r.client.group.host.observe(answer)
	return err
}

// matters reports whether other workers could tell when the current statement is sent.
func (r *request) matters() bool {
	c, takes := r.client, slices.ContainsFunc(r.statements, takesSnapshot)
	switch {
	case takes && c.InTransaction() && !r.Implicit() && !c.snapshot && c.keepsSnapshot():
		return true
	case r.weight == lookup: // the catalogue is data like any other to a program that changes it
		return c.group.runsDDL.Load() && !r.Prepares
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
