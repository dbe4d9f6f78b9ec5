package program

import (
	"context"
	"sync"
	"time"

	"racedemo/internal/testbed/worker"
)

// poolFull is how long without a new request it takes to believe that an
// application is serving as many as it can.
const poolFull = 300 * time.Millisecond

// barrier holds the workers of a free run at their first statements, and
// releases them together. Processes start too unevenly to meet otherwise.
type barrier struct {
	group *group
	slots int // how many it waits for
	open  chan struct{}

	mutex   sync.Mutex
	arrived int
	timer   *time.Timer
}

func newBarrier(c *group, slots int) *barrier {
	return &barrier{group: c, slots: slots, open: make(chan struct{})}
}

func (b *barrier) arrive() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if closed(b.open) {
		return
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	// The rest may be waiting for those that are held, so the wait has an end.
	wait := b.group.stall()
	switch b.arrived++; {
	case b.arrived >= b.slots:
		wait = 0
	case b.arrived > 1 && b.group.app != nil:
		wait = poolFull
	}
	b.timer = time.AfterFunc(wait, b.release)
}

func (b *barrier) release() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if closed(b.open) {
		return
	}
	if b.arrived == 1 && b.slots > 1 {
		reason := "the workers could not overlap: while one was held at its first statement, the others stalled on something outside the database"
		if b.group.app != nil {
			reason = oneAtATime
		}
		b.group.suspect(reason)
	}
	close(b.open)
}

// slot is a pacer that waits at the barrier.
type slot struct {
	worker.Pacer
	ctx    context.Context
	open   <-chan struct{}
	arrive func()
}

func (b *barrier) slot(ctx context.Context, pacer worker.Pacer) *slot {
	return &slot{Pacer: pacer, ctx: ctx, open: b.open, arrive: sync.OnceFunc(b.arrive)}
}

func (s *slot) Await(step worker.Step) (worker.Order, error) {
	s.arrive()
	select {
	case <-s.open:
		return s.Pacer.Await(step)
	case <-s.ctx.Done():
		return worker.Order{}, context.Cause(s.ctx)
	}
}
