package footprint

// Tracker follows one worker's transactions. A step's footprint depends on what
// came before it: a COMMIT names nothing, yet it publishes every earlier write.
type Tracker struct {
	// level is the highest that the worker has named. Never lowering it is
	// safe, and saves following SET LOCAL, savepoints and the like.
	level level
	clock bool

	held  Footprint // what ending the open transaction would touch
	holds bool      // whether it has locks or writes
}

// Track starts following a worker, which may send the given statements.
func (c *Catalog) Track(sources []string) *Tracker {
	t := &Tracker{level: levelIn(c.Isolation)}
	for _, source := range sources {
		t.clock = t.clock || c.Analyse(source).Clock
	}
	return t
}

// Local reports whether no other worker can tell when s runs. BEGIN fixes the
// value of now(), so it is local only to a worker that never reads that.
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
	if t.level >= repeatableRead && !s.Releases {
		f = f.Union(reading(anyCommitted))
	}
	if t.level == serializable {
		// Only reads by transactions that have written nothing commute here.
		if t.holds || s.Releases {
			f = f.Union(writing(predicates))
		} else {
			f = f.Union(reading(predicates))
		}
	}
	t.held = t.held.Union(s.footprint).Union(s.published)
	return f
}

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
func (t *Tracker) End() { t.held, t.holds = Footprint{}, false }
