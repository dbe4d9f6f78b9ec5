package search

import (
	"context"
	"slices"

	"racedemo/internal/gate"
	"racedemo/internal/result"
	"racedemo/internal/schedule"
)

// job is one schedule to run. It holds copies of all that it needs, so that a
// lane can run it while the tree changes.
type job struct {
	branch
	prefix     []int    // the workers to move, up to the branch's node
	signatures []uint64 // of each state on the way, that node's included
	asleep     []move
	reduce     bool           // whether moves are put to sleep
	probed     map[probe]bool // nil when no twists are wanted
}

func newJob(b branch, probed map[probe]bool, reduce bool) *job {
	j := &job{branch: b, probed: probed, reduce: reduce}
	for _, n := range b.node.path() {
		if n.parent != nil {
			j.prefix = append(j.prefix, n.via.worker)
		}
		j.signatures = append(j.signatures, n.signature)
	}
	if reduce && b.node != nil {
		j.asleep = slices.Concat(b.node.asleep, b.node.taken)
	}
	return j
}

// outcome is what running a job showed.
type outcome struct {
	job        *job
	result     result.Result
	complexity int
	diverged   string // why the branch's node could not be reached

	start  state
	visits []visit // from the branch's node on

	twists              []twist
	probes              map[probe]bool
	met                 bool // the plan's crash or pause happened
	impatient, watchful bool
}

type visit struct {
	via move
	state
	asleep []move
}

// walker drives one run.
type walker struct {
	outcome
	run     *schedule.Run
	workers int
	literal bool
}

func (j *job) run(ctx context.Context, runner *schedule.Runner, options Options) (*outcome, error) {
	var w *walker
	run, err := runner.Play(ctx, j.plan.seed, func(run *schedule.Run) error {
		w = &walker{outcome: outcome{job: j}, run: run, workers: runner.Stage().Workers, literal: options.literal}
		if err := run.Follow(options.After); err != nil {
			return err
		}
		if err := w.walk(); err != nil {
			return err
		}
		return run.Finish()
	})
	if err != nil {
		return nil, err
	}
	if run.Broken() || options.observe != nil {
		w.result, w.complexity = run.Result(), run.Complexity()
	}
	return &w.outcome, nil
}

// walk follows the job's prefix and goes on from there, keeping to one worker
// for as long as it can. It stops early when all that is left is covered elsewhere.
func (w *walker) walk() error {
	here, err := w.look()
	w.start = here
	for i := 0; err == nil && i < len(w.job.signatures); i++ {
		if here.signature != w.job.signatures[i] {
			return w.diverge()
		}
		if i < len(w.job.prefix) {
			_, here, err = w.move(w.job.prefix[i])
		}
	}
	asleep, worker := w.job.asleep, w.job.worker
	for err == nil {
		if awake := here.choices &^ workersOf(asleep); !awake.Has(worker) {
			if worker = awake.First(); worker == 0 {
				return nil
			}
		}
		var m move
		if m, here, err = w.move(worker); w.job.reduce {
			asleep = stillAsleep(asleep, m)
		}
		w.visits = append(w.visits, visit{m, here, asleep})
	}
	return err
}

func (w *walker) diverge() error {
	// Only waiters that wake together can differ by chance; anything else would differ again.
	const fewTries = 3
	if !w.run.LastTry() && (w.run.Try() < fewTries || w.workers > 2) {
		return schedule.ErrAgain
	}
	w.diverged = "the workers did not repeat themselves: " + describe(w.run.Schedule()) +
		" they went on differently from one run to the next, so not every schedule could be reached. " +
		"Code that depends on the time, on transaction ids or on other sessions can do that; try racedemo run"
	return nil
}

func (w *walker) look() (state, error) {
	choices, err := w.run.Choices()
	s := state{choices: choices, signature: uint64(choices)}
	for worker := 1; worker <= w.workers; worker++ {
		position := w.run.Position(worker)
		if position.State != schedule.Done {
			s.unfinished |= schedule.Only(worker)
		}
		if position.Taken == 0 {
			s.unstarted |= schedule.Only(worker)
		}
		const prime = 1099511628211
		s.signature = (s.signature*prime+position.Shape)*prime + uint64(position.Step.Line)<<2 + uint64(position.State)
	}
	return s, err
}

func (w *walker) move(worker int) (move, state, error) {
	m := move{worker: worker}
	for {
		before := w.run.Position(worker)
		mark := w.mark(worker, before)
		event, err := w.run.Take(mark)
		if err != nil {
			return m, state{}, err
		}
		m.footprint, m.woke = m.footprint.Union(event.Footprint), m.woke|event.Woke
		after := w.run.Position(worker)
		w.met = w.met || after.State == schedule.Paused || w.run.Crashed()
		if err := w.notice(worker, before, event); err != nil {
			return m, state{}, err
		}
		if !before.Local || w.literal || after.State != schedule.Ready || after.Parked {
			here, err := w.look()
			return m, here, err
		}
	}
}

func (w *walker) mark(worker int, position schedule.Position) schedule.Mark {
	plan := w.job.plan
	mark := plan.mark
	if mark.Worker != worker || position.Taken != plan.index || position.State != schedule.Ready || w.run.Fits(mark) != nil {
		mark = schedule.Mark{Worker: worker}
	}
	mark.Hold = true
	return mark
}

// notice collects the places where a plain run could have had a crash or a pause.
func (w *walker) notice(worker int, before schedule.Position, event schedule.Event) error {
	for _, answer := range event.Answers {
		w.impatient, w.watchful = w.impatient || answer.Statement.Impatient(), w.watchful || answer.Statement.Watchful
	}
	if w.job.probed == nil || w.job.plan.mark.Worker != 0 {
		return nil
	}
	// Dying before a local step is the same as dying after it.
	if (before.Taken > 0 || before.Effects > 0) && !before.Local {
		w.twist(schedule.Mark{Worker: worker, Crash: true}, before.Taken)
	}
	for other := 1; other <= w.workers; other++ {
		if position := w.run.Position(other); other == worker && position.State != schedule.Waiting || event.Woke.Has(other) {
			for effect := 1; effect <= position.Effects && position.Taken > 0; effect++ {
				w.twist(schedule.Mark{Worker: other, Effect: effect}, position.Taken-1)
			}
		}
	}
	for _, answer := range event.Answers {
		if err := w.noticeParts(answer); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) noticeParts(answer schedule.Answer) error {
	if w.workers == 1 {
		return nil
	}
	if answer.Statement.HasParts(answer.RowCount) {
		w.twist(schedule.Mark{Worker: answer.Worker, Gate: gate.Gate{Kind: gate.Point, A: 1}}, answer.Index)
	}
	// A statement that waits for a lock is already tried with the holder's commit after its snapshot.
	if answer.Statement.Impatient() && len(answer.Statement.Read) > 0 {
		w.twist(schedule.Mark{Worker: answer.Worker, Gate: gate.Start}, answer.Index)
	}
	key := probe{seed: w.job.plan.seed, worker: answer.Worker, index: answer.Index, shape: answer.Statement.Shape, rows: answer.RowCount}
	for other := 1; other <= w.workers; other++ {
		if w.run.Position(other).State == schedule.Done {
			key.finished++
		}
	}
	if !answer.Statement.TakesSeveralLocks(answer.RowCount) || w.job.probed[key] {
		return nil
	}
	gates, err := w.run.Locks(answer)
	if w.probes == nil {
		w.probes = map[probe]bool{}
	}
	w.probes[key] = true
	// One lock has no order, unless the statement goes on to write a new row.
	if len(gates) > 1 || len(answer.Statement.Written) > 0 {
		for _, g := range gates {
			w.twist(schedule.Mark{Worker: answer.Worker, Gate: g}, answer.Index)
			w.twists[len(w.twists)-1].shared = answer.Statement.Shares && g.Kind != gate.Table
		}
	}
	return err
}

func (w *walker) twist(mark schedule.Mark, index int) {
	w.twists = append(w.twists, twist{seed: w.job.plan.seed, mark: mark, index: index})
}
