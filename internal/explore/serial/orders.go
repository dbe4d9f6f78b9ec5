package serial

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// sampler runs schedules under one seed, and reads their outcomes.
type sampler struct {
	*Comparison
	ctx    context.Context
	runner *schedule.Runner
	seed   uint64
}

// played is one schedule with what it left.
type played struct {
	order []int // nil unless it is serial
	// outcomes holds, for a serial order, what there was after each worker. An
	// element is nil if those workers cannot finish by themselves.
	outcomes []*outcome
	// shiftable names the sequences that it drew on, and whose values no worker compares.
	shiftable  []string
	violations []result.Violation
}

// last is the outcome of all the workers, or nil if one was stuck.
func (p played) last() *outcome { return p.outcomes[len(p.outcomes)-1] }

// orders runs enough serial orders to see every outcome. Of twins only one goes
// first, and of two beginnings that leave the same outcome only one is followed up.
func (p sampler) orders() ([]played, error) {
	var all []played
	seen := map[[sha256.Size]byte]bool{}
	for ahead := [][]int{nil}; len(ahead) > 0; ahead = ahead[1:] {
		order := slices.Clone(ahead[0])
		for len(order) < p.trial.Workers {
			order = append(order, p.next(order)[0])
		}
		first, err := p.order(order, nil)
		if err == nil && all == nil {
			err = p.repeat(first, func(shifted []string) (played, error) { return p.order(order, shifted) })
		}
		if err != nil {
			return nil, err
		}
		all = append(all, first)
		for done := len(ahead[0]); done < len(order); done++ {
			if done > 0 && first.outcomes[done-1] != nil {
				key := p.generated.view(first.outcomes[done-1]).key()
				if seen[key] {
					break
				}
				seen[key] = true
			}
			for _, other := range p.next(order[:done])[1:] {
				ahead = append(ahead, append(slices.Clone(order[:done]), other))
			}
		}
	}
	return all, nil
}

// next lists the workers that may follow the beginning of an order.
func (p sampler) next(order []int) []int {
	var next []int
	offered := map[int]bool{}
	for i, profile := range p.profiles {
		if !slices.Contains(order, i+1) && !offered[profile.Twin] {
			next, offered[profile.Twin] = append(next, i+1), true
		}
	}
	return next
}

// order runs the workers one after another. One that waits for a later one lets that one go on.
func (p sampler) order(order []int, shifted []string) (played, error) {
	var outcomes []*outcome
	done, err := p.play(shifted, func(run *schedule.Run) error {
		outcomes = make([]*outcome, len(order)-1)
		var moved schedule.Set
		for {
			choices, err := run.Choices()
			if err != nil {
				return err
			}
			i := slices.IndexFunc(order, choices.Has)
			if i < 0 {
				return run.Finish()
			}
			if i > 0 && !moved.Has(order[i]) && moved&^setOf(order[:i]) == 0 {
				if outcomes[i-1], err = p.read(run, setOf(order[:i])); err != nil {
					return err
				}
			}
			moved |= schedule.Only(order[i])
			if _, err := run.Take(schedule.Mark{Worker: order[i]}); err != nil {
				return err
			}
		}
	})
	done.order, done.outcomes = order, append(outcomes, done.outcomes...)
	return done, err
}

func setOf(workers []int) (set schedule.Set) {
	for _, number := range workers {
		set |= schedule.Only(number)
	}
	return set
}

// play runs one schedule, with the named sequences shifted.
func (p sampler) play(shifted []string, drive func(*schedule.Run) error) (played, error) {
	run, err := p.start(func(run *schedule.Run) error {
		if len(shifted) > 0 {
			oids, err := p.database().shiftSequences(p.ctx, shifted)
			if run.Touch(oids); err != nil {
				return err
			}
		}
		return drive(run)
	})
	if err != nil {
		return played{}, err
	}
	return p.record(run)
}

func (p sampler) record(run *schedule.Run) (played, error) {
	o, err := p.read(run, p.everyone())
	if err != nil {
		return played{}, err
	}
	found := run.Result()
	written, all := run.Written()
	var shiftable []string
	for oid, name := range p.database().sequences {
		if (all || slices.Contains(written, oid)) && !p.database().compared(oid, found.Steps) {
			shiftable = append(shiftable, name)
		}
	}
	return played{outcomes: []*outcome{o}, shiftable: shiftable, violations: found.Violations}, nil
}

// compared reports whether a statement asks which of a sequence's ids is the
// greater, as a subscriber does. A stored id is then data, and not a reference.
func (d *database) compared(sequence uint32, steps []result.Step) bool {
	for _, t := range d.tables {
		i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Sequence == sequence })
		if i < 0 {
			continue
		}
		for _, step := range steps {
			tokens, names, compares := sqltext.Tokens(step.SQL), false, false
			for j, token := range tokens {
				names = names || token.Value() == t.Root
				compares = compares || token.Value() == t.Columns[i].Name && sqltext.At(tokens, j+1).Is("<", ">", "<=", ">=")
			}
			if names && compares {
				return true
			}
		}
	}
	return false
}

// read gives the outcome so far, or nil unless these workers have finished.
func (p sampler) read(run *schedule.Run, ran schedule.Set) (*outcome, error) {
	o := &outcome{ran: ran, workers: make([]conduct, p.trial.Workers)}
	for i := range o.workers {
		if !ran.Has(i + 1) {
			continue
		}
		if run.Position(i+1).State != schedule.Done {
			return nil, nil
		}
		o.workers[i] = conductOf(run, p.runner.Testbed().Group, i+1)
	}
	written, all := run.Written()
	var err error
	o.changes, err = p.database().changes(p.ctx, written, all)
	return o, err
}

// repeat runs a schedule again, and learns from the difference what is generated.
func (p sampler) repeat(first played, again func(shifted []string) (played, error)) error {
	for _, shifted := range [][]string{first.shiftable, nil} {
		second, err := again(shifted)
		// Workers that count on particular ids go another way with others, or fail.
		_, mistake := errors.AsType[*race.Mistake](err)
		_, unsure := errors.AsType[worker.Unsure](err)
		if len(shifted) > 0 && p.ctx.Err() == nil && (mistake || unsure || err == nil && !sameWay(first.last(), second.last())) {
			continue
		}
		if err != nil {
			return err
		}
		for i, o := range first.outcomes {
			if o != nil && second.outcomes[i] != nil {
				p.generated.learn(o, second.outcomes[i], len(shifted) > 0)
			}
		}
		break
	}
	return nil
}

func sameWay(a, b *outcome) bool {
	return a != nil && b != nil && slices.EqualFunc(a.workers, b.workers, func(a, b conduct) bool {
		return slices.Equal(a.answers, b.answers) && a.answersAs(b)
	})
}

// repeatAll runs every serial order again.
func (p sampler) repeatAll(orders []played) error {
	for _, first := range orders {
		if err := p.repeat(first, func(shifted []string) (played, error) { return p.order(first.order, shifted) }); err != nil {
			return err
		}
	}
	return nil
}
