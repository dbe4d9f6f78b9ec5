package search

import (
	"racedemo/internal/explore/explain"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
)

// explain marks the gap in a failure, or finds the example for a safe strategy.
// These schedules are no part of the search, and are not counted.
func (s *search) explain() {
	if s.options.Simplify == 0 || s.failure == nil && (!s.options.Example || s.unrepeatable != "") {
		return
	}
	s.pool.use(func(runner *schedule.Runner) {
		seed := s.options.Seed
		if s.failure != nil {
			seed = s.failure.job.plan.seed
		}
		e := explain.New(s.pool.ctx, runner, s.options.serial, seed)
		if e.Budget = min(e.Budget, 2*s.options.Simplify); s.failure != nil {
			s.failure.result.Timeline = e.Again(s.failure.result.Timeline)
		} else if found := e.Example(s.trial.Workers); found.Verdict == result.Broken {
			s.failure = &outcome{result: found} // a violation counts, whoever meets it
		} else {
			s.example = found.Timeline
		}
	})
}
