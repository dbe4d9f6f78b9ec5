package play

import (
	"context"
	"fmt"
	"sort"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/search"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// hint is what the search says about a position.
type hint struct {
	line view.Line
	move *schedule.Mark // what Enter does, if anything
}

// hint advises on the last of the positions that the learner has been through.
func (g *game) hint(ctx context.Context, history []board) (hint, error) {
	g.thinking.Lock()
	defer g.thinking.Unlock()
	now := len(history) - 1
	found, err := g.search(ctx, history[now])
	if err == nil && found.Verdict == result.Broken && found.Seed == g.seed {
		return forward(history[now], found.Schedule)
	}
	if err == nil && found.Verdict == result.Safe && now > 0 {
		found, err = g.search(ctx, history[0])
	}
	switch {
	case err != nil:
		return hint{}, err
	case found.Verdict == result.Inconclusive:
		return advice("The search cannot tell: " + found.Reason), nil
	case found.Verdict == result.Safe:
		return hint{line: view.Line{Tone: view.Good, Mark: "✓", Text: fmt.Sprintf("No order breaks it: %s is safe with %s (%s searched).",
			g.trial.Strategy.Name, view.Count(g.trial.Workers, "worker"), view.Count(found.Schedules, "schedule"))}}, nil
	case found.Seed != g.seed:
		return advice(fmt.Sprintf("The search broke it with other random numbers: play again with --seed %d.", found.Seed)), nil
	}
	// Whatever breaks from a position breaks from those before it too, so they can be halved.
	lost := 1 + sort.Search(now-1, func(i int) bool {
		if err == nil {
			found, err = g.search(ctx, history[i+1])
		}
		return err != nil || found.Verdict != result.Broken || found.Seed != g.seed
	})
	return advice(fmt.Sprintf("No order breaks it from here. Undo %s (u), and there is one.", view.Count(now-lost+1, "move"))), err
}

func advice(text string) hint { return hint{line: view.Line{Tone: view.Data, Mark: "?", Text: text}} }

func (g *game) search(ctx context.Context, from board) (result.Result, error) {
	const simplify = 50
	if err := ctx.Err(); err != nil {
		return result.Result{}, err
	}
	if from.over && len(from.moves) > 0 && from.result.Verdict == result.Held {
		return result.Result{Verdict: result.Safe}, nil // no order is left to try
	}
	return search.Search(ctx, g.trial, search.Options{Seed: g.seed, Databases: 1, Simplify: simplify, After: from.marks})
}

// forward names the next move of a failing schedule that passes through the position.
func forward(from board, failing string) (hint, error) {
	marks, err := schedule.Parse(failing)
	if err != nil {
		return hint{}, err
	}
	move := next(from, marks)
	text := "It can break from here: press f (or Enter) to let the workers finish."
	if move != finish {
		name := view.Names(*from.result.Timeline)[move.Worker-1]
		switch text = "It can break from here: press "; {
		case move.Point.Kind != 0:
			text += fmt.Sprintf("Enter to pause %s part-way through its statement (%s).", name, move)
		case move.Effect > 0:
			text += fmt.Sprintf("Enter to step %s and crash it just before an effect (%s).", name, move)
		case move.Crash:
			text += fmt.Sprintf("x then %d (or Enter) to crash %s.", move.Worker, name)
		case move.Hold:
			text += fmt.Sprintf("h then %d (or Enter) to step %s and hold its commit.", move.Worker, name)
		default:
			text += fmt.Sprintf("%d (or Enter) to step %s.", move.Worker, name)
		}
	}
	found := advice(text)
	found.move = &move
	return found, nil
}

func next(from board, failing schedule.Schedule) schedule.Mark {
	// A held commit that comes next has no mark of its own: its statement's has lost the hold.
	for i, mark := range from.marks[:min(len(from.marks), len(failing))] {
		if mark.Hold && !failing[i].Hold && holdsCommit(from.positions[mark.Worker-1]) {
			return schedule.Mark{Worker: mark.Worker, Effect: failing[i].Effect}
		}
	}
	if len(failing) > len(from.marks) {
		return failing[len(from.marks)]
	}
	return finish
}

func holdsCommit(p schedule.Position) bool {
	return p.State == schedule.Ready && p.Step.Kind == result.Commit
}
