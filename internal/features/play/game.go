// Package play makes the learner the scheduler: each key takes one step of a
// race on the real database, and the aim is to break a rule.
package play

import (
	"context"
	"errors"
	"slices"
	"sync"

	"racedemo/internal/explore/explain"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// finish is the move that lets the remaining workers finish in order.
var finish = schedule.Mark{}

// board is a position, as plain data that the screen can draw while the game moves on.
type board struct {
	// moves is what the learner pressed, and marks is the same as a schedule, in
	// which a commit that directly follows its statement has joined it.
	moves, marks schedule.Schedule
	result       result.Result
	positions    []schedule.Position
	tables       []table
	over         bool
}

// refusal says why a move cannot be made. The position stays as it was.
type refusal struct{ reason error }

func (r refusal) Error() string { return r.reason.Error() }

// game is a trial on a database of its own.
type game struct {
	ctx    context.Context
	cancel context.CancelFunc
	trial  testbed.Trial
	seed   uint64
	// moving guards the fields below, and thinking lets one search run at a time.
	// Holding both, close knows that nothing uses the server any more.
	moving, thinking sync.Mutex

	runner  *schedule.Runner
	run     *schedule.Run
	sources []source
}

// open sets a game up, and returns its starting position.
func open(ctx context.Context, trial testbed.Trial, seed uint64) (*game, board, error) {
	runner, err := schedule.Open(ctx, trial)
	if err != nil {
		return nil, board{}, err
	}
	g := &game{trial: trial, seed: seed, runner: runner}
	g.ctx, g.cancel = context.WithCancel(ctx)
	var start board
	if g.sources, err = touched(ctx, runner.Testbed()); err == nil {
		start, err = g.replay(nil)
	}
	if err != nil {
		g.close()
	}
	return g, start, err
}

func (g *game) close() {
	g.cancel()
	g.thinking.Lock()
	defer g.thinking.Unlock()
	g.moving.Lock()
	defer g.moving.Unlock()
	g.runner.Close()
}

func (g *game) session(number int) *race.Session {
	return race.SessionOf(g.trial.Strategy.Sessions, number)
}

// step makes one move from the present position. It carries the run on, so
// that a slow statement is paid for once.
func (g *game) step(from board, move schedule.Mark) (board, error) {
	return g.alone(func() (board, error) {
		if move != finish {
			if err := g.run.Fits(move); err != nil {
				return board{}, refusal{err}
			}
		}
		moves := append(slices.Clone(from.moves), move)
		over, err := take(g.run, move)
		if errors.Is(err, schedule.ErrRerun) {
			return g.replay(moves)
		}
		return g.look(moves, over, err)
	})
}

// rewind goes back to an earlier position.
func (g *game) rewind(to board) (board, error) {
	return g.alone(func() (board, error) { return g.replay(to.moves) })
}

func (g *game) alone(do func() (board, error)) (board, error) {
	g.moving.Lock()
	defer g.moving.Unlock()
	if err := g.ctx.Err(); err != nil {
		return board{}, err
	}
	return do()
}

func (g *game) replay(moves schedule.Schedule) (board, error) {
	over := false
	run, err := g.runner.Play(g.ctx, g.seed, func(run *schedule.Run) (err error) {
		over, err = conclude(run)
		for i := 0; i < len(moves) && !over && err == nil; i++ {
			over, err = take(run, moves[i])
		}
		return err
	})
	if run == nil {
		return board{}, err
	}
	g.run = run
	return g.look(moves, over, err)
}

func take(run *schedule.Run, move schedule.Mark) (over bool, err error) {
	if move == finish {
		return true, run.Finish()
	}
	if err := run.Follow(schedule.Schedule{move}); err != nil {
		return false, err
	}
	return conclude(run)
}

// conclude judges the run if nobody can move.
func conclude(run *schedule.Run) (over bool, err error) {
	if choices, err := run.Choices(); choices != 0 || err != nil {
		return false, err
	}
	return true, run.Finish()
}

// look describes the run, which ended with failure if that is not nil.
func (g *game) look(moves schedule.Schedule, over bool, failure error) (b board, err error) {
	b = board{moves: moves, marks: g.run.Schedule(), result: g.run.Result(), over: over || failure != nil}
	if err := worker.Conclude(g.ctx, &b.result, failure); err != nil {
		return b, err
	}
	b.result.Violations = slices.Clone(b.result.Violations) // the run goes on changing its own
	for i := range b.result.Violations {
		b.result.Violations[i].Workers = slices.Clone(b.result.Violations[i].Workers)
	}
	for number := 1; number <= g.trial.Workers; number++ {
		b.positions = append(b.positions, g.run.Position(number))
	}
	b.tables, err = committed(g.ctx, g.runner.Testbed().Database, g.sources)
	if err == nil && over && b.result.Verdict == result.Broken {
		// This uses the database for other schedules, but a game that is over can only be rewound.
		b.result.Gap = explain.New(g.ctx, g.runner, nil, g.seed).Timeline(g.run).Gap
	}
	return b, err
}
