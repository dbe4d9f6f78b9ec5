package explain

import (
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// markIncidental marks the steps that a reader can do without.
func (h *history) markIncidental() {
	needed := make([]bool, len(h.Steps))
	need := func(i int) {
		for _, j := range h.statement(i) {
			needed[j] = true
		}
	}
	for i, step := range h.Steps {
		if h.eventful(i) || h.shared[i] {
			need(i)
		}
		if len(step.WaitedFor) > 0 && step.EndedAt != result.Unfinished {
			need(step.EndedAt)
		}
	}
	if h.Gap != nil {
		need(h.Gap.Read)
		need(h.Gap.Commit)
		need(h.snapshot(h.Gap.Read))
	}
	for number := range h.Names {
		own := h.of(number + 1)
		// Where the shared rows do not tell the story, the writes that the rules look at do.
		told := h.Gap != nil && slices.ContainsFunc(own, func(i int) bool { return needed[i] && h.facts[i].Writes })
		begun := false
		for n, i := range own {
			beforeCrash := n+1 < len(own) && h.Steps[own[n+1]].Kind == result.Crash
			// A decision may be about any read before it.
			decides := begun && h.Steps[i].Has(result.Decision)
			if beforeCrash || decides || !told && h.judged(i) {
				need(i)
			}
			begun = begun || needed[i]
		}
	}
	for i := range h.Steps {
		bounds := sqltext.Classify(h.tokens(i)).In(sqltext.Begin, sqltext.Commit, sqltext.Rollback, sqltext.TwoPhase)
		if bounds && slices.ContainsFunc(h.transaction(i), func(j int) bool { return needed[j] }) {
			need(i)
		}
	}
	for i := range h.Steps {
		h.Steps[i].Incidental = !needed[i]
	}
}

// judged reports whether a step writes what a violation is about.
func (h *history) judged(i int) bool {
	return slices.ContainsFunc(h.Violations, func(v result.Violation) bool {
		if v.Difference != nil {
			return slices.ContainsFunc(h.facts[i].Written, func(table string) bool { return slices.Contains(v.Tables, table) })
		}
		return v.Kind == result.RuleBroken && h.facts[i].Judged
	})
}

// eventful reports whether a step is more than a statement that went through at once.
func (h *history) eventful(i int) bool {
	step := h.Steps[i]
	_, setsLevel := sqltext.SetsLevel(h.tokens(i))
	return setsLevel || step.Kind == result.Crash || step.EndedAt != i || len(step.WaitedFor) > 0 || step.Paused != "" ||
		step.SQLState != "" || step.Has(result.Effect, result.Retry, result.Catch, result.Fail)
}
