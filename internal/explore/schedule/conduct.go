package schedule

import (
	"maps"
	"slices"

	"racedemo/internal/result"
)

// Action is a step of the timeline, with what only the scheduler knows of it.
type Action struct {
	result.Step
	// Commits names the tables whose changes it made visible, once for each statement that changed them.
	Commits []string
	// Skips means that it may give up on a lock rather than wait.
	Skips bool
}

// Actions lists the steps that a worker has taken.
func (r *Run) Actions(number int) []Action {
	var actions []Action
	for i, step := range r.steps {
		if step.Worker != number {
			continue
		}
		action := Action{Step: step, Skips: r.traces[i].statement != nil && r.traces[i].statement.GivesUp()}
		for _, relation := range r.traces[i].committed {
			if relation.Kind != "S" {
				action.Commits = append(action.Commits, relation.Name)
			}
		}
		actions = append(actions, action)
	}
	return actions
}

// Effects counts a worker's effects by name.
func (r *Run) Effects(number int) map[string]int {
	counts := map[string]int{}
	for effect, count := range r.effects {
		if effect.Worker == number {
			counts[effect.Name] = count
		}
	}
	return counts
}

// Written lists the tables and sequences that may have changed. If anything may have, all is set.
func (r *Run) Written() (oids []uint32, all bool) {
	return slices.Sorted(maps.Keys(r.written)), r.unknown
}

// Touch has relations restored after the run that were changed by racedemo, and not by a worker.
func (r *Run) Touch(oids []uint32) {
	for _, oid := range oids {
		r.written[oid] = true
	}
}

// Serial reports whether no two workers have overlapped.
func (r *Run) Serial() bool { return r.serial() }

// Violations lists what has gone wrong so far.
func (r *Run) Violations() []result.Violation { return r.violations }

// Violate adds a violation that the rules did not find.
func (r *Run) Violate(v result.Violation) { r.violations = append(r.violations, v) }
