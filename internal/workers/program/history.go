package program

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed/worker"
)

const (
	// polls is how often the same statements must get the same answers before a
	// program counts as polling. Until then every order is tried, so one that reads
	// a row twice, or gives up after a few attempts, is not mistaken for it.
	polls = 5
	// longestPoll is the most statements that one attempt may have.
	longestPoll = 12
)

var pollingNote = words.ProgramPolls(polls)

// history tells from a worker's steps when it is starting over.
type history struct {
	recent    []exchange // since the last change that it committed
	wrote     bool       // in its open transaction
	fruitless bool       // its latest statement failed, was refused, or got the same answer as before
	lost      string     // the SQLSTATE with which its transaction lost to another
	sent      map[string]bool
	times     []time.Time // one for each moment that it has named
}

type exchange struct{ source, sql, answer string }

func (h *history) add(step worker.Step, answer worker.Answer) {
	if answer.SQLState == worker.SerializationFailure || answer.SQLState == worker.Deadlock {
		h.lost = answer.SQLState
	}
	if step.Kind == result.Commit {
		return
	}
	h.wrote = changes(answer) || h.wrote && answer.Tag != "ROLLBACK"
	latest := exchange{h.steady(step.Source), h.steady(step.SQL), h.steady(fmt.Sprint(answer.Tag, answer.SQLState, answer.Rows))}
	h.fruitless = answer.SQLState != "" || refused(answer) || slices.Contains(h.recent, latest)
	h.recent = append(h.recent, latest)
	h.recent = h.recent[max(0, len(h.recent)-polls*longestPoll):]
}

// moment matches a timestamp, or what may be a Unix time.
var moment = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?|\b\d{10}\b`)

// steady takes out of a text what differs between attempts at the same thing, such
// as readings of the clock. Times that are further apart, like those of slots, stay apart.
func (h *history) steady(text string) string {
	const near = 30 * time.Second
	return moment.ReplaceAllStringFunc(canonical(text), func(written string) string {
		at, err := time.Parse(time.DateTime, strings.Replace(written, "T", " ", 1))
		if err != nil {
			seconds, _ := strconv.ParseInt(written, 10, 64)
			if at = time.Unix(seconds, 0); time.Until(at).Abs() > 48*time.Hour {
				return written
			}
		}
		i := slices.IndexFunc(h.times, func(known time.Time) bool { return at.Sub(known).Abs() < near })
		if i < 0 && len(h.times) == maxSources {
			return written
		} else if i < 0 {
			i, h.times = len(h.times), append(h.times, at)
		}
		return "@" + strconv.Itoa(i)
	})
}

func changes(answer worker.Answer) bool {
	return answer.RowCount > 0 && hasPrefix(answer.Tag, "INSERT", "UPDATE", "DELETE", "MERGE")
}

// startsOver reports whether a step begins another attempt, and the error behind that, if any. If it
// is polling, loop stands for the attempt. A loop that is known needs no repeats to be seen.
func (h *history) startsOver(step worker.Step, known func(loop string) bool) (again bool, sqlState, loop string) {
	if !step.InTransaction {
		if h.wrote { // a loop that changes rows is getting somewhere
			h.recent, h.wrote = nil, false
		}
		if sqlState, h.lost = h.lost, ""; sqlState != "" && h.sent[step.Source] {
			return true, sqlState, ""
		}
		if len(h.sent) < maxSources {
			h.sent[step.Source] = true
		}
	}
	sql := h.steady(step.SQL)
	for length := 1; length <= min(len(h.recent), longestPoll); length++ {
		attempt := h.recent[len(h.recent)-length:]
		// A driver that prepares a statement each time announces it before its values are known.
		same := attempt[0].sql == sql || step.Query.SQL == "" && attempt[0].source == h.steady(step.Source)
		if !same || h.writes(attempt, step) {
			continue
		}
		loop = generated.ReplaceAllString(fmt.Sprint(attempt), "?")
		last := h.recent[max(0, len(h.recent)-polls*length):]
		if known(loop) {
			last = attempt
		} else if len(last) < polls*length || !slices.Equal(last[length:], last[:len(last)-length]) {
			continue
		}
		// Forget one attempt, so that the next is seen to start here and not at each of its steps.
		h.recent = slices.Clone(last[length:])
		return true, "", loop
	}
	return false, "", ""
}

// loops holds the polling loops that a program has been seen in.
type loops struct {
	mutex sync.Mutex
	known []string
}

func (l *loops) has(loop string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Contains(l.known, loop)
}

// add reports whether a loop is new. Only a few are kept, since each costs a new search.
func (l *loops) add(loop string) bool {
	const kept = 4
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.known) == kept || slices.Contains(l.known, loop) {
		return false
	}
	l.known = append(l.known, loop)
	return true
}

// writes reports whether an attempt repeats a write inside one transaction.
func (h *history) writes(attempt []exchange, step worker.Step) bool {
	return step.InTransaction && slices.ContainsFunc(attempt, func(e exchange) bool {
		return hasPrefix(e.answer, "INSERT", "UPDATE", "DELETE", "MERGE")
	})
}
