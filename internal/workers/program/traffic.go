package program

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// traffic follows all of a group's clients, to tell when they have gone quiet.
type traffic struct {
	still sync.RWMutex // while it is locked, no call begins

	mutex    sync.Mutex
	clients  map[*client]bool
	joined   int // how many clients there have ever been
	calls    int // how many calls that matter there have ever been
	underWay int
	last     time.Time // when one last ended
}

func (t *traffic) join(c *client) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.clients == nil {
		t.clients = map[*client]bool{}
	}
	t.clients[c], t.joined = true, t.joined+1
}

func (t *traffic) leave(c *client) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.clients, c)
}

func (t *traffic) begin() {
	t.mutex.Lock()
	t.calls, t.underWay = t.calls+1, t.underWay+1
	t.mutex.Unlock()
	t.still.RLock()
	defer t.still.RUnlock()
}

func (t *traffic) end() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.underWay, t.last = t.underWay-1, time.Now()
}

func (t *traffic) clientCount() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.joined
}

func (t *traffic) callCount() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.calls
}

func (t *traffic) lastCall() time.Time {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.last
}

// connected lists the open clients.
func (t *traffic) connected() []*client {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Collect(maps.Keys(t.clients))
}

// anyClient reports whether something is so of an open client.
func (t *traffic) anyClient(is func(*client) bool) bool {
	return slices.ContainsFunc(t.connected(), is)
}

// quiet reports whether no call has been under way for so long, and no transaction is open.
func (t *traffic) quiet(span time.Duration) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for c := range t.clients {
		if c.InTransaction() {
			return false
		}
	}
	return t.underWay == 0 && time.Since(t.last) >= span
}

// poll waits until something is so that no event announces, and reports whether it came to be.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return true
}
