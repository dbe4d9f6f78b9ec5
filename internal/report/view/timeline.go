package view

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// Event is something that happens in one worker's column of a timeline.
type Event struct {
	Worker int
	Number int    // of the step that is sent, from 1; 0 for an answer after a wait
	SQL    string // cleaned, with its line breaks
	Source string // where the statement was written
	Lines  []Line
	// Fold means that the event stands for steps that are left out.
	Fold bool
	// Control means that the statement begins or ends a transaction.
	Control bool
	// Waiting lists the other workers that wait all through the event.
	Waiting []int
	Waits   bool // its own worker is left waiting
}

// Names returns what each worker of a timeline is called, from worker 1 on.
func Names(t result.Timeline) []string {
	workers := len(t.Names)
	for _, step := range t.Steps {
		workers = max(workers, step.Worker)
	}
	names := make([]string, workers)
	for i := range names {
		names[i] = name(t, i+1)
	}
	return names
}

func name(t result.Timeline, worker int) string {
	if worker < 1 || worker > len(t.Names) {
		return fmt.Sprint("worker ", worker)
	}
	return Cut(t.Names[worker-1], maxValue)
}

func names(t result.Timeline, workers []int) []string {
	var all []string
	for _, worker := range workers {
		all = append(all, name(t, worker))
	}
	return all
}

// Layout is a timeline as the events to draw.
type Layout struct {
	Names []string
	// Opening is what the workers did before their first steps.
	Opening []Event
	// Frames holds, for each step, the events that sending it brings about: the
	// step with its answer or its wait, then the answers of the waits that it ends.
	// A folded step has none. Its fold starts the next frame, or ends the last.
	Frames [][]Event
	// Closing describes the steps that never got an answer.
	Closing []Event
}

// layouter holds what is needed to word the steps of one timeline.
type layouter struct {
	result.Timeline
	full, folds bool
	relevance   relevance
	raceFile    string // with its colon
}

// Lay lays a timeline out. Unless full is set, it folds the incidental steps and
// shortens long statements and rows.
func Lay(t result.Timeline, full bool) Layout {
	l := layouter{Timeline: t, full: full, folds: !full && Folds(t), relevance: newRelevance(t)}
	if i := slices.IndexFunc(t.Steps, func(step result.Step) bool { return step.Line > 0 }); i >= 0 {
		l.raceFile = strings.TrimRight(t.Steps[i].Source, "0123456789")
	}
	return Layout{Names: Names(t), Opening: l.opening(), Frames: l.frames(), Closing: stillWaiting(t)}
}

func (l layouter) opening() []Event {
	var events []Event
	for i, all := range l.Opening[:min(len(l.Opening), len(Names(l.Timeline)))] {
		if l.folds {
			all = slices.DeleteFunc(slices.Clone(all), func(note result.Note) bool { return note.Kind == result.Assign })
		}
		if len(all) > 0 {
			events = append(events, Event{Worker: i + 1, Lines: notes(all)})
		}
	}
	return events
}

func (l layouter) frames() [][]Event {
	frames := make([][]Event, len(l.Steps))
	var open []int // steps that wait
	waiting := func() []int {
		var workers []int
		for _, i := range open {
			workers = append(workers, l.Steps[i].Worker)
		}
		return workers
	}
	shown := -1 // the latest step that is not folded
	for i, step := range l.Steps {
		if l.folds && step.Incidental {
			continue
		}
		sent := l.send(i)
		sent.Waiting = waiting()
		frames[i], shown = append(fold(l.Steps[shown+1:i], waiting()), sent), i
		if sent.Waits {
			open = append(open, i)
		}
		for _, j := range ending(l.Timeline, open, i) {
			open = slices.DeleteFunc(open, func(k int) bool { return k == j })
			end := Line{Warn, "└", fmt.Sprintf("step %d stops waiting", j+1)}
			frames[i] = append(frames[i], Event{
				Worker:  l.Steps[j].Worker,
				Lines:   append([]Line{end}, l.answer(j)...),
				Waiting: waiting(),
			})
		}
	}
	if shown >= 0 {
		frames[shown] = append(frames[shown], fold(l.Steps[shown+1:], waiting())...)
	}
	return frames
}

// ending picks the open steps that end during step now. A deadlock's victim
// comes first, because its failure is what lets the others go on.
func ending(t result.Timeline, open []int, now int) []int {
	var victims, others []int
	for _, i := range open {
		switch step := t.Steps[i]; {
		case step.EndedAt != now:
		case len(step.Cycle) > 0:
			victims = append(victims, i)
		default:
			others = append(others, i)
		}
	}
	return append(victims, others...)
}

func stillWaiting(t result.Timeline) []Event {
	var events []Event
	for i, step := range t.Steps {
		if step.EndedAt != result.Unfinished {
			continue
		}
		for j := range events {
			events[j].Waiting = append(events[j].Waiting, step.Worker)
		}
		text := fmt.Sprintf("step %d is still waiting", i+1)
		events = append(events, Event{Worker: step.Worker, Lines: []Line{{Bad, "✗", text}}})
	}
	return events
}

func (l layouter) send(i int) Event {
	t, step := l.Timeline, l.Steps[i]
	event := Event{Worker: step.Worker, Number: i + 1}
	switch step.Kind {
	case result.Commit:
		event.SQL = fmt.Sprintf("(step %d commits)", origin(t, i)+1)
	case result.Resume:
		event.SQL = fmt.Sprintf("(step %d resumes)", origin(t, i)+1)
	case result.Crash:
		event.Lines = append([]Line{{Bad, "✗", "crashes: its connection drops"}}, notes(step.Notes)...)
		return event
	default:
		event.Control = sqltext.Classify(sqltext.Tokens(step.SQL)).In(sqltext.Begin, sqltext.Commit, sqltext.Rollback)
		if event.SQL = wholeSQL(step.SQL); !l.full {
			event.SQL = SQL(l.relevance.shorten(step.SQL))
		}
		if l.full || !event.Control {
			event.Source = l.source(step)
		}
	}
	event.Waits = len(step.WaitedFor) > 0 || step.EndedAt == result.Unfinished
	switch {
	case len(step.WaitedFor) > 0:
		event.Lines = []Line{{Warn, "┌", "waits for " + list(names(t, step.WaitedFor))}}
	case event.Waits:
		event.Lines = []Line{{Warn, "┌", "waits"}}
	default:
		event.Lines = l.answer(i)
	}
	return event
}

// source leaves out the name of the race file, which the report has at its top.
func (l layouter) source(step result.Step) string {
	if step.Line > 0 && strings.HasPrefix(step.Source, l.raceFile) {
		return fmt.Sprint("line ", step.Line)
	}
	return Cut(step.Source, maxText)
}

// origin finds the statement that step i commits or resumes.
func origin(t result.Timeline, i int) int {
	for j, step := range slices.Backward(t.Steps[:i]) {
		if step.Worker == t.Steps[i].Worker && step.Kind == result.Statement {
			return j
		}
	}
	return i
}

func (l layouter) answer(i int) []Line {
	t, step := l.Timeline, l.Steps[i]
	var lines []Line
	switch {
	case step.SQLState != "":
		lines = failure(t, step)
	case step.Paused != "":
		lines = []Line{{Warn, "‖", "paused " + Cut(step.Paused, maxText)}}
	default:
		for _, text := range l.outcome(step) {
			lines = append(lines, Line{Data, "→", text})
		}
		if step.Held {
			lines = append(lines, Line{Warn, "○", "not committed yet"})
		}
	}
	switch gap := t.Gap; {
	case gap == nil:
	case gap.Read == i:
		lines = append(lines, Line{Stale, "◆", fmt.Sprintf("gap: this read misses step %d", gap.Commit+1)})
	case gap.Commit == i:
		lines = append(lines, Line{Stale, "◆", fmt.Sprintf("gap: step %d did not see this", gap.Read+1)})
	}
	return append(lines, notes(step.Notes)...)
}

func failure(t result.Timeline, step result.Step) []Line {
	lines := []Line{{Bad, "✗", "error " + Clean(step.SQLState) + ": " + Cut(step.Error, maxText)}}
	if len(step.Cycle) == 0 {
		return lines
	}
	cycle := names(t, step.Cycle)
	chain := strings.Join(append(cycle[1:], cycle[0]), ", who waits for ")
	return append(lines,
		Line{Bad, "↻", "cycle: " + cycle[0] + " waits for " + chain},
		Line{Bad, "✗", "victim: " + cycle[0]})
}

var changes = map[string]string{"INSERT": "inserted", "UPDATE": "updated", "DELETE": "deleted", "MERGE": "merged"}

// outcome spells a successful answer, or nothing when it would repeat the statement.
func (l layouter) outcome(step result.Step) []string {
	verb, _, _ := strings.Cut(step.Tag, " ")
	switch {
	case isVoid(step.Rows):
		return []string{"done"}
	case len(step.Rows) > 0:
		var lines []string
		for i, row := range step.Rows {
			if l.full {
				lines = append(lines, someCells(row, len(row), maxText))
			} else if i < maxRows {
				lines = append(lines, l.relevance.row(row))
			}
		}
		if more := max(int(step.RowCount), len(step.Rows)) - len(lines); more > 0 {
			lines = append(lines, "and "+Count(more, "more row"))
		}
		return lines
	case changes[verb] != "":
		return []string{Count(int(step.RowCount), "row") + " " + changes[verb]}
	case verb == "SELECT" && step.RowCount == 0:
		return []string{"no rows"}
	case step.Kind == result.Commit || strings.HasPrefix(strings.ToUpper(step.SQL), step.Tag):
		return nil
	case verb == "ROLLBACK": // the answer to COMMIT in an aborted transaction
		return []string{"rolled back"}
	}
	return []string{Cut(step.Tag, maxValue)}
}

// isVoid recognises the empty answer of pg_advisory_lock, pg_sleep and their kin.
func isVoid(rows []result.Row) bool {
	return len(rows) == 1 && len(rows[0]) == 1 && rows[0][0].Text == "" && strings.HasPrefix(rows[0][0].Name, "pg_")
}

func notes(all []result.Note) []Line {
	var lines []Line
	for _, note := range all {
		line := Line{Plain, "»", Cut(note.Text, maxText)}
		switch note.Kind {
		case result.Fail:
			line.Tone, line.Mark = Bad, "✗"
		case result.Retry, result.Catch, result.Effect:
			line.Tone = Warn
		}
		lines = append(lines, line)
	}
	return lines
}
