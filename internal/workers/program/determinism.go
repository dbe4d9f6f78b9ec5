package program

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

// determinism remembers what each worker did next after the answers it had had. A
// search is complete only if that is always the same, and by itself it notices
// a difference only on its way back to a point where schedules part.
type determinism struct {
	mutex sync.Mutex
	seed  maphash.Seed
	next  map[past]string
}

// past stands for a worker and all the answers that it has had. The zero past is unknown.
type past struct {
	worker  int
	answers uint64
}

// after is where an answer leads. Those to concurrent statements lead to the same place in any order.
func (h *determinism) after(t past, step worker.Step, answer worker.Answer, concurrent bool) past {
	if t.worker == 0 || len(answer.Rows) == worker.MaxRows { // it may have seen more than is kept
		return past{}
	}
	heard := fmt.Sprint(answer.Tag, answer.Error, answer.Rows)
	if concurrent {
		t.answers += maphash.String(h.seed, step.SQL+heard)
	} else {
		t.answers = maphash.String(h.seed, fmt.Sprint(t.answers, heard))
	}
	return t
}

// first records a action, and returns the first that ever followed the same past.
func (h *determinism) first(t past, action string) string {
	const remembered = 100_000
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if known, ok := h.next[t]; ok {
		return known
	}
	if t.worker != 0 && len(h.next) < remembered {
		h.next[t] = action
	}
	return action
}

func (h *determinism) forget() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	clear(h.next)
}

// did checks that the worker does what it did before.
func (w *workerRun) did(action string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.concurrent {
		return // the scheduler chooses which comes next
	}
	if before := w.group.determinism.first(w.past, action); before != action {
		w.group.missed(words.SendsDifferent(w.group.host.subject(w), before, action))
	}
}

// summary is what a call does and to which tables, whatever its columns and values.
func (n names) summary(statements []tokens) string {
	var words []string
	for _, statement := range statements {
		words = append(words, strings.ToUpper(statement[0].Text))
		for _, token := range statement[1:] {
			if isName(token) && n[token.Value()] && !slices.Contains(words, token.Value()) {
				words = append(words, token.Value())
			}
		}
	}
	return strings.Join(words, " ")
}
