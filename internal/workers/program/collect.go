package program

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

// grace is how long a worker's connections get to finish once its process has exited.
const grace = time.Second

// collect waits for all the calls that the program sends in reaction to an answer on a thread, and queues them.
func (t *thread) collect(ctx context.Context, s situation) error {
	w, g := t.worker, t.worker.group
	defer w.collecting.Store(false)
	before, othersPending := len(w.arrived), w.pending(t)
	if !othersPending {
		if err := t.awaitFirst(ctx, s); err != nil {
			return err
		}
	}
	if w.careful() && (othersPending || !w.owed() || len(w.arrived) > 0) && !slices.ContainsFunc(w.arrived, (*request).listens) && (!w.over || g.afterAnswer.Load()) {
		if err := t.awaitRest(ctx, s, before, othersPending); err != nil {
			return err
		}
		w.over = w.over && len(w.arrived) == 0
	}
	if g.surprised.Load() {
		return g.startOver()
	}
	// Timing decides which of them comes first, and must not decide anything else.
	slices.SortStableFunc(w.arrived[before:], func(a, b *request) int {
		return cmp.Or(cmp.Compare(a.order(), b.order()), cmp.Compare(a.SQL, b.SQL))
	})
	return nil
}

// generated matches values that are long enough to be tokens or times, which differ from run to run.
var generated = regexp.MustCompile(`'[^']{16,}'|\d{10,}|\d\.\d{6,}`)

func (r *request) order() string { return generated.ReplaceAllString(r.SQL, "?") }

// careful reports whether the worker may send more than one call at a time.
func (w *workerRun) careful() bool {
	return w.threads != nil && (w.group.overlaps.Load() || w.dryRun && (w.group.Serve != "" || w.proxy.Clients() > 1))
}

// receive takes in a request from the worker's inbox.
func (w *workerRun) receive(r *request) error {
	if r.Call == nil {
		w.left = append(w.left, r)
		return nil
	}
	r.client.occupied.Store(true)
	if owner := w.group.pool.claim(r); owner != nil {
		return owner.worker.startLate(r, owner)
	}
	r.client.owner.Store(w)
	w.arrived = append(w.arrived, r)
	return nil
}

// awaitFirst waits, while nothing is pending, for the worker's next call or its end.
func (t *thread) awaitFirst(ctx context.Context, s situation) error {
	const step = 20 * time.Millisecond
	w, g := t.worker, t.worker.group
	tick := time.NewTicker(step)
	defer tick.Stop()
	var silent time.Duration // only while it is not at work, so that a slow machine is no stall
	var lingered <-chan time.Time
	for exited := w.process.exited; !w.pending(t); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case r := <-w.inbox:
			if err := w.receive(r); err != nil {
				return err
			}
			exited = w.process.exited // there may be less to wait for now
		case <-exited:
			if exited, lingered = nil, time.After(w.afterExit()); w.afterExit() == 0 {
				w.over = true
				return nil
			}
		case <-lingered:
			w.over = true
			return nil
		case <-tick.C:
			if exited == nil || w.patience == 0 || w.atWork() {
				continue
			}
			silent += step
			switch listener := w.listener(); {
			case g.surprised.Load():
				return g.startOver()
			case silent >= g.reactions.caution().quiet*2 && g.pool.owe(t, s, g.reactions.guessFirst(s)):
			case listener != nil && (silent >= time.Second || g.waitsAt(s)):
				g.waitingPlaces.Store(s, true)
				w.arrived = append(w.arrived, &request{client: listener, Call: notificationWait})
			case silent >= t.patience():
				return w.stalled(silent)
			}
		}
	}
	return nil
}

// awaitRest waits for the calls that are sent together with those that have come.
func (t *thread) awaitRest(ctx context.Context, s situation, before int, othersPending bool) error {
	const step = time.Millisecond
	w, g := t.worker, t.worker.group
	caution := g.reactions.caution()
	tick := time.NewTicker(step)
	defer tick.Stop()
	// Quiet is counted in looks and not by the clock, which runs on while racedemo itself waits for a processor.
	var quiet time.Duration
	var came reaction
	activity, _ := w.proxy.Activity()
	// A program may be busy for ever with something else.
	for giveUp := time.Now().Add(grace + 10*caution.quiet); ; {
		came = came[:0]
		for _, r := range w.arrived[before:] {
			came = append(came, r.summary)
		}
		known, missing := g.reactions.compare(s, came)
		needed := caution.quiet
		switch full := g.pool.full(); {
		case full && g.pool.atLimit() && len(came) > 0 && missing != nil:
			needed = 0
		case !full && (missing != nil || g.pool.owes()):
			needed *= 5
		case missing == nil && known && caution.remember && len(came) > 0:
			needed = 0
		case missing == nil && known && caution.remember:
			needed = step // it has only to take the answer in
		}
		if quiet >= needed || time.Now().After(giveUp) {
			break
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case r := <-w.inbox:
			if err := w.receive(r); err != nil {
				return err
			}
			quiet = 0
		case <-tick.C:
			quiet += step
			if now, _ := w.proxy.Activity(); now != activity || (quiet >= needed || quiet%(5*step) == 0) && w.atWork() {
				activity, quiet = now, 0
			}
		}
	}
	if g.pool.owes() && !g.pool.full() {
		g.surprised.Store(true) // a call was taken to be waiting for a connection, and was not
	}
	if len(came) > 1 || len(came) > 0 && othersPending {
		g.overlaps.Store(true)
	}
	if slices.Sort(came); !t.owed() && !g.pool.owe(t, s, g.reactions.guess(s, came)) {
		g.reactions.record(s, came, othersPending)
	}
	return nil
}

// atWork reports whether the program is computing, or waits for the proxy to do something unpaced.
func (w *workerRun) atWork() bool {
	_, busy := w.proxy.Activity()
	return busy || w.process.running() || w.group.host.running()
}

// afterExit is how long more SQL may yet come.
func (w *workerRun) afterExit() time.Duration {
	if w.holding(func(c *client) bool {
		return c.holds() && !slices.ContainsFunc(w.left, func(r *request) bool { return r.client == c })
	}) {
		return grace
	}
	if !w.group.host.mayGoOn(w) || w.process.err != nil && w.dryRun {
		return 0
	}
	return max(w.linger, 2*time.Duration(w.group.lateBy.Load()))
}

// patience is how long the worker may be silent. One that has just been refused may be sleeping before it tries again.
func (t *thread) patience() time.Duration {
	if t.history.fruitless {
		return t.worker.group.Patience
	}
	return t.worker.patience
}

func (w *workerRun) stalled(silent time.Duration) error {
	w.silent = silent.Round(100 * time.Millisecond)
	switch {
	case w.dryRun && w.group.traffic.clientCount() == 0:
		return worker.Unsure(words.NeverConnected(w.group.host.subject(w), w.silent))
	case w.dryRun:
		return worker.Unsure(words.StallsAlone(w.group.shown(w.number), w.silent))
	}
	return worker.Unsure(w.group.host.stalled(w))
}

func (w *workerRun) silence() string {
	return words.Stalls(w.group.host.subject(w), w.silent)
}

// learnFromSurprise ends a search in which a call came when nobody was waiting for it. Its
// schedules may have left that call out, so the next search waits more carefully.
func (g *group) learnFromSurprise() error {
	g.determinism.forget()
	g.mutex.Lock()
	g.doubt = g.doubtAtStart
	g.mutex.Unlock()
	if g.reactions.forget(g.overlaps.Swap(true)) {
		return ErrRestartTrial
	}
	return worker.Unsure(words.UnexplainedSQL)
}
