package explain

import (
	"cmp"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// suspect is a read that did not see another worker's commit.
type suspect struct {
	read, commit int
	// snapshot is the step that fixed what the read sees: the read itself, at READ COMMITTED.
	snapshot int
	// inside means that the read is a part of a statement that writes, or of its commit.
	inside bool
}

// gap finds the stale read that causes a failure.
func (e *Explainer) gap(h *history) *result.Gap {
	// A crash, a deadlock and a stuck worker are causes in themselves.
	if len(h.Violations) == 0 || h.Serial || h.crashed() || len(h.marks) != len(h.Steps) || slices.ContainsFunc(h.Violations, func(v result.Violation) bool {
		return v.Kind == result.Stuck || v.SQLState == worker.Deadlock
	}) {
		return nil
	}
	runs := map[string]*history{h.Schedule: h}
	replay := func(marks schedule.Schedule) *history {
		if _, known := runs[marks.String()]; !known {
			runs[marks.String()] = e.play(func(run *schedule.Run) error { return follow(run, marks) })
		}
		return runs[marks.String()]
	}
	for _, s := range h.suspects() {
		if gap := h.prove(s, replay); gap != nil {
			return gap
		}
	}
	return nil
}

// suspects are in the order to try them. Putting a read off also puts off its
// worker's later reads, so those come first.
func (h *history) suspects() []suspect {
	var all []suspect
	for read, writes := range h.reads {
		own := h.of(h.Steps[read].Worker)
		if len(writes) == 0 || slices.ContainsFunc(own, func(i int) bool { return i >= read && h.Steps[i].Has(result.Retry) }) {
			continue // a worker that starts again throws its reads away
		}
		for _, write := range writes {
			s := suspect{read: read, commit: slices.Max(h.transaction(write)), snapshot: h.snapshot(read), inside: h.facts[read].Writes}
			if h.facts[read].Defers {
				s.read = h.statement(slices.Max(h.transaction(read)))[0]
				if !h.facts[read].KeepsSnapshot {
					s.snapshot = s.read
				}
			}
			// A read is not stale if its worker is done before the row changes.
			stale := h.Steps[s.commit].EndedAt > s.snapshot && write < max(slices.Max(own), h.Steps[slices.Max(own)].EndedAt)
			if stale && h.commits(s.commit) && !slices.Contains(all, s) {
				all = append(all, s)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(a.commit, b.commit), cmp.Compare(b.snapshot, a.snapshot))
	})
	return all
}

// commits reports whether a transaction's last step made its work visible.
func (h *history) commits(last int) bool {
	step := h.Steps[last]
	return step.SQLState == "" && step.Tag != "ROLLBACK" && !step.Has(result.Fail, result.Retry)
}

// prove runs two schedules that differ only in which side of the commit the read
// is on. The suspect is the gap if one fails and the other does not.
func (h *history) prove(s suspect, replay func(schedule.Schedule) *history) *result.Gap {
	fresh := replay(h.delay(s, s.snapshot))
	if fresh == nil || len(fresh.Violations) > 0 {
		return nil
	}
	snapshot, read, commit := fresh.find(h, s.snapshot), fresh.find(h, s.read), fresh.find(h, s.commit)
	if snapshot < 0 || commit < 0 || fresh.Steps[slices.Max(fresh.statement(commit))].EndedAt >= snapshot {
		return nil // the reader's locks kept the commit from going first
	}
	gap := &result.Gap{Read: s.read, Commit: s.commit, Reversed: fresh.Schedule}
	reader, writer, seen := h.Names[h.Steps[s.read].Worker-1], h.Names[h.Steps[s.commit].Worker-1], h.answer(s.read)
	differs := read >= 0 && seen.SQLState == "" && !sameAnswer(seen, fresh.answer(read))
	// A query that only might write is taken at its answer.
	query := !s.inside || h.facts[s.read].Opaque && sqltext.Classify(h.tokens(s.read)) == sqltext.Query
	switch {
	case query && differs:
		gap.Columns = changedColumns(seen, fresh.answer(read))
		gap.Text = words.StaleRead(reader, writer, seen, gap.Columns, s.read > h.Steps[s.commit].EndedAt || len(seen.WaitedFor) > 0)
	case s.inside && (h.writeMisses(s) || differs && fresh.answer(read).RowCount > seen.RowCount):
		gap.Text = words.StaleWrite(reader, writer, s.read+1)
	default:
		return nil
	}
	if stale := replay(h.delay(s, s.snapshot+1)); stale == nil || len(stale.Violations) == 0 {
		return nil // it is a later step that has to come before the commit
	}
	return gap
}

// writeMisses reports whether a statement that writes can act on a stale read of
// its own. A plain one checks its rows again once it has locked them, so it can
// only fail to find a row. So can one that committed before the other began.
func (h *history) writeMisses(s suspect) bool {
	tokens := h.tokens(s.read)
	plain := sqltext.Classify(tokens) == sqltext.Write && !h.facts[s.read].RunsCode &&
		!sqltext.Has(tokens, "select", "using") && (tokens[0].Is("delete") || !sqltext.Has(tokens, "from"))
	return !plain && h.Steps[slices.Max(h.transaction(s.read))].EndedAt > h.transaction(s.commit)[0]
}

// delay is the schedule with the reader's steps, from one on, put off until the commit is over.
func (h *history) delay(s suspect, from int) schedule.Schedule {
	marks, end := h.marks, h.Steps[s.commit].EndedAt+1
	var ahead, delayed schedule.Schedule
	for i, mark := range marks[:end] {
		if i >= from && h.Steps[i].Worker == h.Steps[s.read].Worker {
			delayed = append(delayed, mark)
		} else {
			ahead = append(ahead, mark)
		}
	}
	return slices.Concat(ahead, delayed, marks[end:])
}

func sameAnswer(a, b result.Step) bool {
	return a.RowCount == b.RowCount && slices.EqualFunc(a.Rows, b.Rows, slices.Equal)
}

// changedColumns names the columns in which two answers differ, if they have the same rows.
func changedColumns(a, b result.Step) []string {
	if len(a.Rows) != len(b.Rows) {
		return nil
	}
	var names []string
	for n, row := range a.Rows {
		for _, cell := range row {
			if !slices.Contains(b.Rows[n], cell) && !slices.Contains(names, cell.Name) {
				names = append(names, cell.Name)
			}
		}
	}
	return names
}
