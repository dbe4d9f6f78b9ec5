package engine

import (
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

// withSources says which line each violation comes from, where one can be named.
func withSources(strategy *race.Strategy, found result.Result) result.Result {
	found.Source, found.Violations = strategy.Pos.Source(), slices.Clone(found.Violations)
	for i, v := range found.Violations {
		found.Violations[i].Source = violationSource(strategy, found.Timeline, v)
	}
	return found
}

func violationSource(strategy *race.Strategy, timeline *result.Timeline, v result.Violation) string {
	for _, never := range strategy.Nevers {
		if v.Kind == result.RuleBroken && never.Text == v.Text {
			return never.Pos.Source()
		}
	}
	for _, session := range strategy.Sessions {
		for command := range race.Walk(session.Body) {
			if fail, ok := command.(*race.Fail); ok && v.Kind == result.Failed && fail.Text == v.Text {
				return fail.Source()
			}
		}
	}
	if timeline == nil {
		return ""
	}
	for _, step := range slices.Backward(timeline.Steps) {
		if slices.Contains(v.Workers, step.Worker) && (v.Kind == result.Stuck || step.SQLState != "") {
			return step.Source
		}
	}
	return ""
}
