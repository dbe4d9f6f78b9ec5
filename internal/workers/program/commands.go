package program

import (
	"context"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// commands is the host in which each worker's process sends its own SQL.
type commands struct{ *group }

func (c commands) open(ctx context.Context) error {
	if !c.Stepped {
		c.barrier.Store(newBarrier(c.group, c.Slots(), c.stall,
			"the workers could not overlap: while one was held at its first statement, the others stalled on something outside the database"))
	}
	if c.dryRuns == c.dryRunsNeeded() {
		return nil
	}
	saved, err := c.testbed.Snapshot(ctx)
	if err != nil {
		return err
	}
	return c.eachDryRun(func(number int) error {
		w, before := c.newDryRun(number), c.traffic.clientCount()
		w.linger, w.past = grace, past{worker: number}
		violation, err := c.timeDryRun(ctx, w)
		if err != nil {
			return err
		}
		if err := c.vetDryRun(w, violation, c.traffic.clientCount() > before); err != nil {
			return err
		}
		if w.leftChild {
			c.missed(words.LeavesProcess(c.subject(w)))
		}
		if c.Stepped && w.process.endedAt.Sub(c.traffic.lastCall()) > 3*time.Second {
			c.note(words.SlowExit(c.subject(w)))
		}
		return c.restore(ctx, saved)
	})
}

// Work runs one process to its end.
func (c commands) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	if !c.Stepped {
		held := c.barrier.Load().hold(ctx, pacer)
		defer held.arrive()
		pacer = held
	}
	return c.work(ctx, role.Number, pacer)
}

// run gives the worker a port of its own, so that a connection says whose it is.
func (c commands) run(ctx context.Context, w *workerRun) (_ *result.Violation, err error) {
	w.proxy, err = c.listen(c.testbed, c.Rewrite, func(conn *proxy.Conn) { c.serveClient(conn, func(*request) *workerRun { return w }) })
	if err != nil {
		return nil, err
	}
	defer w.proxy.Close()
	if err := c.execute(ctx, w); err != nil {
		return nil, err
	}
	return w.violation()
}

func (c commands) mayGoOn(w *workerRun) bool   { return w.process.tree.alive() }
func (c commands) subject(w *workerRun) string { return c.shown(w.number) }

func (c commands) lateSQL(w *workerRun) string {
	return words.ExitsEarly(c.subject(w))
}

func (c commands) stalled(w *workerRun) string { return w.silence() }

// Processes are independent of each other, and each starts afresh.

func (commands) resume(context.Context, *workerRun) error { return nil }
func (commands) suspend(*workerRun)                       {}
func (commands) running() bool                            { return false }
func (commands) observe(worker.Answer)                    {}
func (commands) Reset(context.Context, uint64) error      { return nil }
func (commands) Close()                                   {}
