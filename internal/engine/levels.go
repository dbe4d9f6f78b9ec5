package engine

import (
	"cmp"
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
)

// levels lists the isolation levels of a trial's workers, weakest first, if any
// of them sets another than the trial's.
func levels(trial testbed.Trial, found result.Result) []result.Isolation {
	var all []result.Isolation
	for _, sent := range statements(trial, found) {
		var own []result.Isolation
		for _, sql := range sent {
			for _, statement := range sqltext.Statements(sql) {
				if level, ok := sqltext.SetsLevel(statement); ok {
					own = append(own, result.Isolations()[level])
				}
			}
		}
		if all = append(all, own...); len(own) == 0 {
			all = append(all, trial.Isolation)
		}
	}
	if !slices.ContainsFunc(all, func(level result.Isolation) bool { return level != trial.Isolation }) {
		return nil
	}
	return slices.DeleteFunc(result.Isolations(), func(level result.Isolation) bool { return !slices.Contains(all, level) })
}

// statements is the SQL of each worker: what its session has, or what its program was seen to send.
func statements(trial testbed.Trial, found result.Result) map[int][]string {
	sent := map[int][]string{}
	param := func(name string) (expr.Value, bool) { value, ok := trial.Params[name]; return value, ok }
	for i, session := range trial.Strategy.Sessions[:min(trial.Workers, len(trial.Strategy.Sessions))] {
		for command := range race.Walk(session.Body) {
			if statement, ok := command.(*race.Statement); ok {
				sql, _ := statement.Inline(param) // it may need a variable that only a run has
				sent[i+1] = append(sent[i+1], cmp.Or(sql, statement.SQL))
			}
		}
	}
	if len(sent) > 0 {
		return sent
	}
	if timeline := cmp.Or(found.Timeline, found.Example); timeline != nil {
		for _, step := range timeline.Steps {
			sent[step.Worker] = append(sent[step.Worker], step.SQL)
		}
	}
	if found.Load != nil {
		for _, span := range found.Spans {
			sent[span.Worker] = append(sent[span.Worker], span.SQL)
		}
	}
	return sent
}
