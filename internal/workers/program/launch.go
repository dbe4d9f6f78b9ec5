package program

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

var (
	localPort = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d{2,5})\b`)
	givenPort = regexp.MustCompile(`\$\{?(RACEDEMO_URL|PORT)\b`)
)

// launch starts the application. The port is the one that the requests name,
// or else the one in racedemo's own PORT, or else any that is free.
func (app *application) launch(ctx context.Context) (err error) {
	app.Progress("starting the application")
	requests := strings.Join(slices.Concat(app.Commands...), " ")
	app.port, app.named = os.Getenv("PORT"), givenPort.MatchString(requests) || len(app.Requests) > 0
	if match := localPort.FindStringSubmatch(requests); match != nil {
		app.port, app.named = match[1], true
	}
	if app.port == "" {
		if app.port, err = freePort(); err != nil {
			return err
		}
	} else if app.listening() {
		return fmt.Errorf("port %s is in use, so the requests would reach another server and its real database\n"+
			"stop that server, or let racedemo choose: listen on $PORT, and send the requests to '$RACEDEMO_URL'", app.port)
	}
	app.variables = environment{"PORT": app.port, "RACEDEMO_URL": "http://" + net.JoinHostPort(proxy.Host, app.port)}
	if app.proxy, err = app.listen(app.testbed, app.Rewrite, func(conn *proxy.Conn) { app.serveClient(conn, app.assign) }); err != nil {
		return err
	}
	env := app.environment(app.testbed, app.proxy)
	maps.Copy(env, app.variables)
	if app.process, err = app.start(shell(app.Serve), env); err != nil {
		return err
	}
	return app.awaitPort(ctx)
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

// awaitPort waits for the port to open, if the requests go there. Otherwise the first
// request finds out when the application is ready, or the last start has shown it.
func (app *application) awaitPort(ctx context.Context) error {
	var limit time.Duration
	if app.named {
		limit = app.Patience
	} else if app.irreversible {
		limit = 2 * app.startup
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
	if err := cmp.Or(context.Cause(ctx), app.failed()); err != nil || !app.process.ended() {
		return err
	}
	if app.process.err == nil {
		return fmt.Errorf("the application exited\n--serve needs a command that stays in the foreground%s", quoted(app.process.report()))
	}
	return fmt.Errorf("the application failed with %w%s", app.process.err, quoted(app.process.report()))
}

// awaitQuiet waits until the application has finished with the database for now.
func (app *application) awaitQuiet(ctx context.Context) error {
	const pause = 100 * time.Millisecond
	limit := 3 * time.Second
	if !app.named { // it may be in the middle of its migrations
		limit = app.Patience
	}
	began := time.Now() // it may open its port first, and only then look at the database
	if poll(ctx, limit, func() bool { return time.Since(began) > pause && app.traffic.quiet(pause) }) {
		return nil
	}
	return worker.Unsure(words.NeverIdle)
}

// warmUp gives each request its dry run. A restarted application gets one more,
// since a first request loads what later ones keep.
func (app *application) warmUp(ctx context.Context) error {
	defer app.warm.Store(true)
	attempt := app.firstRequest
	dryRun := func(number int) error {
		w, violation, err := attempt(ctx, number)
		attempt = func(ctx context.Context, number int) (*workerRun, *result.Violation, error) {
			return app.request(ctx, number, false)
		}
		if err != nil {
			return err
		}
		if violation == nil && len(w.sources) == 0 && !app.Scan {
			return neverConnected("to serve "+app.shown(number)+", the application", w.process.report())
		}
		if err := app.vetDryRun(w, violation, app.traffic.clientCount() > 0); err != nil {
			return err
		}
		if len(app.Requests) > 0 && !app.abandoned.Load() {
			app.origin = app.saved
			return nil
		}
		return app.undo(ctx)
	}
	switch {
	case app.dryRuns < app.dryRunsNeeded():
		return app.eachDryRun(dryRun)
	case app.irreversible:
		return app.awaitQuiet(ctx)
	}
	if app.Scan {
		app.assigned = []int{0}
	}
	return dryRun(1)
}

// firstRequest repeats a request for as long as the application seems not to be ready for it.
func (app *application) firstRequest(ctx context.Context, number int) (*workerRun, *result.Violation, error) {
	const unready = 5 * time.Second // with its port open, it may yet answer 503 for a while
	deadline := time.Now().Add(app.Patience)
	for first := true; ; first = false {
		if err := app.save(ctx); err != nil {
			return nil, nil, err
		}
		open := app.listening()
		if open && time.Until(deadline) > unready {
			deadline = time.Now().Add(unready)
		}
		w, violation, err := app.request(ctx, number, !open || !first)
		app.startup = time.Since(app.began)
		if err != nil || len(w.sources) > 0 || time.Now().After(deadline) {
			return w, violation, err
		}
		// A script may take a refused connection for success. But the request may also have been
		// served from the real database, so it is sent again only once the port has opened.
		if violation == nil && (open ||
			!poll(ctx, time.Until(deadline), func() bool { return app.listening() || app.process.ended() })) {
			return w, nil, nil
		}
		time.Sleep(100 * time.Millisecond)
		if err := app.trouble(ctx); err != nil {
			return nil, nil, err
		}
	}
}

// request is one dry run. With probes, the application may still be starting.
func (app *application) request(ctx context.Context, number int, probes bool) (*workerRun, *result.Violation, error) {
	w := app.newDryRun(number)
	if _, seen := app.profiles[app.turn(number)]; app.Stepped && !seen && (app.dryRuns == 1 || !app.fetches(number)) {
		w.linger = grace
	}
	if probes {
		w.probesUntil = time.Now().Add(grace + app.longest)
	}
	violation, err := app.timeDryRun(ctx, w)
	return w, violation, err
}

// save keeps the starting state, which includes whatever the application has written so far.
func (app *application) save(ctx context.Context) (err error) {
	for app.saved == nil || app.savedAt != app.traffic.callCount() {
		if err := app.awaitQuiet(ctx); err != nil {
			return err
		}
		if err := app.loadNames(ctx); err != nil { // it may have made tables of its own
			return err
		}
		app.traffic.still.Lock()
		app.savedAt = app.traffic.callCount()
		app.saved, err = app.testbed.Snapshot(ctx)
		if app.traffic.still.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// undo puts the starting state back.
func (app *application) undo(ctx context.Context) error {
	if app.abandoned.Load() {
		app.irreversible = true
		return ErrRestartTrial
	}
	if err := app.cleanPool(ctx); err != nil {
		return err
	}
	return app.restore(ctx, app.saved)
}
