package program

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// workerRun is one worker in one run: a process, and the calls made on its behalf.
type workerRun struct {
	group   *group
	number  int
	pacer   worker.Pacer
	threads worker.Threads // nil in a free run, which follows one call at a time
	proxy   *proxy.Proxy
	process *process

	dryRun   bool
	patience time.Duration // how long it may be silent; 0 is no limit
	linger   time.Duration // how long to wait for more SQL after its process has exited
	// probesUntil is when its request would have been refused, were the application not up yet.
	probesUntil time.Time

	inbox      chan *request
	unanswered atomic.Int32
	collecting atomic.Bool   // its calls are being waited for
	gone       chan struct{} // closed when it takes no more

	ctx     context.Context // of its threads
	stop    context.CancelFunc
	running sync.WaitGroup
	ending  sync.Once
	err     error

	// The program gets one answer at a time, and the thread that gives it holds this.
	reacting sync.Mutex
	all      []*thread
	arrived  []*request // the calls that no thread has taken yet
	left     []*request // the clients that it has closed while they held something
	over     bool       // its process has exited, and no more calls will come
	path     uint64
	effects  int
	waited   time.Duration // for its answers, in all
	silent   time.Duration // for how long, if it has stalled

	// Threads that a lock has woken report at the same time.
	mutex      sync.Mutex
	clients    []*client
	past       past
	concurrent bool // it has had several calls pending since it last had none
	sources    []string
	failure    worker.Answer // the SQL error, since which it has done nothing but read
	readOn     bool          // it has read since then
	leftChild  bool          // a process that it started outlived it
}

// accepts reports whether the worker is to take a call. In a free run a second
// call, which might be what the first is waiting for, goes straight through.
func (w *workerRun) accepts() bool {
	if w.unanswered.Add(1) == 1 || w.threads != nil {
		return true
	}
	w.unanswered.Add(-1)
	return false
}

// submit hands a request to the worker, and reports whether it was carried out.
func (w *workerRun) submit(r *request) bool {
	r.done, r.sentAt = make(chan struct{}), time.Now()
	switch {
	case r.Call == nil || w.threads == nil || w.collecting.Load() || closed(w.gone):
	case w.dryRun: // it is taken after the next answer
		w.group.reactions.forget(false)
		w.group.overlaps.Store(true)
		w.group.determinism.forget()
		w.mutex.Lock()
		w.past = past{}
		w.mutex.Unlock()
	default:
		w.group.surprised.Store(true)
	}
	select {
	case w.inbox <- r:
	case <-w.gone:
		if r.Call != nil && w.err == nil {
			w.group.missed(w.group.host.lateSQL(w))
		}
		return false
	}
	select {
	case <-r.done:
	case <-w.gone:
		select { // a call that had waited for a connection may be another worker's
		case <-r.done:
		case <-cmp.Or(r.client.owner.Load(), w).gone:
		}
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

// act takes the worker's calls until it has ended.
func (w *workerRun) act(ctx context.Context) error {
	w.mutex.Lock()
	w.ctx, w.stop = context.WithCancel(ctx)
	w.mutex.Unlock()
	first := w.thread(0)
	first.pacer, first.busy = w.pacer, true
	first.run(nil)
	<-w.ctx.Done()
	w.end(first, context.Cause(ctx)) // in case all its threads were idle
	w.running.Wait()
	w.stopListening()
	return w.err
}

// end ends the worker with a thread's turn.
func (w *workerRun) end(t *thread, err error) {
	w.ending.Do(func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.group.abandoned.CompareAndSwap(false, err != nil)
		if w.err = err; w.threads != nil {
			w.threads.End(t.number)
		}
		w.stop()
	})
}

// pending reports whether the worker has a call that is yet to be answered, other than on one thread.
func (w *workerRun) pending(except *thread) bool {
	return len(w.arrived) > 0 || slices.ContainsFunc(w.all, func(t *thread) bool { return t.busy && t != except }) || w.owed()
}

func (w *workerRun) holding(holds func(*client) bool) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.ContainsFunc(w.clients, func(c *client) bool { return c.owner.Load() == w && holds(c) })
}
