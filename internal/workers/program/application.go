package program

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"racedemo/db/snapshot"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// application is the host that --serve starts. The workers are requests to it.
//
// Its SQL does not say which request it is for, so only one request runs at a time.
// A request takes the turn before it starts and before it gets an answer, and gives
// it up when its next statement arrives.
type application struct {
	*group
	proxy   *proxy.Proxy
	process *process
	began   time.Time
	port    string
	named   bool // the requests are known to go to the port

	saved   *snapshot.Snapshot // the starting state
	origin  *snapshot.Snapshot // the same, while recorded requests have their dry runs
	savedAt int                // how many calls there had been by then

	turnTaken chan struct{}
	current   atomic.Pointer[workerRun] // who has the turn
	working   atomic.Int32

	warm     atomic.Bool // its dry runs are over
	watching atomic.Bool // the scheduler must see every statement
	closed   chan struct{}
}

func newApplication(g *group) *application {
	return &application{group: g, began: time.Now(), turnTaken: make(chan struct{}, 1), closed: make(chan struct{})}
}

func (app *application) open(ctx context.Context) error {
	for _, phase := range []func(context.Context) error{app.launch, app.warmUp, app.probePool, app.undoRequests} {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	if app.watching.Store(app.Stepped); !app.Stepped {
		app.holdRequests(app.Slots())
	}
	return nil
}

// holdRequests lets requests run freely, once so many have reached the database.
func (app *application) holdRequests(together int) {
	// This long without a new request means that it is serving as many as it can.
	const full = 300 * time.Millisecond
	app.barrier.Store(newBarrier(app.group, together, func() time.Duration { return full }, words.OneAtATime))
}

// Work makes one request.
func (app *application) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	app.working.Add(1)
	violation, err := app.work(ctx, role.Number, pacer)
	if app.working.Add(-1) == 0 && err == nil && !app.Stepped {
		// The rules must wait for what the application does after it has answered.
		poll(ctx, app.stall(), func() bool { return app.traffic.quiet(2 * time.Duration(app.lateBy.Load())) })
	}
	return violation, err
}

func (app *application) run(ctx context.Context, w *workerRun) (*result.Violation, error) {
	w.proxy = app.proxy
	err := app.resume(ctx, w)
	if err == nil {
		err = app.execute(ctx, w)
		app.suspend(w)
	}
	if err != nil || w.holding((*client).holds) {
		app.abandoned.Store(true)
	}
	if err != nil {
		return nil, err
	}
	if w.holding((*client).InTransaction) {
		return nil, worker.Unsure(words.LeavesTransaction)
	}
	violation, err := w.violation()
	if violation != nil {
		violation.Output = excerpt(strings.TrimSpace(violation.Output + "\n" + app.process.printed()))
	}
	return violation, err
}

// assign says whose statement has arrived from a client.
func (app *application) assign(r *request) *workerRun {
	c := r.client
	if b := app.barrier.Load(); b != nil {
		b.arrive()
		select {
		case <-b.open:
		case <-app.closed:
		}
		return nil
	}
	w := app.current.Load()
	if owner := c.owner.Load(); c.holds() && owner != nil && !closed(owner.gone) {
		w = owner
	}
	if w != nil && time.Now().Before(w.probesUntil) {
		// An application that is starting cannot answer while its SQL is held, so
		// the request fails. One that is serving the request keeps it waiting.
		select {
		case <-w.gone:
			return nil
		case <-time.After(time.Until(w.probesUntil)):
		}
	}
	switch {
	case w != nil || !app.watching.Load() || app.abandoned.Load():
	case app.working.Load() > 0:
		app.surprised.Store(true)
	default: // what it changes would not be put back, so no later schedule could be trusted
		app.fail(worker.Unsure(app.lateSQL(nil)))
	}
	return w
}

func (app *application) resume(ctx context.Context, w *workerRun) error {
	if app.barrier.Load() != nil || app.current.Load() == w {
		return nil
	}
	select {
	case app.turnTaken <- struct{}{}:
		app.current.Store(w)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (app *application) suspend(w *workerRun) {
	if app.current.CompareAndSwap(w, nil) {
		<-app.turnTaken
	}
}

func (app *application) observe(answer worker.Answer) {
	if changes(answer) && !app.warm.Load() && !app.overlaps.Load() {
		app.note(words.ChangedAtStart)
	}
}

func (app *application) running() bool         { return app.process.running() }
func (*application) mayGoOn(*workerRun) bool   { return true }
func (*application) subject(*workerRun) string { return "the application" }

func (*application) lateSQL(*workerRun) string {
	return words.SQLOutsideRequests
}

func (app *application) stalled(w *workerRun) string {
	switch started := app.started.Load(); {
	case len(w.sources) > 0:
		return w.silence()
	case started > 1:
		return words.NeverOverlapped(int(started), app.testbed.Workers)
	}
	return words.OneAtATime
}

// Reset asks for a new testbed if the application has to be started again, since
// that may write to the database.
func (app *application) Reset(ctx context.Context, _ uint64) error {
	if app.abandoned.Load() || app.process.ended() {
		return worker.ErrRestart
	}
	app.started.Store(0)
	app.process.stdout.forget()
	app.process.stderr.forget()
	return cmp.Or(app.cleanPool(ctx), app.failed())
}

func (app *application) cleanPool(ctx context.Context) error {
	for _, c := range app.traffic.connected() {
		if err := c.clean(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the application.
func (app *application) Close() {
	close(app.closed)
	if app.process != nil {
		app.process.kill()
		// The next testbed may want the same port.
		poll(context.Background(), grace, func() bool { return !app.listening() })
	}
	if app.proxy != nil {
		app.proxy.Close()
	}
}
