package footprint

import (
	"regexp"
	"slices"

	"racedemo/internal/syntax/sqltext"
)

// advisoryLock is one call of an advisory lock function.
type advisoryLock struct {
	sqltext.Advisory
	key string // empty when it may be any
}

// constantKey matches the arguments of a call once the planner has worked them out.
var constantKey = regexp.MustCompile(`^\((?:'?(-?\d+)'?(?:::\w+)?)(?:, '?(-?\d+)'?(?:::\w+)?)?\)`)

// addAdvisory finds the calls in a piece of a plan.
func (p *plan) addAdvisory(text string) {
	for _, token := range sqltext.Tokens(text) {
		function, ok := sqltext.AdvisoryFunction(token.Value())
		if !ok || token.Kind != sqltext.Word {
			continue
		}
		lock := advisoryLock{Advisory: function}
		if match := constantKey.FindStringSubmatch(text[token.End():]); match != nil {
			lock.key = match[1] + " " + match[2]
		}
		if !slices.Contains(p.advisory, lock) {
			p.advisory = append(p.advisory, lock)
		}
	}
}

func (l advisoryLock) meets(other advisoryLock) bool {
	return (l.key == other.key || l.key == "" || other.key == "") && (!l.Shared || !other.Shared)
}

func advisoryMeet(a, b []advisoryLock) bool {
	return slices.ContainsFunc(a, func(l advisoryLock) bool { return slices.ContainsFunc(b, l.meets) })
}

// excludes reports whether the call waits for a known key, and then has it alone.
func (l advisoryLock) excludes() bool { return l.key != "" && !l.Unlocks && !l.Tries && !l.Shared }
