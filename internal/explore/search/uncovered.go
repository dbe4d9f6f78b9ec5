package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"racedemo/internal/explore/pause"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// "Safe" means that every order which could matter was run. So each plan ends in
// one of three ways: it is searched, another plan is added in its place, or it
// is listed by uncovered. Search cannot say safe while that lists anything.

// How long two workers are released together, in all, before the search gives up.
const (
	togetherRuns  = 400
	togetherLimit = 10 * time.Second
)

// overlap is a way to have two workers inside conflicting statements at once.
type overlap struct {
	seed uint64
	// schedule ends with the mark that releases them together.
	schedule schedule.Schedule
}

// first is the worker whose statement the overlap is about, or 0 if there is no overlap.
func (o *overlap) first() int {
	if o == nil {
		return 0
	}
	return o.schedule[len(o.schedule)-1].Worker
}

// blindSpot is a statement whose inside the search could not step through.
type blindSpot struct {
	statement pause.Statement
	why       words.BlindSpot
	overlap   *overlap
}

// uncovered lists what a finished search has left out.
func (p *plans) uncovered() []blindSpot {
	spots := slices.Clone(p.blindSpots)
	for _, tried := range p.all {
		why := tried.blind
		if why == "" && tried.certain && !tried.met {
			why = words.NoPause
		}
		// What no other worker can be running beside needs no pause.
		if found := p.overlaps[tried.statementShape()]; why != "" && found != nil {
			spots = append(spots, blindSpot{tried.statement, why, found})
		}
	}
	for _, c := range p.candidates {
		if !p.died[c.death] {
			spots = append(spots, blindSpot{statement: c.statement, why: words.NoVictim})
		}
	}
	return spots
}

func (p *plan) statementShape() uint64 {
	if p.statement.Statement == nil {
		return 0
	}
	return p.statement.Shape
}

// learnOverlaps notes, from a plain run, which statements can run beside a conflicting one.
func (p *plans) learnOverlaps(o *outcome) {
	for i, m := range o.moves {
		if m.state == schedule.Waiting {
			p.findIndexOrder(o.moves, m)
		}
		if m.catalogHolder != 0 {
			p.blind(blindSpot{m.statement, words.InCatalog, p.overlap(o, i, m, move{worker: m.catalogHolder, steps: 1})})
		}
	}
	for _, r := range o.races {
		early, late := o.moves[r.early], o.moves[r.late]
		// The same race shows with nothing between in another run.
		if slices.ContainsFunc(o.moves[r.early:r.late], func(m move) bool { return m.worker == late.worker }) {
			continue
		}
		for _, pair := range [][2]move{{early, late}, {late, early}} {
			s, other := pair[0].statement, pair[1].statement
			if pair[0].step.Kind != result.Statement {
				continue
			}
			if s.Unknown && s.ConcurrentlyMeets(other) {
				p.blind(blindSpot{s, words.InCatalog, p.overlap(o, r.early, early, late)})
			}
			if p.overlaps[s.Shape] != nil || !reaches(s, other) {
				continue
			}
			if p.overlaps[s.Shape] = p.overlap(o, r.early, early, late); s.Unknown && s.Foreign() {
				p.blind(blindSpot{s, words.InLanguage, p.overlaps[s.Shape]})
			}
		}
	}
}

// findIndexOrder looks for an insert that may find a waiter's entry ahead of the
// one that its own transaction made earlier, and for which the waiter waits.
func (p *plans) findIndexOrder(moves []move, waiter move) {
	var wrote schedule.Set
	for _, m := range moves {
		if m.worker == waiter.worker || m.step.Kind != result.Statement {
			continue
		}
		if !m.step.InTransaction {
			wrote &^= schedule.Only(m.worker)
			continue
		}
		if wrote.Has(m.worker) && m.statement.MayFindEntryOf(waiter.statement, m.execution == nil || m.state == schedule.Waiting || m.execution.Wrote()) {
			p.blind(blindSpot{statement: m.statement, why: words.InIndex})
		}
		if m.statement.Target() != "" && m.statement.Target() == waiter.statement.Target() {
			wrote |= schedule.Only(m.worker)
		}
	}
}

func (p *plans) blind(spot blindSpot) {
	if !slices.ContainsFunc(p.blindSpots, func(known blindSpot) bool {
		return known.statement.Shape == spot.statement.Shape && (spot.why != words.InCatalog || known.overlap.first() == spot.overlap.first())
	}) {
		p.blindSpots = append(p.blindSpots, spot)
	}
}

// reaches reports whether other, which conflicts with s, can meet it part-way. A
// statement that cannot be analysed conflicts even with the lock that guards it.
func reaches(s, other pause.Statement) bool {
	if !s.Unknown {
		return true
	}
	if target := s.Target(); target != "" {
		return slices.ContainsFunc(sqltext.Tokens(other.SQL), func(token sqltext.Token) bool { return token.Value() == target })
	}
	return other.Unknown || !other.LockingQuery && len(other.Read) > 0
}

// overlap follows a run up to its move at, brings two workers to their statements, and releases them.
func (p *plans) overlap(o *outcome, at int, a, b move) *overlap {
	marks := slices.Clone(p.options.After)
	for i, m := range append(slices.Clone(o.moves[:at]), a, b) {
		if i >= at {
			m.steps-- // only its local steps
		}
		marks = append(marks, slices.Repeat(schedule.Schedule{{Worker: m.worker, Hold: true, Exact: true}}, m.steps)...)
	}
	return &overlap{o.job.plan.seed, append(marks, schedule.Mark{Worker: a.worker, With: b.worker, Exact: true})}
}

// cover leaves to chance what the search could not step through. If nothing
// breaks, the error says what is still open.
func (s *search) cover(ctx context.Context, spots []blindSpot) (err error) {
	runner := s.options.Runner
	if runner == nil {
		if runner, err = schedule.Open(ctx, s.trial); err != nil {
			return err
		}
		defer runner.Close()
	}
	var open []blindSpot
	for _, spot := range spots {
		if covered, err := s.onlyErrorDiffers(ctx, runner, spot); err != nil {
			return err
		} else if !covered {
			open = append(open, spot)
		}
	}
	if spots = open; len(spots) == 0 {
		return nil
	}
	runs := make([]int, len(spots))
	for i, spot := range spots {
		if spot.overlap == nil {
			continue
		}
		run, err := schedule.Repeat(max(1, cmp.Or(s.options.togetherRuns, togetherRuns)/len(spots)), togetherLimit/time.Duration(len(spots)), func() (*schedule.Run, error) {
			runs[i]++
			s.count(0)
			return s.options.serial.Play(ctx, runner, spot.overlap.seed, spot.overlap.follow)
		})
		if ctx.Err() != nil {
			break // the blind spot says more than that time ran out
		} else if err != nil {
			return err
		}
		if run.Broken() && s.options.observe == nil {
			s.failure = &outcome{result: run.Result()}
			return nil
		}
	}
	return worker.Unsure(words.Uncovered(sqltext.Compact(spots[0].statement.SQL), spots[0].why, runs[0]))
}

func (o *overlap) follow(run *schedule.Run) error {
	for _, mark := range o.schedule {
		if run.Fits(mark) != nil {
			break // it has gone another way
		}
		if _, err := run.Take(mark); err != nil {
			return err
		}
	}
	return run.Finish()
}
