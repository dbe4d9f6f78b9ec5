package program

import (
	"slices"
	"sync"
	"time"
)

// Nothing in the protocol says that a program has sent all that it is going to send before its
// next answer. The first time, racedemo waits until the program has been quiet for a while. It
// remembers what came, and from then on waits for just that.

// reaction is the summaries of the calls that a program sent after one answer, sorted.
type reaction []string

// situation is where a worker stands when it gets an answer.
type situation struct {
	task  int
	cause string // the summary of the statement that was answered
	last  bool   // nothing else is pending, and the answer is to a statement that has run
	path  uint64 // all its answered statements, in any order, with their counts of rows
}

// key is what decides the reaction. With nothing else pending, it does not matter which answer came last.
func (s situation) key() situation {
	if s.last {
		s.cause = ""
	}
	return s
}

// anyPath is the situation after the same statement, whatever came before.
func (s situation) anyPath() situation { return situation{task: s.task, cause: s.cause} }

// caution is how carefully reactions are waited for.
type caution struct {
	quiet    time.Duration
	remember bool
}

// cautions are tried in turn, each time that a call comes later than it was waited for.
var cautions = []caution{{20 * time.Millisecond, true}, {80 * time.Millisecond, true}, {80 * time.Millisecond, false}, {400 * time.Millisecond, true}}

// reactions holds what a program has been seen to send.
type reactions struct {
	mutex  sync.Mutex
	level  int // in cautions
	seen   map[situation][]reaction
	latest map[situation]reaction // by anyPath
	// leads says, by anyPath, whether a call has ever followed while others were still pending.
	leads map[situation]bool
}

func (r *reactions) caution() caution {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return cautions[r.level]
}

// compare says whether the calls that have come are a known reaction, and which more may belong to them.
func (r *reactions) compare(s situation, came reaction) (known bool, missing reaction) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, seen := range r.seen[s.key()] {
		if rest, ok := seen.without(came); ok && len(rest) == 0 {
			known = true
		} else if ok {
			missing = rest
		}
	}
	return known, missing
}

// guess is like compare's missing, but makes do with what the same statement led to on another path.
func (r *reactions) guess(s situation, came reaction) reaction {
	if known, missing := r.compare(s, came); known || missing != nil {
		return missing
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	missing, _ := r.latest[s.anyPath()].without(came)
	return missing
}

// guessFirst is guess for a worker that has nothing pending, and has not ended.
func (r *reactions) guessFirst(s situation) reaction {
	if missing := r.guess(s, nil); len(missing) > 0 {
		return missing
	}
	return reaction{anyCall}
}

func (whole reaction) without(part reaction) (reaction, bool) {
	rest := slices.Clone(whole)
	for _, call := range part {
		i := slices.Index(rest, call)
		if i < 0 {
			return nil, false
		}
		rest = slices.Delete(rest, i, i+1)
	}
	return rest, true
}

func (r *reactions) record(s situation, came reaction, othersPending bool) {
	const remembered = 100_000
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.seen == nil || len(r.seen) > remembered {
		r.seen, r.latest, r.leads = map[situation][]reaction{}, map[situation]reaction{}, map[situation]bool{}
	}
	if !slices.ContainsFunc(r.seen[s.key()], func(seen reaction) bool { return slices.Equal(seen, came) }) {
		r.seen[s.key()] = append(r.seen[s.key()], came)
	}
	if othersPending {
		r.leads[s.anyPath()] = r.leads[s.anyPath()] || len(came) > 0
	}
	if len(came) > 0 {
		r.latest[s.anyPath()] = came
	}
}

// joins reports whether a statement is known to lead to nothing by itself. What
// follows it when it is the last to be answered has then waited for the others too.
func (r *reactions) joins(s situation) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	leads, known := r.leads[s.anyPath()]
	return known && !leads
}

// forget drops what has been seen. With escalate it moves on to the next caution, and reports whether there is one.
func (r *reactions) forget(escalate bool) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.seen, r.latest, r.leads = nil, nil, nil; !escalate {
		return true
	}
	more := r.level+1 < len(cautions)
	if more {
		r.level++
	}
	return more
}
