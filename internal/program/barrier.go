package program

import (
	"context"
	"sync"
	"time"

	"racedemo/internal/worker"
)

// poolFull is how long without a new request it takes to believe that an
// application is serving as many as it can.
const poolFull = 300 * time.Millisecond

// barrier holds the workers of a free run at their first statements, and
// releases them together. Processes start too unevenly to meet otherwise.
type barrier struct {
	crew  *crew
	seats int // how many it waits for
	open  chan struct{}

	mutex   sync.Mutex
	arrived int
	timer   *time.Timer
}

func newBarrier(c *crew, seats int) *barrier {
	return &barrier{crew: c, seats: seats, open: make(chan struct{})}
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
	wait := b.crew.stall()
	switch b.arrived++; {
	case b.arrived >= b.seats:
		wait = 0
	case b.arrived > 1 && b.crew.app != nil:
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
	if b.arrived == 1 && b.seats > 1 {
		reason := "the workers could not overlap: while one was held at its first statement, the others stalled on something outside the database"
		if b.crew.app != nil {
			reason = oneAtATime
		}
		b.crew.suspect(reason)
	}
	close(b.open)
}

// seat is a pacer that waits at the barrier.
type seat struct {
	worker.Pacer
	ctx    context.Context
	open   <-chan struct{}
	arrive func()
}

func (b *barrier) seat(ctx context.Context, pacer worker.Pacer) *seat {
	return &seat{Pacer: pacer, ctx: ctx, open: b.open, arrive: sync.OnceFunc(b.arrive)}
}

func (s *seat) Await(step worker.Step) (worker.Order, error) {
	s.arrive()
	select {
	case <-s.open:
		return s.Pacer.Await(step)
	case <-s.ctx.Done():
		return worker.Order{}, context.Cause(s.ctx)
	}
}
