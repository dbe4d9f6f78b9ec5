package program

import (
	"cmp"
	"context"
	"slices"
)

// probeRequests is more than the connections of the usual pools.
const probeRequests = 16

const sharedConnection = "the application returns a connection to its pool while it holds a transaction or an advisory lock, " +
	"so requests end up inside each other's, as with pool.query('BEGIN'); keep one connection from start to finish"

// probePool sends many requests at once, to see whether the pool reuses a connection
// that still holds something. A search would not show that: it lets one request run
// at a time, which gets back the connection that it has just returned.
func (app *application) probePool(ctx context.Context) error {
	pooled := app.traffic.anyClient(func(c *client) bool { return c.held.Load() })
	if !pooled || !app.Stepped || app.poolProbed || app.testbed.Workers == 1 || app.doubted() || app.reopened.Load() {
		return nil
	}
	app.poolProbed, app.assigned = true, nil
	app.Progress("trying the application's pool")
	if err := app.save(ctx); err != nil {
		return err
	}
	// Held until all have come, they exhaust a small pool. Let go as they come,
	// one may begin while another pauses between its statements.
	if err := app.burst(ctx, probeRequests); err != nil {
		return err
	}
	return app.burst(ctx, 1)
}

// burst sends the requests, holds them until so many have reached the database, and undoes what they did.
func (app *application) burst(ctx context.Context, together int) error {
	app.holdRequests(together)
	defer app.barrier.Store(nil)
	var requests []*process
	for i := range probeRequests {
		request, err := app.startWorker(i%max(app.testbed.Workers, app.tasks())+1, app.proxy)
		if err != nil {
			return err
		}
		defer request.kill()
		requests = append(requests, request)
	}
	over := poll(ctx, 2*app.stall(), func() bool {
		return app.reopened.Load() || app.traffic.quiet(0) && !slices.ContainsFunc(requests, func(p *process) bool { return !p.ended() })
	})
	if err := cmp.Or(context.Cause(ctx), app.failed()); err != nil {
		return err
	}
	if app.reopened.Load() {
		app.distrust(sharedConnection)
	}
	if !over || app.reopened.Load() || app.traffic.anyClient((*client).holds) {
		return ErrRestartTrial
	}
	return app.undo(ctx)
}
