package explain

import (
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// longest is the most steps to compare each with each.
const longest = 1000

// history is a finished run. Its methods take and return indexes into Steps.
type history struct {
	result.Result
	marks schedule.Schedule
	facts []schedule.Facts
	// reads lists, for each step, the statements of other workers that change rows which it reads.
	reads [][]int
	// shared says whether each step has rows or locks in common with one of another worker.
	shared []bool
}

// newHistory asks the run all that will be needed, since the next run takes its database.
func newHistory(run *schedule.Run) *history {
	found := run.Result()
	steps := len(found.Steps)
	h := &history{
		Result: found, marks: run.Schedule(),
		reads: make([][]int, steps), shared: make([]bool, steps),
	}
	for i, step := range h.Steps {
		h.facts = append(h.facts, run.Facts(i))
		if steps > longest {
			h.shared[i] = true
			continue
		}
		for j, other := range h.Steps {
			if other.Worker == step.Worker || !run.Meet(i, j) {
				continue
			}
			if h.shared[i] = true; step.Kind == result.Statement && run.Reads(i, j) {
				h.reads[i] = append(h.reads[i], j)
			}
		}
	}
	// A worker that read a shared row and then changed it shares that read too,
	// even if the others happened to leave the row as it was.
	for i, step := range h.Steps {
		for j := i + 1; j < steps && !h.shared[i]; j++ {
			h.shared[i] = h.Steps[j].Worker == step.Worker && h.shared[j] && run.Reads(i, j)
		}
	}
	return h
}

func (h *history) crashed() bool {
	return slices.ContainsFunc(h.Steps, func(step result.Step) bool { return step.Kind == result.Crash })
}

// snapshot is the step that fixed what i sees.
func (h *history) snapshot(i int) int {
	if h.facts[i].KeepsSnapshot {
		for _, j := range h.transaction(i) {
			if j < i && slices.ContainsFunc(sqltext.Statements(h.Steps[j].SQL), func(statement []sqltext.Token) bool {
				return sqltext.Classify(statement).TakesSnapshot()
			}) {
				return j
			}
		}
	}
	return i
}

// of lists a worker's steps.
func (h *history) of(worker int) []int {
	var own []int
	for i, step := range h.Steps {
		if step.Worker == worker {
			own = append(own, i)
		}
	}
	return own
}

// group lists the steps of i's worker from the nearest one that starts a group up to the next.
func (h *history) group(i int, starts func(int) bool) []int {
	var group []int
	for _, j := range h.of(h.Steps[i].Worker) {
		if starts(j) {
			if j > i {
				break
			}
			group = nil
		}
		group = append(group, j)
	}
	return group
}

// statement lists the steps of i's statement: itself, and any that resume or commit it.
func (h *history) statement(i int) []int {
	return h.group(i, func(j int) bool { return h.Steps[j].Kind != result.Resume && h.Steps[j].Kind != result.Commit })
}

// transaction lists the steps of i's transaction, which may be one autocommit statement.
func (h *history) transaction(i int) []int {
	return h.group(i, func(j int) bool { return h.Steps[j].Kind == result.Statement && !h.facts[j].InTransaction })
}

// answer is the step that has the answer to i's statement.
func (h *history) answer(i int) result.Step {
	steps := slices.DeleteFunc(h.statement(i), func(j int) bool { return h.Steps[j].Kind == result.Commit })
	return h.Steps[steps[len(steps)-1]]
}

// find is the statement in h that has the same place in its worker's order as i has in other, or -1.
func (h *history) find(other *history, i int) int {
	statements := func(h *history) []int {
		return slices.DeleteFunc(h.of(other.Steps[i].Worker), func(j int) bool { return h.Steps[j].Kind != result.Statement })
	}
	if nth, here := slices.Index(statements(other), other.statement(i)[0]), statements(h); 0 <= nth && nth < len(here) {
		return here[nth]
	}
	return -1
}

func (h *history) tokens(i int) []sqltext.Token { return sqltext.Tokens(h.Steps[i].SQL) }
