package schedule

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// State is where a worker stands between steps.
type State int

// The states.
const (
	Ready   State = iota // it has announced its next step
	Waiting              // its statement waits for another worker's lock
	Paused               // its statement is stopped at a pause point
	Done                 // it has finished, failed or crashed
	running              // seen only in the middle of a step
)

// workerState is one thread of a worker in one run, as the scheduler knows it.
type workerState struct {
	reword func(sql string) string // for its next statement
	try    LockTry

	number  int
	worker  int // the same, unless it is a program's further thread
	name    string
	pacer   *pacer
	tracker *footprint.Tracker
	state   State

	step      worker.Step // announced, or under way
	statement *footprint.Statement
	execution *footprint.Execution  // of its latest statement
	sent      footprint.Footprint   // of the step under way
	taken     int                   // how many steps it has taken
	entry     int                   // its latest step in the timeline
	mark      int                   // its latest mark in the schedule
	whole     bool                  // its commit is to follow its statement at once
	fusable   int                   // the tick after which its commit could still join its statement
	effects   int                   // how many followed its latest step
	lasting   int                   // how many effects it has had, and commits that mattered
	wrote     []*footprint.Relation // in its open transaction
	sentAt    time.Time
	timeouts  []*timeout        // in the order set
	waitLimit time.Duration     // the shortest of them during its latest step, or 0
	cursors   map[string]string // the source of each cursor that it has declared

	queued    int  // the tick at which its call was announced
	restarted bool // it was idle, and has yet to announce a step

	blockers Set
	since    int // the tick at which it began to wait

	attempt attempt
}

// announce takes in the next step. A FETCH stands for its cursor's query, since
// its own text would have to be taken to touch everything.
func (p *workerState) announce(step worker.Step, catalog *footprint.Catalog) {
	statement := catalog.Analyse(step.Source)
	if statement.Declares || statement.Fetches {
		names := slices.Concat(sqltext.Statements(step.Source)...)
		if statement.Declares && len(names) > 1 {
			p.cursors[names[1].Value()] = step.Source
		} else if declared, ok := p.cursors[names[len(names)-1].Value()]; ok {
			step.Source, step.Query, statement = declared, worker.Query{}, catalog.Analyse(declared)
		}
	}
	p.step, p.statement, p.state = step, statement, Ready
}

func (p *workerState) endTransaction(committed bool) {
	p.tracker.End(committed)
	p.wrote, p.timeouts = nil, slices.DeleteFunc(p.timeouts, func(t *timeout) bool { return t.local })
}

// pacer is the worker's end of the scheduler. The worker's goroutine owns it from
// an order until the next turn, and the scheduler from then until the next order.
type pacer struct {
	ctx    context.Context
	number int
	orders chan order
	turns  chan<- turn
	turn   turn
	// effectsLeft counts down the effects until the worker is killed.
	effectsLeft atomic.Int32
	// inSQL says whether the worker could be waiting for a lock.
	inSQL atomic.Bool
}

func newPacer(ctx context.Context, number int, turns chan<- turn) *pacer {
	return &pacer{ctx: ctx, number: number, orders: make(chan order, 1), turns: turns, turn: turn{number: number}}
}

type order struct {
	worker.Order
	crash bool
}

// turn is everything that a worker did up to its next step, or its end.
type turn struct {
	number  int
	answer  *worker.Answer
	notes   []result.Note
	effects []string
	retries int
	missed  string // the effect that it was killed before

	starts *pacer // set when all that happens is that an idle thread is started
	cause  Cause

	next          *worker.Step // nil when the thread becomes idle, or the worker ends
	inTransaction bool
	ends          bool
	violation     *result.Violation
	err           error
}

func (p *pacer) yield() {
	done := p.turn
	p.turn = turn{number: done.number}
	p.turns <- done
}

func (p *pacer) Await(step worker.Step) (worker.Order, error) {
	p.turn.next, p.turn.inTransaction = &step, step.InTransaction
	p.yield()
	select {
	case <-p.ctx.Done():
		return worker.Order{}, context.Cause(p.ctx)
	case o := <-p.orders:
		if o.crash {
			return worker.Order{}, worker.ErrCrash
		}
		return o.Order, nil
	}
}

func (p *pacer) Report(answer worker.Answer) {
	p.turn.answer = &answer
	p.inSQL.Store(false)
}

func (p *pacer) Note(kind result.NoteKind, text string) {
	p.turn.notes = append(p.turn.notes, result.Note{Kind: kind, Text: text})
}

func (p *pacer) Effect(name string) error {
	if p.effectsLeft.Add(-1) == 0 {
		p.turn.missed = name
		return worker.ErrCrash
	}
	p.turn.effects = append(p.turn.effects, name)
	p.Note(result.Effect, words.Effect(name))
	return nil
}

func (p *pacer) Sleep(d time.Duration) error {
	p.Note(result.Sleep, words.Works(d))
	return nil
}

func (p *pacer) Retry(string) error {
	if p.turn.retries++; p.turn.retries > maxIdleRetries {
		return worker.Unsure(words.RetriesWithoutSQL(p.turn.number))
	}
	return nil
}
