package search

import (
	"context"
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
)

// job is one schedule to run. It holds copies of all that it needs, so that a
// database can run it while the tree changes.
type job struct {
	branch
	prefix     []int    // the workers to move, up to the branch's node
	signatures []uint64 // of each state on the way, that node's included
	asleep     []move
	reduce     bool           // whether moves are put to sleep
	probed     map[probe]bool // nil when no variants are wanted
	observed   footprint.Order
}

func newJob(b branch, probed map[probe]bool, reduce bool, observed footprint.Order) *job {
	j := &job{branch: b, probed: probed, reduce: reduce, observed: observed}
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
	byChance   *result.Result // a failure of an earlier try, which this one did not repeat
	diverged   string         // why the branch's node could not be reached

	start  state
	visits []visit // from the branch's node on
	moves  []move  // from the start
	races  []racePair
	// shared holds, when the job does not reduce, whether each move conflicts with any of another worker.
	shared   []bool
	observed footprint.Order

	variants            []offer
	deadlocks           []deadlock
	rows                rowsFound
	blind               words.BlindSpot // why the pause does not cover its statement
	reach               *reach
	intruded            bool
	probes              map[probe]bool
	met                 bool // the plan's crash, timeout or pause happened
	givesUp, readsLocks bool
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

	waiting    bool // a worker has waited
	leftTraces schedule.Set
	disturbed  bool // a worker looked at the locks while racedemo held one
	answers    []schedule.Answer
	after      map[int][]int // by thread, for its next move
	late       schedule.Set  // the threads whose next move has waited for a connection
	offers     []*offer
	lastCrash  map[int]schedule.Position // where each worker was last offered one
	divisibles map[*footprint.Execution]bool
}

func (j *job) run(ctx context.Context, runner *schedule.Runner, options Options) (*outcome, error) {
	var w *walker
	var byChance *result.Result
	runner.Expect(j.plan.mark.Point)
	run, err := options.serial.Play(ctx, runner, j.plan.seed, func(run *schedule.Run) error {
		w = &walker{
			outcome: outcome{job: j}, run: run, workers: runner.Testbed().Workers, literal: options.literal,
			after: map[int][]int{}, lastCrash: map[int]schedule.Position{}, divisibles: map[*footprint.Execution]bool{},
		}
		if err := run.Follow(options.After); err != nil {
			return err
		}
		if err := w.walk(); err != nil {
			return err
		}
		if err := run.Finish(); err != nil {
			return err
		}
		// Such a failure is real but may not replay, so look for one that does.
		if run.Broken() && !run.LastTry() && slices.ContainsFunc(w.deadlocks, func(d deadlock) bool { return d.ByChance }) {
			byChance = new(run.Result())
			return schedule.ErrRerun
		}
		w.byChance = byChance
		return w.analyze()
	})
	if err != nil {
		return nil, err
	}
	if run.Refused() {
		w.blind = words.NotAllowed
	}
	if run.Broken() && w.disturbed { // the failure may be racedemo's own doing
		w.blind = words.SeesPause
	} else if run.Broken() || options.observe != nil {
		w.result, w.complexity = run.Result(), run.Complexity()
	}
	found := w.outcome // a copy, which does not keep the run alive
	return &found, nil
}

// analyze works out, once the run has ended, what else is worth trying.
func (w *walker) analyze() error {
	analyzer, observed := w.run.Analyzer(), w.job.observed
	w.observed = analyzer.Observed()
	if err := w.keepVariants(); err != nil {
		return err
	}
	if w.findIntrusion(); w.job.reduce {
		w.races = findRaces(w.moves, analyzer, observed)
		return analyzer.Err()
	}
	for _, m := range w.moves {
		// A write conflicts with a read only through its commit, yet it is the better place to switch.
		meets := m.execution != nil && analyzer.Shared(m.execution, observed)
		w.shared = append(w.shared, meets || slices.ContainsFunc(w.moves, func(other move) bool {
			return other.worker != m.worker && analyzer.Raced(m.footprint, other.footprint, observed)
		}))
	}
	return analyzer.Err()
}

// stillAsleep keeps the moves that m does not affect.
func (w *walker) stillAsleep(asleep []move, m move) []move {
	return slices.DeleteFunc(slices.Clone(asleep), func(other move) bool {
		return other.worker == m.worker || w.run.Analyzer().Conflicts(other.footprint, m.footprint, w.job.observed)
	})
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
		if awake := here.choices &^ workersOf(asleep); len(w.visits) > 0 || !awake.Has(worker) {
			if worker = w.run.Plainest(w.run.NotPolling(awake), worker); worker == 0 {
				return nil
			}
		}
		var m move
		if m, here, err = w.move(worker); w.job.reduce {
			asleep = w.stillAsleep(asleep, m)
		}
		w.visits = append(w.visits, visit{m, here, asleep})
	}
	return err
}

func (w *walker) diverge() error {
	// Only waiters that wake together can differ by chance; anything else would differ again.
	const fewTries = 3
	if !w.run.LastTry() && (w.run.Try() < fewTries || w.workers > 2) {
		return schedule.ErrRerun
	}
	w.diverged = words.Diverged(w.run.Schedule().String())
	return nil
}

func (w *walker) look() (state, error) {
	choices, err := w.run.ThreadChoices()
	s := state{choices: choices, signature: uint64(choices), workers: w.workers}
	for worker := 1; worker <= w.run.Threads(); worker++ {
		position := w.run.Position(worker)
		if position.State != schedule.Done {
			s.unfinished |= schedule.Only(schedule.WorkerOf(worker, w.workers))
		}
		if position.Taken == 0 && worker <= w.workers {
			s.unstarted |= schedule.Only(worker)
		}
		const prime = 1099511628211
		s.signature = (s.signature*prime+position.Shape)*prime + uint64(position.Step.Line)<<2 + uint64(position.State)
	}
	return s, err
}

func (w *walker) move(worker int) (move, state, error) {
	m := move{worker: worker, after: w.after[worker], late: w.late.Has(worker)}
	w.late &^= schedule.Only(worker)
	delete(w.after, worker)
	for {
		before := w.run.Position(worker)
		before.Local = before.Local && before.Statement.LocalUnder(w.job.observed)
		event, err := w.take(w.mark(worker, before), before)
		if err != nil {
			return m, state{}, err
		}
		m.footprint, m.woke = m.footprint.Union(event.Footprint), m.woke|event.Woke
		m.dropped |= event.Dropped
		w.noteCauses(event.Causes)
		after := w.run.Position(worker)
		if m.step, m.holding = before.Step, before.Holding; after.Last != before.Last {
			m.execution = after.Last
		}
		if m.had = before.Try.SQL; after.Try.Polls && m.had == "" && w.run.Threads() == w.workers {
			m.polled = after.Try.SQL
		}
		m.steps, m.statement, m.state = m.steps+1, before.Statement, after.State
		if m.catalogHolder, err = w.run.CatalogHolder(worker); err != nil {
			return m, state{}, err
		}
		if err := w.findVariants(worker, before, event); err != nil {
			return m, state{}, err
		}
		if !before.Local || w.literal || after.State != schedule.Ready || after.Parked {
			w.moves = append(w.moves, m)
			here, err := w.look()
			return m, here, err
		}
	}
}

// take takes one step, and notes what the plans need to know of it.
func (w *walker) take(mark schedule.Mark, before schedule.Position) (schedule.Event, error) {
	if before.State == schedule.Paused {
		w.noteReach()
	}
	w.disturbed = w.disturbed || w.run.Paused() && before.Statement.ReadsLocks && !before.Statement.ReadsOnlyPgLocks()
	if leavesTraces(before.Statement) {
		w.leftTraces |= schedule.Only(schedule.WorkerOf(mark.Worker, w.workers))
	}
	positions := w.positions()
	event, err := w.run.Take(mark)
	if err != nil {
		return event, err
	}
	w.met = w.met || w.run.Paused() || w.run.Crashed() || event.TimedOut
	w.waiting = w.waiting || w.run.Position(mark.Worker).State == schedule.Waiting
	for _, d := range event.Deadlocks {
		if positions != nil {
			w.deadlocks = append(w.deadlocks, deadlock{d, positions, w.leftTraces})
		}
	}
	for _, answer := range event.Answers {
		w.rows.add(answer)
	}
	return event, nil
}

// noteCauses finds the moves that threads' next moves have waited for, besides the one being made.
func (w *walker) noteCauses(causes []schedule.Cause) {
	for _, cause := range causes {
		if cause.Late {
			w.late |= schedule.Only(cause.Thread)
		}
		for i, m := range w.moves {
			if cause.After.Has(m.worker) {
				w.after[cause.Thread] = append(w.after[cause.Thread], i)
			}
		}
	}
}

func (w *walker) mark(worker int, position schedule.Position) schedule.Mark {
	plan := w.job.plan
	mark := plan.mark
	mark.Exact = true
	if mark.Worker != worker || position.Taken != plan.index || position.State != schedule.Ready || w.run.Fits(mark) != nil {
		mark = schedule.Mark{Worker: worker, Exact: true}
	}
	if v := plan.victim; v.worker != 0 && w.run.Position(v.worker).Taken == v.taken {
		mark.Victim = v.worker
	}
	mark.Hold = true
	return mark
}
