package program

import (
	"context"
	"sync"
	"time"

	"racedemo/internal/testbed/worker"
)

// barrier holds the workers of a free run at their first statements, and
// releases them together. Processes start too unevenly to meet otherwise.
type barrier struct {
	group  *group
	slots  int                  // how many it waits for
	gap    func() time.Duration // how long it waits for each after the second
	serial string               // the reason to give if only one arrives
	open   chan struct{}

	mutex   sync.Mutex
	arrived int
	timer   *time.Timer
}

func newBarrier(g *group, slots int, gap func() time.Duration, serial string) *barrier {
	return &barrier{group: g, slots: slots, gap: gap, serial: serial, open: make(chan struct{})}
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
	case b.arrived > 1:
		wait = b.gap()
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
		b.group.distrust(b.serial)
	}
	close(b.open)
}

// heldPacer is a pacer that waits at the barrier.
type heldPacer struct {
	worker.Pacer
	ctx    context.Context
	open   <-chan struct{}
	arrive func()
}

func (b *barrier) hold(ctx context.Context, pacer worker.Pacer) *heldPacer {
	return &heldPacer{Pacer: pacer, ctx: ctx, open: b.open, arrive: sync.OnceFunc(b.arrive)}
}

func (s *heldPacer) Await(step worker.Step) (worker.Order, error) {
	s.arrive()
	select {
	case <-s.open:
		return s.Pacer.Await(step)
	case <-s.ctx.Done():
		return worker.Order{}, context.Cause(s.ctx)
	}
}
