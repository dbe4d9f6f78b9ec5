package program

import (
	"cmp"
	"context"
	"slices"
)

// crowdSize is more than the connections of the usual pools.
const crowdSize = 16

const lentOut = "the application returns a connection to its pool while it holds a transaction or an advisory lock, " +
	"so requests end up inside each other's, as with pool.query('BEGIN'); keep one connection from start to finish"

// crowd sends an application many requests at once, to see whether its pool lends
// out a connection that holds something. A search would not show that: it lets
// one request run at a time, which gets back the connection that it has just returned.
func (c *group) crowd(ctx context.Context) error {
	pooled := c.app != nil && c.traffic.anyLine(func(l *line) bool { return l.held.Load() })
	if !pooled || !c.Stepped || c.crowded || c.testbed.Workers == 1 || c.doubted() || c.reopened.Load() {
		return nil
	}
	c.crowded = true
	c.Progress("trying the application's pool")
	r := &rehearsal{group: c}
	if err := r.save(ctx); err != nil {
		return err
	}
	// Held until all have come, they exhaust a small pool. Let go as they come,
	// one may begin while another pauses between its statements.
	if err := r.rush(ctx, crowdSize); err != nil {
		return err
	}
	return r.rush(ctx, 1)
}

// rush sends the crowd, holds it until so many have reached the database, and undoes what it did.
func (r *rehearsal) rush(ctx context.Context, together int) error {
	c := r.group
	c.barrier.Store(newBarrier(c, together))
	defer c.barrier.Store(nil)
	var requests []*process
	for i := range crowdSize {
		request, err := c.startWorker(i%c.testbed.Workers+1, c.app.door)
		if err != nil {
			return err
		}
		defer request.kill()
		requests = append(requests, request)
	}
	over := poll(ctx, 2*c.stall(), func() bool {
		return c.reopened.Load() || c.traffic.quiet(0) && !slices.ContainsFunc(requests, func(p *process) bool { return !p.ended() })
	})
	if err := cmp.Or(context.Cause(ctx), c.failed()); err != nil {
		return err
	}
	if c.reopened.Load() {
		c.suspect(lentOut)
	}
	if !over || c.reopened.Load() || c.traffic.anyLine((*line).holds) {
		return ErrAgain
	}
	return r.undo(ctx)
}
