package footprint

import (
	"slices"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// Tracker follows one worker's transactions. A step's footprint depends on what
// came before it: a COMMIT names nothing, yet it publishes every earlier write.
type Tracker struct {
	analyzer *Analyzer
	worker   int
	// level is the highest default that the worker has set. Never lowering it is
	// safe, and saves following SET LOCAL, savepoints and the like.
	level sqltext.Level
	timed bool // it has set a timeout

	last     *Execution
	open     *transaction
	advisory Footprint // of every statement that may have taken a session's advisory lock
	session  []string  // the keys of those that it is sure to hold
}

// transaction is what one transaction has done so far.
type transaction struct {
	executions []*Execution
	level      sqltext.Level // that it names for itself
	things     things
	holds      bool // it has locks or writes
	snapshot   bool // it has certainly taken its snapshot
	single     bool // it is one autocommit statement
	undone     bool // a part of it was rolled back or committed, with that part's locks
	committed  bool
	outlived   bool // it is SERIALIZABLE, and another such transaction has committed since it began
}

// Track starts following a worker of the current run.
func (a *Analyzer) Track(worker int) *Tracker {
	return &Tracker{analyzer: a, worker: worker, level: sqltext.LevelIn(a.catalog.Isolation), open: &transaction{}}
}

// LocalUnder reports whether no other worker can tell when s runs. BEGIN fixes the
// value of now(), so it is local only where the order of times is not observed.
func (s *Statement) LocalUnder(observed Order) bool {
	return s.Local && (s.class != sqltext.Begin || !observed.meets(clockOrder, clockOrder))
}

// Send records that a statement is sent, and returns its footprint.
func (t *Tracker) Send(s *Statement, step worker.Step) (*Execution, Footprint) {
	a, open := t.analyzer, t.open
	s = a.log.inRun(s)
	t.noteSettings(s, step)
	e := &Execution{Statement: s, Level: max(t.level, open.level), worker: t.worker, transaction: open, sql: step.SQL, timed: t.timed}
	f := Footprint{things: s.things, parts: []part{{e, runs}}}
	if s.Local {
		if e.finished = true; s.class != sqltext.Begin {
			return e, Footprint{}
		}
		e.order = clockOrder
		return e, f
	}
	a.begin(e, step.Query)
	t.last, a.log.executions = e, append(a.log.executions, e)
	open.single = !step.InTransaction && len(open.executions) == 0 && !s.several
	open.executions, open.holds = append(open.executions, e), open.holds || s.Holds
	open.things = Footprint{things: open.things}.Union(f).things
	if s.Advisory {
		t.advisory = t.advisory.Union(Footprint{parts: []part{{e, releases}}})
	}
	if s.Releases { // a procedure, or several statements sent as one, may commit before it ends
		f.parts[0].phase |= publishes
	}
	if e.Level >= sqltext.RepeatableRead && !open.snapshot {
		f.snapshots = []*transaction{open}
	}
	// LOCK TABLE takes no snapshot, and after a COMMIT AND CHAIN the next statement takes a new one.
	open.snapshot = !s.Releases && (open.snapshot || len(s.Read) > 0 && !s.everything && !s.Unknown)
	if e.Level == sqltext.Serializable {
		f = f.Union(a.log.serializable(e))
	}
	return e, f
}

func (t *Tracker) noteSettings(s *Statement, step worker.Step) {
	t.timed = t.timed || s.Timed
	t.analyzer.log.untraced = t.analyzer.log.untraced || s.untraced
	level := s.level
	if s.setsLevel {
		// The level may be a variable's or a parameter's value, or be computed.
		if level = max(level, sqltext.LevelIn(step.SQL)); s.class != sqltext.Set && s.class != sqltext.Show && !readCommitted.MatchString(step.SQL) {
			level = sqltext.Serializable
		}
	}
	if !s.several && (s.class == sqltext.Begin || s.class == sqltext.Set && s.ownTransaction) {
		t.open.level = max(t.open.level, level)
	} else {
		t.level = max(t.level, level)
	}
}

// Last is the latest statement that others could notice, or nil.
func (t *Tracker) Last() *Execution { return t.last }

// Waited records that the statement was blocked or paused.
func (t *Tracker) Waited() {
	if t.last != nil && !t.last.finished {
		t.last.waited = true
	}
}

// Finish records the statement's answer, which is nil if the worker died first.
func (t *Tracker) Finish(e *Execution, answer *worker.Answer) {
	if e.finished {
		return
	}
	t.analyzer.finish(e, answer)
	switch lock, sole := e.soleAdvisory(); {
	case sole && lock.excludes() && !lock.Xact:
		t.session = append(slices.Clip(t.session), lock.key)
	case slices.ContainsFunc(e.advisory, func(l advisoryLock) bool { return l.Unlocks || l.key == "" }), e.Statement.Unknown && !e.Statement.confined:
		t.session = nil
	}
}

// Holding is the locks that the worker is sure to have now.
func (t *Tracker) Holding() Holding {
	h := Holding{transaction: t.open, session: t.session}
	if !t.open.undone {
		h.executions = t.open.executions
	}
	return h
}

// Holds reports whether the open transaction has locks or writes.
func (t *Tracker) Holds() bool { return t.open.holds }

// Release is the footprint of ending the open transaction, or of failing in it.
func (t *Tracker) Release() Footprint {
	var f Footprint
	if t.open.holds {
		f = t.footprint(releases, func(e *Execution) bool { return e.Statement.Holds })
		f.things = t.open.things
	}
	if len(t.open.executions) > 0 {
		f.ends = []*transaction{t.open}
	}
	if max(t.level, t.open.level) == sqltext.Serializable && len(t.open.executions) > 0 {
		f = f.Union(writing(predicates))
	}
	return f
}

// Publish is what a commit adds to the footprint of Release.
func (t *Tracker) Publish() Footprint { return t.footprint(publishes, (*Execution).Wrote) }

// Deferred is what a commit adds by running the checks and triggers that were left for it.
func (t *Tracker) Deferred() Footprint {
	return t.footprint(runs, func(e *Execution) bool { return e.Statement.deferrable })
}

func (t *Tracker) footprint(phase phase, wanted func(*Execution) bool) Footprint {
	var f Footprint
	for _, e := range t.open.executions {
		if wanted(e) {
			f.parts = append(f.parts, part{e, phase})
		}
	}
	return f
}

// Disconnect is the footprint of the worker's connection dropping.
func (t *Tracker) Disconnect() Footprint { return t.Release().Union(t.advisory).Union(reading(schema)) }

// Undo records that the transaction goes on without some of its locks.
func (t *Tracker) Undo() { t.open.undone = true }

// End forgets the transaction.
func (t *Tracker) End(committed bool) {
	t.open.committed = committed
	t.analyzer.log.end(t.open)
	t.open = &transaction{}
}
