package program

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

// thread is a sequence of a worker's calls, each of which is sent after the answer to the
// one before. A worker has several when it uses several connections at once.
type thread struct {
	worker  *workerRun
	number  int
	pacer   worker.Pacer
	told    map[string]bool // the settings that the pacer has heard of
	history history
	outcome string // of its latest statement, roughly

	// These belong to whoever holds the worker's reacting.
	busy    bool    // it has a request
	hangsUp bool    // that request closes a connection
	client  *client // of its latest request
}

func (w *workerRun) thread(number int) *thread {
	for len(w.all) <= number {
		w.all = append(w.all, &thread{worker: w, number: len(w.all), told: map[string]bool{}, history: history{sent: map[string]bool{}}})
	}
	return w.all[number]
}

// tied reports whether the thread's connection holds something, so that its calls belong together.
func (t *thread) tied() bool {
	return t.client != nil && t.client.owner.Load() == t.worker && t.client.holds()
}

// run takes requests for as long as the thread has any. The first thread starts with none.
func (t *thread) run(r *request) {
	ctx := t.worker.ctx
	var err error
	if r == nil {
		r, err = t.advance(ctx, nil)
	}
	for r != nil && err == nil {
		r, err = t.take(ctx, r)
	}
	if err != nil {
		t.worker.end(t, err)
	}
}

// withTurn runs react while no other answer reaches the program.
func (t *thread) withTurn(ctx context.Context, react func() (*request, error)) (*request, error) {
	w := t.worker
	w.reacting.Lock()
	defer w.reacting.Unlock()
	if err := w.group.host.resume(ctx, w); err != nil {
		return nil, err
	}
	next, err := react()
	if err == nil && !w.dryRun { // alone, it is sure to be behind any call that comes meanwhile
		w.group.host.suspend(w)
	}
	return next, err
}

// advance lets the program have a request's answer, and returns the thread's next request, if it has one.
func (t *thread) advance(ctx context.Context, r *request) (*request, error) {
	return t.withTurn(ctx, func() (*request, error) {
		s, err := t.deliver(ctx, r)
		if err != nil {
			return nil, err
		}
		return t.dispatch(s)
	})
}

// deliver gives the program an answer, and collects the calls that follow.
func (t *thread) deliver(ctx context.Context, r *request) (situation, error) {
	w := t.worker
	s := situation{task: w.group.turn(w.number), path: w.path}
	w.collecting.Store(true)
	switch {
	case r == nil:
	case r.Call == nil:
		if close(r.done); w.over || len(w.left) > 0 || len(w.arrived) > 0 {
			w.collecting.Store(false)
			return s, nil
		}
	case r.listens():
		s.cause = "a notification"
		r.notify()
	default:
		if s.cause = r.summary; r.Prepares { // whether a driver prepares depends on the connection that it gets
			s.cause = "PREPARE " + r.summary
		} else {
			s.last = !w.pending(t)
			w.path += maphash.String(w.group.determinism.seed, r.summary+t.outcome)
		}
		s.path = w.path
		w.waited += time.Since(r.sentAt)
		w.unanswered.Add(-1)
		r.client.occupied.Store(false)
		r.Deliver()
		close(r.done)
	}
	return s, t.collect(ctx, s)
}

// dispatch gives the calls that have arrived to threads, and returns this thread's.
// If nothing is left to do, it ends the worker.
func (t *thread) dispatch(s situation) (own *request, err error) {
	w := t.worker
	if err := t.reportEffects(w.over); err != nil {
		return nil, err
	}
	t.busy = false
	alone := !slices.ContainsFunc(w.all, func(t *thread) bool { return t.busy }) && !w.owed()
	joins := alone && w.concurrent && w.group.reactions.joins(s)
	assigned := t.assign()
	w.mutex.Lock()
	w.concurrent = !alone || len(assigned) > 1
	w.mutex.Unlock()
	for _, next := range assigned {
		if next.thread != t {
			next.thread.pacer = w.threads.Start(next.thread.number)
		}
		if joins {
			w.threads.Follows(next.thread.number, w.untied()...)
		}
		if next.thread == t {
			own = next.request
		} else {
			w.spawn(next.thread, next.request)
		}
	}
	switch {
	case own != nil:
	case w.pending(nil):
		w.threads.Stop(t.number, t.tied() && t.client.InTransaction())
	default:
		w.did("its end")
		w.end(t, nil)
	}
	return own, nil
}

func (w *workerRun) untied() (numbers []int) {
	for _, t := range w.all {
		if !t.tied() {
			numbers = append(numbers, t.number)
		}
	}
	return numbers
}

func (w *workerRun) spawn(t *thread, r *request) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.ctx.Err() == nil {
		w.running.Go(func() { t.run(r) })
	}
}

type assignment struct {
	thread  *thread
	request *request
}

// assign finds threads for the requests that have arrived. The thread that was just answered goes on if it can.
func (t *thread) assign() (assigned []assignment) {
	w := t.worker
	give := func(to *thread, r *request) {
		to.busy, to.hangsUp, to.client, assigned = true, r.Call == nil, r.client, append(assigned, assignment{to, r})
		if r.client.owner.Store(w); r.Call != nil && !r.listens() {
			w.adopt(r.client)
		}
	}
	holder := func(r *request) *thread {
		if i := slices.IndexFunc(w.all, func(t *thread) bool { return t.client == r.client && t.tied() }); i >= 0 {
			return w.all[i]
		} else if w.threads == nil || r.Call == nil {
			return t
		}
		return nil
	}
	// A program that closes a connection counts on its locks being free for what it sends next.
	if slices.ContainsFunc(w.all, func(t *thread) bool { return t.busy && t.hangsUp }) {
		return nil
	}
	if len(w.left) > 0 {
		r := slices.MinFunc(w.left, func(a, b *request) int { return cmp.Compare(holder(a).number, holder(b).number) })
		w.left = slices.DeleteFunc(w.left, func(other *request) bool { return other == r })
		give(holder(r), r)
		return assigned
	}
	w.arrived = slices.DeleteFunc(w.arrived, func(r *request) bool {
		to := holder(r)
		if to == nil || to.busy {
			return false
		}
		give(to, r)
		return true
	})
	if len(w.arrived) == 0 || w.threads == nil {
		return assigned
	}
	free := w.free(t, len(w.arrived))
	for i, to := range free {
		give(to, w.arrived[i])
	}
	w.arrived = w.arrived[len(free):]
	return assigned
}

// free returns up to so many threads that can take a new call, lowest first. If preferred is free, it is one of them.
func (w *workerRun) free(preferred *thread, wanted int) (free []*thread) {
	isFree := func(t *thread) bool { return t != nil && !t.busy && !t.tied() }
	if isFree(preferred) {
		free = append(free, preferred)
	}
	for number := 0; len(free) < wanted && number < w.threads.MaxThreads(); number++ {
		if t := w.thread(number); t != preferred && isFree(t) {
			free = append(free, t)
		}
	}
	if len(free) < wanted {
		w.group.missed(words.TooManyConnections(w.group.host.subject(w), w.threads.MaxThreads()))
	}
	slices.SortFunc(free, func(a, b *thread) int { return cmp.Compare(a.number, b.number) })
	return free
}

// startLate starts a thread for a call that had to wait for a connection. It runs in the turn of whichever request let one go.
func (w *workerRun) startLate(r *request, cause *thread) error {
	free := w.free(nil, 1)
	if len(free) == 0 {
		return worker.Unsure(words.TooManyLateConnections)
	}
	t := free[0]
	t.busy, t.hangsUp, t.client, t.pacer = true, false, r.client, w.threads.StartLate(t.number, cause.number)
	r.client.owner.Store(w)
	w.adopt(r.client)
	w.spawn(t, r)
	return nil
}

func (w *workerRun) adopt(c *client) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !slices.Contains(w.clients, c) {
		w.clients = append(w.clients, c)
	}
}
