package footprint

import "slices"

// Tracker follows one worker's transactions. A step's footprint depends on what
// came before it: a COMMIT names nothing, yet it publishes every earlier write.
type Tracker struct {
	// level is the highest that the worker has named. Never lowering it is
	// safe, and saves following SET LOCAL, savepoints and the like.
	level level
	clock bool

	// Of the open transaction:
	held      Footprint // what it has touched
	published Footprint // what its commit would change
	holds     bool      // whether it has locks or writes
	snapshot  bool      // whether it has certainly taken its snapshot
}

// Track starts following a worker. With clock, the order of timestamps matters.
func (c *Catalog) Track(clock bool) *Tracker {
	return &Tracker{level: levelIn(c.Isolation), clock: clock}
}

// ComparesTimes reports whether the order of timestamps can matter to a race with
// these statements and rules. A created_at that only a default fills in, and
// that nothing looks at, does not count.
func (c *Catalog) ComparesTimes(sources []string) bool {
	return slices.ContainsFunc(sources, func(sql string) bool { return c.Analyse(sql).clock }) &&
		slices.ContainsFunc(sources, func(sql string) bool { return c.Analyse(sql).timely })
}

// Local reports whether no other worker can tell when s runs. BEGIN fixes the
// value of now(), so it is local only where that does not matter.
func (t *Tracker) Local(s *Statement) bool {
	return s.Local && (!s.begins || !t.clock)
}

// Send records that s is sent, and returns its footprint.
func (t *Tracker) Send(s *Statement) Footprint {
	t.level = max(t.level, s.level)
	if s.Local {
		if t.Local(s) {
			return Footprint{}
		}
		return writing(clock)
	}
	f := s.footprint
	t.holds = t.holds || s.Holds
	if t.clock && s.clock {
		f = f.Union(writing(clock))
	}
	if t.level >= repeatableRead && !t.snapshot {
		f = f.Union(reading(anyCommitted))
	}
	// LOCK TABLE takes no snapshot, and after a COMMIT AND CHAIN the next statement takes a new one.
	t.snapshot = !s.Releases && (t.snapshot || len(s.Read) > 0 && !s.footprint.Conflicts(reading(schema)))
	if t.level == serializable {
		// Only reads by transactions that have written nothing commute here.
		if t.holds || s.Releases {
			f = f.Union(writing(predicates))
		} else {
			f = f.Union(reading(predicates))
		}
	}
	t.held = t.held.Union(s.footprint)
	return f
}

// Wrote records that s has changed rows.
func (t *Tracker) Wrote(s *Statement) { t.published = t.published.Union(s.published) }

// Published is what a commit adds to the footprint of Release.
func (t *Tracker) Published() Footprint { return t.published }

// Holds reports whether the open transaction has locks or writes.
func (t *Tracker) Holds() bool { return t.holds }

// Release is the footprint of ending the open transaction, or of failing in it.
// Its reads count too, because deferred checks and triggers run at the commit.
func (t *Tracker) Release() Footprint {
	var f Footprint
	if t.holds {
		f = t.held
	}
	if t.level == serializable && !t.held.Empty() {
		f = f.Union(writing(predicates))
	}
	return f
}

// End forgets the transaction.
func (t *Tracker) End() { *t = Tracker{level: t.level, clock: t.clock} }
