package search

import (
	"racedemo/internal/explore/explain"
	"racedemo/internal/explore/schedule"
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
		e := explain.Explainer{Budget: min(2*s.options.Simplify, explain.Budget), Play: func(drive func(*schedule.Run) error) (*schedule.Run, error) {
			return s.options.serial.Play(s.pool.ctx, runner, seed, drive)
		}}
		if s.failure != nil {
			s.failure.result.Timeline = e.Again(s.failure.result.Timeline)
		} else {
			s.example = e.Example(s.trial.Workers)
		}
	})
}
