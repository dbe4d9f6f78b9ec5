package view

import (
	"slices"

	"racedemo/internal/result"
)

// worthFolding is the fewest statements to fold. A short timeline is easier to follow whole.
const worthFolding = 6

// Folds reports whether a timeline has steps that are shown only in full.
func Folds(t result.Timeline) bool {
	count := 0
	for _, step := range t.Steps {
		if step.Incidental {
			count++
		}
	}
	return worthFolding <= count && count < len(t.Steps)
}

// fold sums up steps that follow one another, with an event for each worker that took any.
func fold(steps []result.Step, waiting []int) []Event {
	counts := map[int]int{}
	for _, step := range steps {
		if step.Kind == result.Statement {
			counts[step.Worker]++
		}
	}
	var events []Event
	for worker, count := range counts {
		line := Line{Quiet, "…", Count(count, "statement") + " on other rows"}
		events = append(events, Event{Worker: worker, Fold: true, Lines: []Line{line}, Waiting: waiting})
	}
	slices.SortFunc(events, func(a, b Event) int { return a.Worker - b.Worker })
	return events
}
