package view

import (
	"slices"

	"racedemo/internal/result"
)

// happens says what keeps the workers of a safe strategy's example apart.
func happens(t result.Timeline) string {
	var what []string
	waiter := 0
	for _, step := range t.Steps {
		who := name(t, step.Worker) + " "
		if len(step.WaitedFor) > 0 && waiter == 0 {
			what, waiter = append(what, who+"waits for "+list(names(t, step.WaitedFor))), step.Worker
		}
		if step.Worker == waiter {
			who = ""
		}
		if step.Has(result.Retry) {
			return list(append(what, who+"has to start again"))
		}
		if step.SQLState != "" && !retriesLater(t, step.Worker) {
			return list(append(what, who+"is refused with error "+Clean(step.SQLState)))
		}
	}
	if len(what) == 0 {
		return "the workers overlap and nobody waits"
	}
	return what[0]
}

// retriesLater allows for a program, which sends a ROLLBACK between its error and its next attempt.
func retriesLater(t result.Timeline, worker int) bool {
	return slices.ContainsFunc(t.Steps, func(step result.Step) bool {
		return step.Worker == worker && step.Has(result.Retry)
	})
}
