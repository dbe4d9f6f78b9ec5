package program

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

const oneAtATime = "the server handles one request at a time, so requests never overlapped; " +
	"give it more threads or processes, and its pool more connections"

// application is the server that --serve starts.
//
// Its SQL does not say which request it is for, so only one request at a time is
// let run: the one that has the floor. A request takes the floor before it starts
// and before it gets an answer, and yields it when its next statement arrives.
//
// The methods that actors call do nothing on a nil application.
type application struct {
	group   *group
	door    *proxy.Proxy
	process *process
	began   time.Time
	port    string
	named   bool // the requests are known to go to the port

	floor  chan struct{}
	holder atomic.Pointer[actor]

	starting atomic.Bool
	spoilt   atomic.Bool
	closed   chan struct{}
}

var (
	localPort = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d{2,5})\b`)
	givenPort = regexp.MustCompile(`\$\{?(RACEDEMO_URL|PORT)\b`)
)

// launch starts the application. The port is the one that the requests name,
// or else the one in racedemo's own PORT, or else any that is free.
func (c *group) launch(ctx context.Context) (err error) {
	c.Progress("starting the application")
	app := &application{group: c, began: time.Now(), port: os.Getenv("PORT"), floor: make(chan struct{}, 1), closed: make(chan struct{})}
	requests := strings.Join(slices.Concat(c.Commands...), " ")
	if match := localPort.FindStringSubmatch(requests); match != nil {
		app.port, app.named = match[1], true
	}
	app.named = app.named || givenPort.MatchString(requests)
	if app.port == "" {
		if app.port, err = freePort(); err != nil {
			return err
		}
	} else if app.listening() {
		return fmt.Errorf("port %s is in use, so the requests would reach another server and its real database\n"+
			"stop that server, or let racedemo choose: listen on $PORT, and send the requests to '$RACEDEMO_URL'", app.port)
	}
	app.starting.Store(true)
	c.app = app
	if app.door, err = c.listen(c.testbed, func(conn *proxy.Conn) { c.attend(conn, app.assign) }); err != nil {
		return err
	}
	if app.process, err = c.start(shell(c.Serve), app.address(c.environment(c.testbed, app.door))); err != nil {
		return err
	}
	return app.await(ctx)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(proxy.Host, "0"))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

func (app *application) listening() bool {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort("localhost", app.port), time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// await waits for the port to open, if the requests go there. Otherwise the first
// request finds out when the application is ready, or the last start has shown it.
func (app *application) await(ctx context.Context) error {
	c, limit := app.group, time.Duration(0)
	if app.named {
		limit = c.Patience
	} else if c.indelible {
		limit = 2 * c.startup
	}
	up := poll(ctx, limit, func() bool { return app.process.ended() || app.listening() })
	if err := app.trouble(ctx); err != nil || up || !app.named {
		return err
	}
	return fmt.Errorf("the application was not listening on port %s after %s\nhave it listen on $PORT%s",
		app.port, limit, quoted(app.process.report()))
}

// trouble says why there is no use in waiting for the application any longer.
func (app *application) trouble(ctx context.Context) error {
	if err := cmp.Or(context.Cause(ctx), app.group.failed()); err != nil || !app.process.ended() {
		return err
	}
	if app.process.err == nil {
		return fmt.Errorf("the application exited\n--serve needs a command that stays in the foreground%s", quoted(app.process.report()))
	}
	return fmt.Errorf("the application failed with %w%s", app.process.err, quoted(app.process.report()))
}

// settle waits until the application has finished with the database for now.
func (app *application) settle(ctx context.Context) error {
	const pause = 100 * time.Millisecond
	limit := 3 * time.Second
	if !app.named { // it may be in the middle of its migrations
		limit = app.group.Patience
	}
	began := time.Now() // it may open its port first, and only then look at the database
	if poll(ctx, limit, func() bool { return time.Since(began) > pause && app.group.traffic.quiet(pause) }) {
		return nil
	}
	return worker.Unsure("the application keeps sending SQL, or keeps a transaction open, while it has no request to serve")
}

func (app *application) address(env environment) environment {
	if app != nil {
		env["PORT"], env["RACEDEMO_URL"] = app.port, "http://"+net.JoinHostPort(proxy.Host, app.port)
	}
	return env
}

// assign says whose statement has arrived on a line.
func (app *application) assign(l *line) *actor {
	c := app.group
	if b := c.barrier.Load(); b != nil {
		b.arrive()
		select {
		case <-b.open:
		case <-app.closed:
		}
		return nil
	}
	a := app.holder.Load()
	if owner := l.owner.Load(); l.holds() && owner != nil && !closed(owner.gone) {
		a = owner
	}
	if a != nil && time.Now().Before(a.probesUntil) {
		// An application that is starting cannot answer while its SQL is held, so
		// the request fails. One that is serving the request keeps it waiting.
		select {
		case <-a.gone:
			return nil
		case <-time.After(time.Until(a.probesUntil)):
		}
	}
	if a == nil && c.watching.Load() {
		// What it changes would not be put back, so no later schedule could be trusted.
		c.fail(worker.Unsure("the application sent SQL that belongs to no one request: " +
			"it runs a background job, or a request uses two connections at once"))
	}
	return a
}

func (app *application) claim(ctx context.Context, a *actor) error {
	if app == nil || app.group.barrier.Load() != nil || app.holder.Load() == a {
		return nil
	}
	select {
	case app.floor <- struct{}{}:
		app.holder.Store(a)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (app *application) yield(a *actor) {
	if app != nil && app.holder.CompareAndSwap(a, nil) {
		<-app.floor
	}
}

// full says why a request did not start while others were under way.
func (app *application) full() string {
	if started := app.group.started.Load(); started > 1 {
		return fmt.Sprintf("the server handles only %d requests at a time, so %d never overlapped; "+
			"give it more threads or processes, and its pool more connections", started, app.group.testbed.Workers)
	}
	return oneAtATime
}

func (app *application) forgetOutput() {
	app.process.stdout.forget()
	app.process.stderr.forget()
}

func (app *application) close() {
	close(app.closed)
	if app.process != nil {
		app.process.kill()
		// The next testbed may want the same port.
		poll(context.Background(), grace, func() bool { return !app.listening() })
	}
	if app.door != nil {
		app.door.Close()
	}
}
