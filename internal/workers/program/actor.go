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

// actor is one worker in one run: a process, and the calls made on its behalf.
// All that it tells its pacer comes from one goroutine.
type actor struct {
	group   *group
	number  int
	pacer   worker.Pacer
	door    *proxy.Proxy
	process *process

	alone    bool          // this is its run alone
	patience time.Duration // how long it may be silent; 0 is no limit
	linger   time.Duration // how long to wait for more SQL after its process has exited
	// probesUntil is when its request would have been refused, were the application not up yet.
	probesUntil time.Time

	inbox   chan *request
	pending atomic.Int32  // the calls that wait for an answer
	gone    chan struct{} // closed when it takes no more

	lines   []*line
	queue   []*request      // the calls that it has been lent and has yet to take
	left    []*request      // the lines that it has closed while they held something
	told    map[string]bool // the settings that the pacer has heard of
	history history
	trail   trail
	sources []string
	failure worker.Answer // the SQL error, since which it has done nothing but read
	readOn  bool          // it has read since then
}

// accepts reports whether the actor is to take a call. It takes one at a time,
// so a second, which might be what the first is waiting for, goes straight
// through unless the scheduler has to see it.
func (a *actor) accepts() bool {
	if a.pending.Add(1) == 1 {
		return true
	}
	a.group.overlaps.Store(true)
	a.group.missed(a.who() + " uses two connections at once, as Promise.all does on a pool, so not every order of its statements can be tried")
	if a.group.Stepped && !a.alone {
		return true
	}
	a.pending.Add(-1)
	return false
}

// submit lends a line to the actor, and reports whether its request was carried out.
func (a *actor) submit(r *request) bool {
	r.done = make(chan struct{})
	select {
	case a.inbox <- r:
	case <-a.gone:
		if r.Call != nil {
			a.group.missed(a.late())
		}
		return false
	}
	select {
	case <-r.done:
	case <-a.gone:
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

func (a *actor) who() string {
	if a.group.app != nil {
		return "the application"
	}
	return a.group.shown(a.number)
}

func (a *actor) late() string {
	if a.group.app != nil {
		return "the application sends SQL outside its requests, as a background job does, and that cannot be scheduled"
	}
	return a.who() + " still has SQL under way when it exits, and that cannot be scheduled"
}

// act takes the worker's calls until it has ended.
func (a *actor) act(ctx context.Context) error {
	r, err := a.next(ctx)
	for err == nil {
		if err = a.hangUp(); err != nil || r == nil {
			break
		}
		if r, err = a.take(ctx, r); r == nil && err == nil {
			r, err = a.next(ctx)
		}
	}
	return err
}

// next waits for the worker's next call. At the worker's end there is none.
func (a *actor) next(ctx context.Context) (*request, error) {
	if !a.alone { // alone, it is sure to be behind any call that comes meanwhile
		defer a.group.app.yield(a)
	}
	if len(a.queue) > 0 {
		return a.gather(), nil
	}
	exited := a.process.exited
	var timeout <-chan time.Time
	if a.patience > 0 {
		timeout = time.After(a.patience)
	}
	for {
		select {
		case r := <-a.inbox:
			if r.Call != nil && a.group.overlaps.Load() && a.group.Stepped && !a.alone && !r.line.holds() {
				return a.gather(r), nil
			} else if r.Call != nil {
				return r, nil
			}
			// A program does not wait for a connection to close, so it is still running.
			a.left, exited = append(a.left, r), a.process.exited
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-exited:
			wait := a.afterExit()
			if wait == 0 {
				return nil, nil
			}
			exited, timeout = nil, time.After(wait)
		case <-timeout:
			if exited == nil {
				return nil, nil
			}
			return nil, a.stalled()
		}
	}
}

// gather waits for the calls that are sent along with those that have come, and
// gives the first in the queue. Timing decides which of them arrives first, so they
// are queued by their SQL: a search stops when a schedule does not repeat itself.
func (a *actor) gather(calls ...*request) *request {
	const together = 30 * time.Millisecond
	for more, began := true, time.Now(); more; {
		select {
		case r := <-a.inbox:
			if r.Call == nil {
				a.left = append(a.left, r)
			} else {
				calls = append(calls, r)
			}
		case <-time.After(together):
			more = a.door.Connecting() && time.Since(began) < grace
		}
	}
	slices.SortFunc(calls, func(x, y *request) int { return strings.Compare(x.SQL, y.SQL) })
	calls = append(a.queue, calls...)
	a.queue = calls[1:]
	return calls[0]
}

// afterExit is how long more SQL may yet come.
func (a *actor) afterExit() time.Duration {
	if a.holding(func(l *line) bool {
		return l.holds() && !slices.ContainsFunc(a.left, func(r *request) bool { return r.line == l })
	}) {
		return grace
	}
	if a.group.app == nil && !a.process.family.alive() || a.process.err != nil && a.alone {
		return 0
	}
	return max(a.linger, 2*time.Duration(a.group.lateBy.Load()))
}

func (a *actor) holding(holds func(*line) bool) bool {
	return slices.ContainsFunc(a.lines, func(l *line) bool { return l.owner.Load() == a && holds(l) })
}

func (a *actor) stalled() error {
	silence := a.patience.Round(100 * time.Millisecond)
	switch {
	case a.alone && a.group.traffic.lineCount() == 0:
		return worker.Unsure(fmt.Sprintf("%s stalled on something outside the database, or is using its real one: "+
			"after %s it had not connected to the one in DATABASE_URL, PG* and DB_*", a.who(), silence))
	case a.alone:
		return worker.Unsure(fmt.Sprintf("%s stalled on something outside the database: run alone, it neither sent SQL nor ended for %s",
			a.group.shown(a.number), silence))
	case a.group.app != nil && len(a.sources) == 0:
		return worker.Unsure(a.group.app.full())
	}
	return worker.Unsure(fmt.Sprintf("%s stalled on something outside the database, such as a lock that another worker holds: "+
		"it neither sent SQL nor ended for %s", a.who(), silence))
}
