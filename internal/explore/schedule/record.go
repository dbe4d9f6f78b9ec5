package schedule

import (
	"cmp"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// record is what has happened in a run.
type record struct {
	marks   Schedule
	steps   []result.Step
	traces  []trace // one for each step
	opening [][]result.Note
	effects worker.Effects

	show       result.Row
	violations result.Violations
}

// trace is what a step touched, for explaining the run.
type trace struct {
	statement *footprint.Statement
	execution *footprint.Execution  // nil unless it sent a statement
	committed []*footprint.Relation // what it made visible to others

	inTransaction bool
}

// cut is a length of the record.
type cut struct{ steps, marks int }

// log records that a step is being taken. A commit that directly follows its
// statement joins it, so that only a commit that matters is shown as held.
func (r *Run) log(p *workerState, m Mark, resumes bool) {
	commits := p.step.Kind == result.Commit && !m.Crash
	if commits && (p.whole || p.fusable == r.tick-1) {
		r.marks[p.mark].Hold, r.marks[p.mark].Effect, r.steps[p.entry].Held = false, m.Effect, false
		return
	}
	step := result.Step{Kind: result.Statement, SQL: p.step.SQL, Line: p.step.Line, Source: source(p.step)}
	switch {
	case m.Crash:
		step = result.Step{Kind: result.Crash}
	case commits:
		step.Kind, step.SQL, m.Hold = result.Commit, "COMMIT", false
	case resumes:
		step.Kind = result.Resume
	}
	m.Timeout, m.Victim = false, 0 // until they have come about
	m.Hold = m.Hold && p.statement.Holds && !p.step.InTransaction
	r.addStep(p, step)
	p.mark, r.marks = len(r.marks), append(r.marks, r.public(m))
}

func (r *Run) addStep(p *workerState, step result.Step) {
	step.Worker, step.EndedAt = p.worker, result.Unfinished
	p.entry, r.steps, r.traces = len(r.steps), append(r.steps, step), append(r.traces, trace{statement: p.statement, inTransaction: p.step.InTransaction})
}

func (r *Run) logWait(p *workerState) (err error) {
	step := &r.steps[p.entry]
	if p.state == Paused {
		step.EndedAt = len(r.steps) - 1
		step.Paused, err = r.runner.controller.Where(r.ctx, r.point, p.step.PID)
		return err
	}
	for _, other := range r.workers {
		if p.blockers.Has(other.number) {
			waitedFor(step, other.worker)
		}
	}
	return nil
}

func waitedFor(step *result.Step, number int) {
	if !slices.Contains(step.WaitedFor, number) {
		step.WaitedFor = append(step.WaitedFor, number)
	}
}

func (r *Run) logTurn(p *workerState, t turn, event *Event) {
	for _, name := range t.effects {
		r.effects[worker.Effect{Name: name, Worker: p.worker}]++
	}
	if t.violation != nil {
		r.violations.Add(*t.violation, p.worker)
	}
	if p.restarted {
		return
	} else if p.entry < 0 {
		r.opening[p.worker-1] = t.notes
		return
	}
	step, mark := &r.steps[p.entry], &r.marks[p.mark]
	if step.EndedAt == result.Unfinished || t.answer != nil && t.answer.SQLState != "" {
		step.EndedAt = len(r.steps) - 1
	}
	step.Notes = append(step.Notes, t.notes...)
	due := t.next != nil && t.next.Kind == result.Commit
	step.Held, mark.Hold = due && !p.whole, due && !p.whole || t.next != nil && t.next.Continues
	if t.answer != nil {
		r.logAnswer(p, *t.answer, event)
	}
	if t.missed != "" {
		r.addStep(p, result.Step{Kind: result.Crash, Notes: []result.Note{{Kind: result.Effect, Text: words.MissesEffect(t.missed)}}})
		r.steps[p.entry].EndedAt = p.entry
	} else if !due {
		mark.Effect = 0
	}
}

func (r *Run) logAnswer(p *workerState, answer worker.Answer, event *Event) {
	step := &r.steps[p.entry]
	step.SQL = cmp.Or(answer.SQL, step.SQL)
	switch {
	case p.step.Kind != result.Commit || answer.SQLState != "":
		step.Tag, step.Rows, step.RowCount = answer.Tag, answer.Rows, answer.RowCount
		step.SQLState, step.Error = answer.SQLState, answer.Error
	case step.Kind == result.Commit:
		step.Tag = "COMMIT"
	}
	if answer.SQLState == worker.Deadlock {
		cycle := r.cycle(answer.Detail)
		for _, thread := range cycle {
			step.Cycle = append(step.Cycle, r.workerOf(thread))
		}
		if len(cycle) > 1 {
			waitedFor(step, step.Cycle[1])
			event.Deadlocks = append(event.Deadlocks, Deadlock{Cycle: cycle})
			event.Footprint = event.Footprint.Union(footprint.Deadlock())
		}
	}
}

var firstNumber = regexp.MustCompile(`\d+`)

// cycle reads a deadlock's detail, in which each line starts with a waiting
// process, the victim first. The cycle may be gone before it can be asked about.
func (r *Run) cycle(detail string) []int {
	var cycle []int
	for line := range strings.Lines(detail) {
		if p := r.owners[testbed.PID(firstNumber.FindString(line))]; p != nil {
			cycle = append(cycle, p.number)
		}
	}
	return cycle
}

// judge ends a run in which nobody can move.
func (r *Run) judge() error {
	stuck := false
	for _, p := range r.workers {
		if p.state == Done {
			continue
		}
		text := words.Polls(p.name)
		if p.state == Waiting {
			text = words.Waits(p.name, r.workers[p.blockers.First()-1].name)
		} else if p.step.Channel != "" {
			text = words.Listens(p.name, p.step.Channel, p.step.InTransaction)
		}
		stuck = true
		r.violations.Add(result.Violation{Kind: result.Stuck, Text: text}, p.worker)
	}
	if stuck {
		r.dropSpins()
		return nil // the rules are about what all workers leave behind
	}
	if bits.OnesCount64(uint64(r.ended)) < r.runner.trial.Workers {
		return worker.Unsure(words.PoolExhausted)
	}
	show, broken, err := r.runner.testbed.Judge(r.ctx, r.effects)
	r.show, r.violations = show, append(r.violations, broken...)
	if testbed.Missing(err) && len(r.violations) > 0 {
		return nil
	}
	return err
}

// dropSpins leaves out of the record the attempts that only proved a worker stuck.
func (r *Run) dropSpins() {
	if r.spinsFrom == nil {
		return
	}
	r.steps, r.marks = r.steps[:r.spinsFrom.steps], r.marks[:r.spinsFrom.marks]
	for i := range r.steps {
		if r.steps[i].EndedAt >= len(r.steps) {
			r.steps[i].EndedAt = result.Unfinished
		}
	}
}

// Schedule is the marks taken so far.
func (r *Run) Schedule() Schedule { return slices.Clone(r.marks) }

// Broken reports whether anything has gone wrong so far.
func (r *Run) Broken() bool { return len(r.violations) > 0 }

// Result is what the run has shown so far. The rules count once it has finished.
func (r *Run) Result() result.Result {
	timeline := &result.Timeline{
		Schedule: r.marks.String(), Seed: r.seed, Opening: r.opening, Steps: slices.Clone(r.steps),
		Serial: r.serial() && r.byChance == nil,
	}
	if r.byChance != nil {
		timeline.Schedule = r.byChance.String()
	}
	for _, p := range r.workers[:r.runner.trial.Workers] {
		timeline.Names = append(timeline.Names, p.name)
	}
	found := result.Result{Verdict: result.Held, Show: r.show, Violations: r.violations, Timeline: timeline}
	if r.Broken() {
		found.Verdict = result.Broken
	}
	return found
}

// Complexity says how hard the timeline is to follow: two for each switch from
// one worker to another, and one more if a commit is held.
func (r *Run) Complexity() int {
	complexity := 0
	for i, step := range r.steps {
		if i > 0 && step.Worker != r.steps[i-1].Worker {
			complexity += 2
		}
		if step.Held {
			complexity |= 1
		}
	}
	return complexity
}

// serial reports whether each worker's steps stand together.
func (r *Run) serial() bool {
	var seen Set
	for i, step := range r.steps {
		if seen.Has(step.Worker) && r.steps[i-1].Worker != step.Worker {
			return false
		}
		seen |= Only(step.Worker)
	}
	return true
}
