package program

import (
	"context"
	"errors"
	"fmt"
	"time"

	"racedemo/db/snapshot"
	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

const notNull = "23502"

// rehearse runs each worker alone, and puts the starting state back after each.
// A failure there is not a race, and a program that does not come to the proxy
// must not be run again.
func (c *group) rehearse(ctx context.Context) error {
	workers := c.testbed.Workers
	if !c.Stepped {
		workers = min(workers, len(c.Commands))
	}
	r := &rehearsal{group: c}
	if c.app != nil {
		defer c.app.starting.Store(false)
		// A restarted application must be warmed up too: a first request loads what later ones keep.
		if c.rehearsed == workers && c.indelible {
			return c.app.settle(ctx)
		} else if c.rehearsed == workers {
			return r.try(ctx, 1)
		}
	}
	for c.rehearsed < workers {
		c.rehearsed++
		c.Progress("running " + c.shown(c.rehearsed) + " alone")
		if err := r.try(ctx, c.rehearsed); err != nil {
			return err
		}
	}
	return nil
}

// rehearsal is the runs alone on one testbed.
type rehearsal struct {
	*group
	saved *snapshot.Snapshot
	calls int  // how many there had been by then
	ready bool // a first run is behind it
}

func (r *rehearsal) try(ctx context.Context, number int) error {
	lines := r.traffic.lineCount()
	a, violation, err := r.attempts(ctx, number)
	if err != nil {
		return err
	}
	if r.app != nil {
		lines = 0 // its pool may have connected as it started
	}
	now := r.traffic.lineCount()
	output := a.process.report()
	if violation != nil {
		output = violation.Output
	}
	switch {
	case violation != nil && now > lines:
		return fmt.Errorf("%s, when run alone as worker %d%s", violation.Text, number, quoted(output))
	case violation != nil:
		return neverConnected(violation.Text+"; it", output)
	case now == lines, r.app != nil && len(a.sources) == 0:
		return neverConnected(a.subject(), output)
	case len(a.sources) == 0:
		return worker.Unsure(a.who() + " connected, but sent no statement that reads or writes a table")
	case worker.IsMistake(a.ignored().SQLState), a.ignored().SQLState == notNull: // neither is a refusal
		return fmt.Errorf("%s exited with 0 when run alone as worker %d, but its last statement failed: %s%s",
			r.shown(number), number, a.ignored().Error, quoted(output))
	}
	r.sources[r.turn(number)] = a.sources
	if idle := a.process.endedAt.Sub(r.traffic.lastCall()); r.app == nil && r.Stepped && idle > 3*time.Second {
		r.note(a.who() + " takes seconds to exit after its last statement, and every schedule waits for that. Does it leave a pool open?")
	}
	return r.undo(ctx)
}

// undo puts the starting state back.
func (r *rehearsal) undo(ctx context.Context) error {
	if r.app == nil || !r.app.spoilt.Load() {
		if err := r.saved.RestoreAll(ctx); !errors.Is(err, snapshot.ErrSchemaChanged) {
			return err
		}
	}
	r.indelible = true
	return ErrAgain
}

// attempts runs a worker once. Only an application's first request is repeated,
// for as long as it fails without having reached the database.
func (r *rehearsal) attempts(ctx context.Context, number int) (*actor, *result.Violation, error) {
	if r.ready {
		return r.once(ctx, number, false)
	}
	const warmUp = 5 * time.Second // with its port open, it may yet answer 503 for a while
	deadline := time.Now().Add(r.Patience)
	for first := true; ; first = false {
		if err := r.save(ctx); err != nil {
			return nil, nil, err
		}
		open := r.app == nil || r.app.listening()
		if open && time.Until(deadline) > warmUp {
			deadline = time.Now().Add(warmUp)
		}
		a, violation, err := r.once(ctx, number, !open || !first)
		if r.app == nil || err != nil || violation == nil || len(a.sources) > 0 || time.Now().After(deadline) {
			r.ready = true
			return a, violation, err
		}
		time.Sleep(100 * time.Millisecond)
		if err := r.app.trouble(ctx); err != nil {
			return nil, nil, err
		}
	}
}

// save keeps the starting state, which includes whatever an application has written so far.
func (r *rehearsal) save(ctx context.Context) (err error) {
	for r.saved == nil || r.calls != r.traffic.callCount() {
		if r.app != nil {
			if err := r.app.settle(ctx); err != nil {
				return err
			}
			if err := r.loadNames(ctx); err != nil { // it may have made tables of its own
				return err
			}
		}
		r.traffic.still.Lock()
		r.calls = r.traffic.callCount()
		r.saved, err = snapshot.Take(ctx, r.testbed.Conn)
		if r.traffic.still.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) once(ctx context.Context, number int, probes bool) (*actor, *result.Violation, error) {
	pacer := &soloist{}
	a := r.newActor(number, pacer)
	pacer.actor, a.alone, a.patience = a, true, r.Patience
	if _, seen := r.sources[r.turn(number)]; r.app == nil || r.Stepped && !seen {
		a.linger = grace
	}
	if r.app == nil { // an application may well do more for its first request
		a.trail = trail{worker: number}
	}
	began := time.Now()
	if probes {
		a.probesUntil = began.Add(grace + r.longest)
	}
	violation, err := r.run(ctx, a)
	if err == nil {
		r.longest = max(r.longest, a.process.endedAt.Sub(began))
	}
	if r.app != nil && !r.ready {
		r.startup = time.Since(r.app.began)
	}
	return a, violation, err
}

func (a *actor) subject() string {
	if a.group.app != nil {
		return "to serve " + a.group.shown(a.number) + ", the application"
	}
	return a.who()
}

// soloist is the pacer of a run alone.
type soloist struct {
	actor *actor
	steps int
}

// Await dawdles when the program has several connections, to see whether it
// sends on another before it has an answer on this one.
func (s *soloist) Await(worker.Step) (worker.Order, error) {
	const watched = 20
	if s.steps++; s.steps <= watched && s.actor.group.Stepped && s.actor.door.Clients() > 1 {
		time.Sleep(25 * time.Millisecond)
	}
	return worker.Order{}, nil
}

func (*soloist) Report(worker.Answer)         {}
func (*soloist) Note(result.NoteKind, string) {}
func (*soloist) Effect(string) error          { return nil }
func (*soloist) Sleep(time.Duration) error    { return nil }
func (*soloist) Retry(string) error           { return nil }
