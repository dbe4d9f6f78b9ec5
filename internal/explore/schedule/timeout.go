package schedule

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"racedemo/internal/testbed/worker"
)

// A worker's lock_timeout or statement_timeout is to fire when the schedule says so,
// and not because the machine is slow. So where a statement sets one to a constant,
// that is replaced: by a short time if the worker is to time out in this schedule,
// and else a lock_timeout by a long one. The timeout that fires is PostgreSQL's own.
const (
	shortTimeout = 50 * time.Millisecond // doubled each time that it fires too soon
	longTimeout  = time.Hour
	// From safeguardTimeout on, one is taken to fire only if nobody can end the wait.
	safeguardTimeout = 10 * time.Minute
	// unknownTimeout is assumed of one that is worked out in SQL.
	unknownTimeout = 10 * time.Second
	// maxAccidents is how often a schedule is run again because a timeout fired by itself.
	maxAccidents = 10
)

// timeout is a lock_timeout or statement_timeout that a worker has set.
type timeout struct {
	lock  bool
	local bool // it ends with the transaction
	value time.Duration
	// replaced means that the server was given the replacement. The worker's goroutine sets it.
	replaced atomic.Bool
}

var timeoutSyntax = regexp.MustCompile(`(?i)\b(set\s+local\s+"?|set\s+(?:session\s+)?"?|reset\s+"?|set_config\s*\(\s*'+)` +
	`(lock|statement)_timeout['"]*\s*(?:(?:=|,|to\b)\s*'*\s*(?:(default)|((\d+(?:\.\d+)?)(?:\s*(us|ms|s|min|h|d)\b)?))?)?(?:[^;]*?,\s*(true)\s*\))?`)

// The groups of timeoutSyntax.
const (
	timeoutVerb = iota + 1
	timeoutName
	timeoutDefault
	timeoutValue
	timeoutNumber
	timeoutUnit
	timeoutIsLocal
)

var timeoutUnits = map[string]time.Duration{
	"us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

func parseTimeouts(sql string) []*timeout {
	var found []*timeout
	for _, match := range timeoutSyntax.FindAllStringSubmatch(strings.ToLower(sql), -1) {
		t := &timeout{lock: match[timeoutName] == "lock", local: strings.Contains(match[timeoutVerb], "local") || match[timeoutIsLocal] != ""}
		if number, err := strconv.ParseFloat(match[timeoutNumber], 64); err == nil {
			t.value = time.Duration(number * float64(timeoutUnits[match[timeoutUnit]]))
		} else if match[timeoutDefault] == "" && !strings.HasPrefix(match[timeoutVerb], "reset") {
			t.value = unknownTimeout
		}
		found = append(found, t)
	}
	return found
}

// setTimeouts takes in those that p's statement sets, and returns what replaces them in it, or nil.
func (r *Run) setTimeouts(p *workerState) func(sql string) string {
	if !p.statement.Timed {
		return nil
	}
	for _, function := range p.statement.Functions {
		settings := strings.ReplaceAll(" "+function.Header, " ", " SET LOCAL ")
		p.timeouts = append(p.timeouts, parseTimeouts(settings+";"+function.Body)...)
	}
	own := parseTimeouts(p.step.SQL)
	p.timeouts = append(p.timeouts, own...)
	// A program's connection would take a replacement into later schedules.
	keeps := !r.runner.testbed.Group.Describe(p.worker).Seeded
	if len(own) == 0 || keeps && slices.ContainsFunc(own, func(t *timeout) bool { return !t.local }) {
		return nil
	}
	replacements := make([]time.Duration, len(own))
	for i, t := range own {
		replacements[i] = r.replacement(p, t)
	}
	return func(sql string) string {
		for i, match := range slices.Backward(timeoutSyntax.FindAllStringSubmatchIndex(sql, len(own))) {
			if from, to := match[2*timeoutValue], match[2*timeoutValue+1]; from >= 0 && own[i].value > 0 && !computed.MatchString(sql[to:]) {
				sql = sql[:from] + strconv.FormatInt(max(1, replacements[i].Milliseconds()), 10) + sql[to:]
				own[i].replaced.Store(true)
			}
		}
		return sql
	}
}

// computed matches what follows a number that is only a part of the value.
var computed = regexp.MustCompile(`^['\s]*[|*+/-]`)

func (r *Run) replacement(p *workerState, t *timeout) time.Duration {
	short := shortTimeout << r.timing.accidents
	switch hurried := r.timing.hurried.Has(p.number); {
	case hurried && t.lock:
		return short
	case hurried:
		return min(short, t.value)
	case t.lock:
		return longTimeout
	}
	return t.value // it also ends a statement that is slow by itself
}

// timeoutsInForce is the latest of each name, unless that is zero.
func (p *workerState) timeoutsInForce() []*timeout {
	var inForce []*timeout
	for _, lock := range []bool{true, false} {
		for _, t := range slices.Backward(p.timeouts) {
			if t.lock == lock {
				inForce = append(inForce, t)
				break
			}
		}
	}
	inForce = slices.DeleteFunc(inForce, func(t *timeout) bool { return t.value == 0 })
	slices.SortFunc(inForce, func(a, b *timeout) int { return cmp.Compare(a.value, b.value) })
	return inForce
}

func (p *workerState) timed() bool { return len(p.timeoutsInForce()) > 0 }

// timeOut lets nobody else move until the timeout of p, which is waiting, has
// fired. It reports false if there turns out to be none.
func (r *Run) timeOut(p *workerState, event *Event) (bool, error) {
	first := p.timeoutsInForce()[0]
	limit := first.value
	if first.replaced.Load() {
		if !r.timing.hurried.Has(p.number) {
			r.timing.hurried |= Only(p.number)
			return false, ErrRerun
		}
		limit = r.replacement(p, first)
	}
	r.timingOut = p
	defer func() { r.timingOut = nil }()
	const slack = time.Second
	for deadline := time.Now().Add(limit + slack); p.state == Waiting && time.Now().Before(deadline); {
		if _, err := r.listen(event, time.Until(deadline)); err != nil {
			return false, err
		}
	}
	if p.state == Waiting {
		p.timeouts = nil
		return false, nil
	}
	if err := r.settle(event, true); err != nil {
		return true, err
	}
	r.wakePollers(p, event)
	return true, r.accident(*event)
}

// firedByItself reports whether p's answer is from a timeout that the schedule did not ask for.
func (r *Run) firedByItself(p *workerState, answer *worker.Answer) bool {
	if answer == nil || p == r.timingOut || r.timing.inCycle[r.tick].Has(p.number) || !p.timed() ||
		answer.SQLState != worker.QueryCanceled && (answer.SQLState != worker.LockNotAvailable || p.statement.Skips && p.state == running) {
		return false
	}
	return p.state != running || slices.ContainsFunc(p.timeoutsInForce(), func(t *timeout) bool {
		return t.replaced.Load() && r.timing.hurried.Has(p.number) && (t.lock || r.replacement(p, t) < t.value)
	})
}

// accident asks for another run if a timeout fired by itself in this one.
func (r *Run) accident(event Event) error {
	if !event.accident || r.timing.accidents == maxAccidents {
		return nil
	}
	r.timing.accidents++
	return ErrRerun
}

// timesOutFirst reports whether a member of the cycle would have timed out before
// the server's own deadlock_timeout had passed, and has it do so in the next try.
func (r *Run) timesOutFirst(cycle []int) bool {
	real := r.runner.trial.Server.DeadlockTimeout(0)
	for _, number := range cycle {
		if r.timing.inCycle[r.tick] == 0 && r.workers[number-1].waitLimit > 0 && r.workers[number-1].waitLimit < real {
			r.timing.hurried |= Only(number)
			r.timing.inCycle[r.tick] = Only(number)
			r.runner.slowDown(real)
			return true
		}
	}
	return false
}
