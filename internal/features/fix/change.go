package fix

import (
	"slices"
	"strings"

	"racedemo/internal/result"
)

// change is code that may be a fix.
type change struct {
	kind      result.FixKind
	code      code
	text      string // what to do, as the middle of a sentence
	why       string
	spellings []result.Spelling
	steps     int // how many earlier changes it builds on
}

// proposal makes the changes of one sort that fit a failure. It need not leave out those that change nothing.
type proposal func(failure) []change

// proposals lists, the smallest first, what to try before the last resorts.
func (f failure) proposals() []proposal {
	switch f.failed.SQLState {
	case deadlock:
		return []proposal{sortTheRows, changeTheMode, sortTheStatements, lockFirst, lockTheRows, lockTheParent, lockTheRead}
	case uniqueViolation:
		return []proposal{letTheIndexDecide, lockTheRead, lockTheParent, inOneTransaction, lockFirst, freshSnapshots, retryTheError}
	case serializationFailure:
		return []proposal{freshSnapshots, retryTheError}
	}
	return []proposal{
		inOneTransaction, oneSnapshot, lockTheRead, lockFirst, freshSnapshots, foldTheCheck, letTheIndexDecide,
		lockTheParent, lockTheRows, retryTheError,
	}
}

// retries lists the changes that let the conflict happen, and answer it by starting again.
func (f failure) retries() []proposal {
	if f.failed.SQLState == deadlock {
		return []proposal{retryTheError}
	}
	return []proposal{repeatableRead}
}

// lastResorts make workers wait or retry whichever rows they want.
var lastResorts = []proposal{releaseAtTheEnd, takeTurns, serializable}

func isLastResort(kind result.FixKind) bool {
	return kind == result.Advisory || kind == result.SerializableFix
}

func (f failure) propose(proposals ...proposal) (changes []change) {
	for _, propose := range proposals {
		for _, c := range propose(f) {
			if c.code.String() != f.String() {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// then joins a change to a later one, which was proposed for the first one's failure.
func (c change) then(next change) change {
	joined := next
	joined.text, joined.steps = c.text+"; also "+next.text, c.steps+1
	joined.spellings = slices.Concat(c.spellings, next.spellings)
	if c.kind != result.Transaction && !isLastResort(next.kind) {
		joined.kind, joined.why = c.kind, c.why
	}
	return joined
}

// mayDropWork reports whether a worker could skip or repeat work under the change
// without breaking a rule. Such a change must also leave only what a serial order leaves.
func (c change) mayDropWork(original code) bool {
	return c.kind == result.Atomic || c.kind == result.Constraint || c.kind != result.SerializableFix && c.addsRetry(original)
}

func (c change) addsRetry(original code) bool {
	return !slices.EqualFunc(c.code.sessions, original.sessions, func(a, b session) bool { return len(a.retry) == len(b.retry) })
}

func (c change) addsTransaction() bool {
	return c.code.has(func(l line) bool { return l.begins() && l.origin == 0 })
}

func (c change) sentence() string {
	text := strings.ToUpper(c.text[:1]) + c.text[1:]
	if c.addsTransaction() && !strings.Contains(text, "transaction") {
		text += ", in one transaction"
	}
	return text + "."
}

// spelled adds the spelling of a transaction, if the change needs one that no other spelling has.
func (c change) spelled() []result.Spelling {
	var all []result.Spelling
	encloses := slices.ContainsFunc(c.spellings, func(s result.Spelling) bool { return strings.Contains(s.Rails, "isolation:") })
	if (c.kind == result.Transaction || c.addsTransaction()) && !encloses {
		all = append(all, spellTransaction)
	}
	for _, spelling := range c.spellings {
		if !slices.Contains(all, spelling) {
			all = append(all, spelling)
		}
	}
	return append([]result.Spelling{}, all...)
}
