package program

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// grace is how long a worker's connections get to finish once its process has exited.
const grace = time.Second

// workerRun is one worker in one run: a process, and the calls made on its behalf.
// All that it tells its pacer comes from one goroutine.
type workerRun struct {
	group   *group
	number  int
	pacer   worker.Pacer
	proxy   *proxy.Proxy
	process *process

	dryRun   bool
	patience time.Duration // how long it may be silent; 0 is no limit
	linger   time.Duration // how long to wait for more SQL after its process has exited
	// probesUntil is when its request would have been refused, were the application not up yet.
	probesUntil time.Time

	inbox   chan *request
	pending atomic.Int32  // the calls that wait for an answer
	gone    chan struct{} // closed when it takes no more

	clients   []*client
	queue     []*request      // the calls that it has been handed and has yet to take
	left      []*request      // the clients that it has closed while they held something
	told      map[string]bool // the settings that the pacer has heard of
	history   history
	past      past
	sources   []string
	effects   int
	failure   worker.Answer // the SQL error, since which it has done nothing but read
	leftChild bool          // a process that it started outlived it
	readOn    bool          // it has read since then
}

// accepts reports whether the worker is to take a call. It takes one at a time,
// so a second, which might be what the first is waiting for, goes straight
// through unless the scheduler has to see it.
func (w *workerRun) accepts() bool {
	if w.pending.Add(1) == 1 {
		return true
	}
	w.group.overlaps.Store(true)
	w.group.missed(w.group.host.subject(w) + " uses two connections at once, as Promise.all does on a pool, so not every order of its statements can be tried")
	if w.group.Stepped && !w.dryRun {
		return true
	}
	w.pending.Add(-1)
	return false
}

// submit hands a request to the worker, and reports whether it was carried out.
func (w *workerRun) submit(r *request) bool {
	r.done = make(chan struct{})
	select {
	case w.inbox <- r:
	case <-w.gone:
		if r.Call != nil {
			w.group.missed(w.group.host.lateSQL(w))
		}
		return false
	}
	select {
	case <-r.done:
	case <-w.gone:
	}
	return closed(r.done)
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// act takes the worker's calls until it has ended.
func (w *workerRun) act(ctx context.Context) error {
	r, err := w.next(ctx)
	for err == nil {
		if err = w.reportEffects(r == nil); err != nil {
			break
		}
		if err = w.hangUp(); err != nil || r == nil {
			break
		}
		if r, err = w.take(ctx, r); r == nil && err == nil {
			r, err = w.next(ctx)
		}
	}
	return err
}

// next waits for the worker's next call. At the worker's end there is none.
func (w *workerRun) next(ctx context.Context) (*request, error) {
	if !w.dryRun { // alone, it is sure to be behind any call that comes meanwhile
		defer w.group.host.suspend(w)
	}
	if len(w.queue) > 0 {
		return w.gather(), nil
	}
	exited := w.process.exited
	var timeout <-chan time.Time
	if w.patience > 0 {
		timeout = time.After(w.patience)
	}
	for {
		select {
		case r := <-w.inbox:
			if r.Call != nil && w.group.overlaps.Load() && w.group.Stepped && !w.dryRun && !r.client.holds() {
				return w.gather(r), nil
			} else if r.Call != nil {
				return r, nil
			}
			// A program does not wait for a connection to close, so it is still running.
			w.left, exited = append(w.left, r), w.process.exited
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-exited:
			wait := w.afterExit()
			if wait == 0 {
				return nil, nil
			}
			exited, timeout = nil, time.After(wait)
		case <-timeout:
			if exited == nil {
				return nil, nil
			}
			return nil, w.stalled()
		}
	}
}

// gather waits for the calls that are sent along with those that have come, and
// gives the first in the queue. Timing decides which of them arrives first, so they
// are queued by their SQL: a search stops when a schedule does not repeat itself.
func (w *workerRun) gather(calls ...*request) *request {
	const together = 30 * time.Millisecond
	for more, began := true, time.Now(); more; {
		select {
		case r := <-w.inbox:
			if r.Call == nil {
				w.left = append(w.left, r)
			} else {
				calls = append(calls, r)
			}
		case <-time.After(together):
			more = connecting(w.proxy) && time.Since(began) < grace
		}
	}
	slices.SortFunc(calls, func(x, y *request) int { return strings.Compare(x.SQL, y.SQL) })
	calls = append(w.queue, calls...)
	w.queue = calls[1:]
	return calls[0]
}

func connecting(p *proxy.Proxy) bool {
	_, busy := p.Activity()
	return busy
}

// afterExit is how long more SQL may yet come.
func (w *workerRun) afterExit() time.Duration {
	if w.holding(func(c *client) bool {
		return c.holds() && !slices.ContainsFunc(w.left, func(r *request) bool { return r.client == c })
	}) {
		return grace
	}
	if !w.group.host.mayGoOn(w) || w.process.err != nil && w.dryRun {
		return 0
	}
	return max(w.linger, 2*time.Duration(w.group.lateBy.Load()))
}

func (w *workerRun) holding(holds func(*client) bool) bool {
	return slices.ContainsFunc(w.clients, func(c *client) bool { return c.owner.Load() == w && holds(c) })
}

func (w *workerRun) stalled() error {
	silence := w.patience.Round(100 * time.Millisecond)
	switch {
	case w.dryRun && w.group.traffic.clientCount() == 0:
		return worker.Unsure(fmt.Sprintf("%s stalled on something outside the database: "+
			"after %s it had not connected to the one in DATABASE_URL, PG* and DB_*", w.group.host.subject(w), silence))
	case w.dryRun:
		return worker.Unsure(fmt.Sprintf("%s stalled on something outside the database: run alone, it neither sent SQL nor ended for %s",
			w.group.shown(w.number), silence))
	}
	return worker.Unsure(w.group.host.stalled(w))
}

func (w *workerRun) silence() string {
	return fmt.Sprintf("%s stalled on something outside the database, such as a lock that another worker holds: "+
		"it neither sent SQL nor ended for %s", w.group.host.subject(w), w.patience.Round(100*time.Millisecond))
}
