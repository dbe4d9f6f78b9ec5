package program

import (
	"fmt"
	"slices"
	"sync"

	"racedemo/internal/result/words"
)

// pool follows the calls that wait inside an application for one of its connections. Such a
// call arrives when another request lets go of one, and would be taken for that request's.
type pool struct {
	group *group

	mutex sync.Mutex
	owed  []owedCall          // oldest first, as pools serve them
	first map[shortage]string // what was missing the first time
	limit int                 // the size at which it was last full
}

type shortage struct {
	situation
	missing int
}

// anyCall stands for the summary of a call that has never been seen.
const anyCall = "?"

type owedCall struct {
	summary string
	cause   *thread
}

// size is the number of connections in a pool that has none to spare, or 0. One with no more
// than a connection for each request does not count: it is too small for them to overlap.
func (p *pool) size() int {
	if p.group.Serve == "" || !p.group.overlaps.Load() {
		return 0
	}
	// An application may have several pools, which only their settings tell apart.
	sizes, spare := map[string]int{}, map[string]bool{}
	for _, c := range p.group.traffic.connected() {
		if name := c.pool.Load(); name != nil {
			sizes[*name]++
			spare[*name] = spare[*name] || !c.occupied.Load() && !c.holds()
		}
	}
	for name, size := range sizes {
		if !spare[name] && size > p.group.testbed.Workers {
			return size
		}
	}
	return 0
}

func (p *pool) full() bool { return p.size() > 0 }

// atLimit reports whether the pool is known not to open another connection.
func (p *pool) atLimit() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.limit == p.size()
}

// owe takes the calls that have not come to be waiting for a connection, if the pool
// has none and another request is using some. It reports whether it did.
func (p *pool) owe(t *thread, s situation, missing reaction) bool {
	size := p.size()
	if len(missing) == 0 || size == 0 || !p.group.traffic.anyClient(func(c *client) bool {
		return c.owner.Load() != t.worker && (c.occupied.Load() || c.holds())
	}) {
		return false
	}
	p.group.note(words.PoolRanOut(size))
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.limit = size
	if first, ok := p.first[shortage{s.key(), len(missing)}]; !ok {
		p.first[shortage{s.key(), len(missing)}] = fmt.Sprint(missing)
	} else if first != fmt.Sprint(missing) {
		p.group.distrust(fmt.Sprintf("the application's pool runs out of its %d connections, and chance decides which statement has to wait, "+
			"so schedules cannot be repeated; give the pool enough for all that %d requests send at once", size, p.group.testbed.Workers))
	}
	for _, summary := range missing {
		p.owed = append(p.owed, owedCall{summary, t})
	}
	return true
}

// claim returns the thread whose answer led to a call, if the call was waiting for a connection.
func (p *pool) claim(r *request) *thread {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i := slices.IndexFunc(p.owed, func(call owedCall) bool { return call.summary == r.summary || call.summary == anyCall })
	if i < 0 || r.client.holds() {
		return nil
	}
	cause := p.owed[i].cause
	p.owed = slices.Delete(p.owed, i, i+1)
	return cause
}

func (p *pool) owes() bool { return p.owesTo(func(*thread) bool { return true }) }

func (p *pool) owesTo(is func(*thread) bool) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.ContainsFunc(p.owed, func(call owedCall) bool { return is(call.cause) })
}

func (w *workerRun) owed() bool {
	return w.group.pool.owesTo(func(cause *thread) bool { return cause.worker == w })
}

func (t *thread) owed() bool {
	return t.worker.group.pool.owesTo(func(cause *thread) bool { return cause == t })
}
