package schedule

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
)

// gap looks for the classic cause of a race: a worker read a table, another
// committed a change to it, and the first went on from what it had read.
func (r *Run) gap() *result.Gap {
	// A deadlock, a crash or a stuck worker explains itself, and where anything
	// may have changed there is no telling which read was stale.
	if r.crashed || r.unknown || slices.ContainsFunc(r.steps, func(step result.Step) bool { return step.Cycle != nil }) ||
		r.violations[0].Kind == result.Stuck {
		return nil
	}
	for commit := range r.steps {
		for read := commit - 1; read >= 0; read-- {
			if r.stale(read, commit) {
				return &result.Gap{Read: read, Commit: commit, Text: fmt.Sprintf("%s read %s before %s committed",
					r.workers[r.steps[read].Worker-1].name, reading(r.steps[read]), r.workers[r.steps[commit].Worker-1].name)}
			}
		}
	}
	return nil
}

func (r *Run) stale(read, commit int) bool {
	step, statement := r.steps[read], r.traces[read].statement
	// A read that waited may have been given the newer row.
	plain := strings.HasPrefix(step.Tag, "SELECT") && len(step.WaitedFor) == 0 && len(statement.Written) == 0
	// An autocommit statement that waited committed later than its place in the timeline.
	if !plain || step.Worker == r.steps[commit].Worker || len(r.steps[commit].WaitedFor) > 0 {
		return false
	}
	if !slices.ContainsFunc(r.traces[commit].committed, func(changed *footprint.Relation) bool {
		return slices.Contains(statement.Read, changed)
	}) {
		return false
	}
	goesOn := false
	for i := read; i < len(r.steps); i++ {
		if later := r.steps[i]; later.Worker == step.Worker {
			if slices.ContainsFunc(later.Notes, func(note result.Note) bool { return note.Kind == result.Retry }) {
				return false // it threw the read away
			}
			goesOn = goesOn || i > commit || later.EndedAt >= commit
		}
	}
	return goesOn
}

func reading(step result.Step) string {
	const longest = 40
	if step.RowCount == 0 {
		return "no row"
	}
	var cells []string
	for _, cell := range step.Rows[0] {
		cells = append(cells, cell.Name+" = "+cell.Text)
	}
	switch text := strings.Join(cells, ", "); {
	case step.RowCount > 1:
		return fmt.Sprint(step.RowCount, " rows")
	case len(text) > longest || text == "":
		return "its row"
	default:
		return text
	}
}
