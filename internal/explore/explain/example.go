package explain

import (
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// How plainly a schedule shows a strategy at work.
const (
	overlaps = iota
	waits    // any two writes to one row do that
	refuses  // a worker takes another path
	guards   // a worker waits at a lock that it asked for, or is turned back
)

// Example is a schedule of a safe strategy in which one worker gets in another's
// way. It stops each of two workers after each statement that the other has rows
// in common with, lets the other go as far as it can, and keeps the plainest. The
// result has no timeline if the workers never meet, and is broken if any of these breaks.
func (e *Explainer) Example(workers int) result.Result {
	if workers < 2 {
		return result.Result{}
	}
	var best *history
	bestRank := -1
	for _, pair := range [][2]int{{1, 2}, {2, 1}} {
		serial := e.play(func(run *schedule.Run) error { return runAlone(run, pair[0]) })
		for _, start := range serial.interruptions(pair[0]) {
			h := e.play(func(run *schedule.Run) error { return interrupt(run, start, pair) })
			if h != nil && h.Verdict == result.Broken {
				return h.Result
			}
			if h == nil || h.Serial {
				continue
			}
			if rank := h.rank(); rank > bestRank {
				best, bestRank = h, rank
			}
			if bestRank == guards {
				break
			}
		}
		if bestRank >= refuses {
			break
		}
	}
	if best == nil {
		return result.Result{}
	}
	best.markIncidental()
	return best.Result
}

// interruptions lists the ways in which a worker that went first could start and then be stopped.
func (h *history) interruptions(worker int) []schedule.Schedule {
	if h == nil {
		return nil
	}
	var starts []schedule.Schedule
	for i, step := range h.Steps {
		if step.Worker != worker {
			break
		}
		if h.shared[i] {
			start := slices.Clone(h.marks[:i+1])
			start[i].Hold = true
			starts = append(starts, start)
		}
	}
	return starts
}

func interrupt(run *schedule.Run, start schedule.Schedule, pair [2]int) error {
	if err := follow(run, start); err != nil {
		return err
	}
	if err := runAlone(run, pair[1]); err != nil {
		return err
	}
	return runAlone(run, pair[0])
}

// runAlone steps a worker until it is done, waits, or has nothing new to try.
func runAlone(run *schedule.Run, worker int) error {
	for {
		if choices, err := run.Choices(); err != nil || !choices.Has(worker) {
			return err
		}
		if _, err := run.Take(schedule.Mark{Worker: worker}); err != nil {
			return err
		}
	}
}

func (h *history) rank() int {
	rank := overlaps
	for i, step := range h.Steps {
		waited := len(step.WaitedFor) > 0
		switch {
		case step.SQLState != "" || step.Has(result.Retry):
			return guards
		case waited && (step.RowCount == 0 || sqltext.Classify(h.tokens(i)) != sqltext.Write):
			return guards
		case h.shared[i] && (step.RowCount == 0 || h.facts[i].GivesUp):
			rank = max(rank, refuses)
		case waited:
			rank = max(rank, waits)
		}
	}
	return rank
}
