package schedule

import (
	"cmp"
	"slices"
	"time"
)

// Each waiter looks for a deadlock once, deadlock_timeout after it began to wait,
// and the one that finds it is the victim. So timing chooses the victim: the worker
// that closes the cycle if the others have looked already, and else the first to look.
const (
	// quickDeadlocks makes PostgreSQL look as soon as a wait begins.
	quickDeadlocks = time.Millisecond
	// slowDeadlocks leaves time for a cycle to close before an earlier waiter looks. It doubles with each try.
	slowDeadlocks = 25 * time.Millisecond
	// victimTries is how often a schedule is run for the victim that it names.
	victimTries = 6
)

// Deadlock is a cycle of waits that PostgreSQL broke.
type Deadlock struct {
	// Cycle starts with the victim.
	Cycle []int
	// Earlier holds the members that were waiting before the cycle closed. Any of them could be the victim.
	Earlier Set
	// ByChance means that two members woke in the same step, so that their speed decided whether they met.
	ByChance bool
}

// delay waits before a step for as long as earlier tries have shown it must, so
// that the right worker finds a deadlock.
func (r *Run) delay() {
	timeout := r.runner.deadlockTimeoutInForce()
	switch {
	case r.timing.afterLook[r.tick]:
		margin := time.Millisecond << min(max(r.try-2, 0), 5)
		time.Sleep(time.Until(r.lastWait.Add(timeout + margin)))
	case r.timing.beforeLook[r.tick]:
		time.Sleep(time.Until(r.lastWait.Add(timeout / 4)))
	case r.runner.deadlocks && r.victim == 0 && timeout == quickDeadlocks:
		// Where deadlocks are known to happen, a short delay costs less than running the schedule again.
		time.Sleep(time.Until(r.lastWait.Add(timeout + time.Millisecond)))
	}
}

// wrongVictim reports whether a deadlock ended otherwise than the schedule says,
// and changes the timing for the next try.
func (r *Run) wrongVictim(stepper *workerState, before []waiter, d *Deadlock) bool {
	r.runner.deadlocks = true
	closer, woken := 0, 0
	for _, w := range before {
		switch {
		case !slices.Contains(d.Cycle, w.number) || w.workerState == stepper:
		case slices.Contains(d.Cycle, stepper.number) || !w.blockers.Has(stepper.number):
			d.Earlier |= Only(w.number)
		default: // the step woke it
			if woken++; w.number == d.Cycle[0] {
				closer = w.number
			}
		}
	}
	d.ByChance = woken > 1
	if r.timesOutFirst(d.Cycle) {
		return true
	}
	if !d.Earlier.Has(r.victim) {
		closed := d.Cycle[0] == stepper.number || d.Cycle[0] == closer
		r.timing.afterLook[r.tick] = r.timing.afterLook[r.tick] || !closed
		return !closed
	}
	if d.Cycle[0] == r.victim || r.timing.wrongVictims == victimTries {
		return false
	}
	// Those that waited before the victim must have looked when it starts to wait,
	// and those that wait after it must look well after it does.
	since := r.workers[r.victim-1].since
	r.timing.afterLook[since], r.timing.beforeLook[since+1] = true, true
	r.timing.wrongVictims++
	r.runner.slowDown(slowDeadlocks << r.timing.wrongVictims)
	return true
}

// deadlockTimeoutInForce is what the workers have.
func (r *Runner) deadlockTimeoutInForce() time.Duration {
	return cmp.Or(r.testbed.DeadlockTimeout, r.testbed.Settings.DeadlockTimeout)
}

// slowDown has the further tries of a schedule use at least this deadlock_timeout. A
// program, or a role that may not set it, gets it only when it connects to a new testbed.
func (r *Runner) slowDown(timeout time.Duration) {
	if timeout = r.trial.Server.DeadlockTimeout(timeout); timeout <= r.deadlockTimeoutInForce() {
		return
	}
	settable := r.testbed.Settings.Role == ""
	for number := 1; number <= r.trial.Workers; number++ {
		settable = settable && r.testbed.Group.Describe(number).Seeded
	}
	if settable {
		r.slowed = timeout
	} else {
		r.deadlockTimeout, r.stale = timeout, true
	}
}
