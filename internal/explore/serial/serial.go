// Package serial finds races that no rule describes. A schedule is an anomaly if
// it leaves an outcome that no serial order of the workers leaves: other rows,
// other effects or other statuses.
package serial

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// Comparison judges the schedules of one trial, on any number of runners at once.
// A nil one only runs them.
type Comparison struct {
	trial     testbed.Trial
	databases sync.Map // the *database of each *schedule.Runner

	mutex     sync.Mutex
	profiles  []worker.Profile
	generated *generated
	bySeed    map[uint64][]played
	// confirmed holds the anomalies that were left again when everything was run a second time.
	confirmed map[[sha256.Size]byte]bool
}

// For is the comparison that a trial calls for, or nil.
func For(trial testbed.Trial) *Comparison {
	if !trial.Strategy.Compares() || trial.Workers == 1 && !trial.Strategy.Crash {
		return nil
	}
	return newComparison(trial, newGenerated())
}

func newComparison(trial testbed.Trial, g *generated) *Comparison {
	return &Comparison{trial: trial, generated: g, bySeed: map[uint64][]played{}, confirmed: map[[sha256.Size]byte]bool{}}
}

// Play is the runner's Play, and adds a violation to a finished run that is an
// anomaly. It runs the serial orders on the same runner when it needs them.
func (c *Comparison) Play(ctx context.Context, runner *schedule.Runner, seed uint64, drive func(*schedule.Run) error) (*schedule.Run, error) {
	if c == nil {
		return runner.Play(ctx, seed, drive)
	}
	p := sampler{c, ctx, runner, seed}
	for repeated := false; ; {
		run, err := p.start(drive)
		if err == nil {
			err = p.database().vetIgnores(ctx, run)
		}
		// Workers that share no row are only ever run in one serial order, and need no other.
		if err != nil || run.Broken() || !run.Crashed() && run.Serial() {
			return run, err
		}
		orders, ran, err := p.serialOrders()
		if err != nil {
			return nil, err
		} else if ran {
			continue
		}
		got, err := p.read(run, p.everyone())
		if err != nil || got == nil {
			return run, err
		}
		anomaly, sure := c.judge(got, orders, repeated)
		if anomaly != nil && sure {
			run.Violate(*anomaly)
		}
		if sure {
			return run, nil
		}
		if err := p.confirm(run, orders); err != nil {
			return nil, err
		}
		repeated = true
	}
}

// Replay runs a schedule and then lets the remaining workers finish in order.
// One whose outcome is left to chance is repeated until it breaks.
func (c *Comparison) Replay(ctx context.Context, runner *schedule.Runner, seed uint64, s schedule.Schedule) (*schedule.Run, error) {
	const mostRuns, limit = 1000, 30 * time.Second
	return schedule.Repeat(mostRuns, limit, func() (*schedule.Run, error) {
		return c.Play(ctx, runner, seed, func(run *schedule.Run) error {
			if err := run.Follow(s); err != nil {
				return err
			}
			return run.Finish()
		})
	})
}

// serialOrders also says whether it had to run them, which ends the runner's last run.
func (p sampler) serialOrders() (orders []played, ran bool, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if orders, known := p.bySeed[p.seed]; known {
		return orders, false, nil
	}
	for number := len(p.profiles) + 1; number <= p.trial.Workers; number++ {
		p.profiles = append(p.profiles, p.runner.Describe(number))
	}
	if orders, err = p.orders(); err == nil {
		p.bySeed[p.seed] = orders
	}
	return orders, true, err
}

// judge finds the anomaly in an outcome, if there is one. It is not sure of a new
// one until it has been repeated, since the difference may lie in a generated
// value that has not varied so far, such as a time in whole seconds.
func (c *Comparison) judge(o *outcome, orders []played, repeated bool) (anomaly *result.Violation, sure bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, w := range o.workers {
		if w.retried && c.profiles[i].Random {
			return nil, true // it drew numbers that it draws in no serial order
		}
	}
	b, got := c.baseline(orders), c.generated.view(o)
	if len(b.of(o.ran)) == 0 || b.allows(got) {
		return nil, true
	}
	if !repeated && !c.confirmed[got.key()] {
		return nil, false
	}
	c.confirmed[got.key()] = true
	return new(b.describe(got)), true
}

func (c *Comparison) baseline(orders []played) baseline {
	nobody := &outcome{workers: make([]conduct, c.trial.Workers)}
	b := baseline{profiles: c.profiles, views: []view{{outcome: nobody}}, conducts: map[int][]conduct{}}
	for _, order := range orders {
		b.add(c.generated, order)
	}
	return b
}

// confirm runs a schedule and the serial orders again, to learn all that is generated in them.
func (p sampler) confirm(run *schedule.Run, orders []played) error {
	first, err := p.record(run)
	if err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	marks := run.Schedule()
	err = p.repeat(first, func(shifted []string) (played, error) {
		return p.play(shifted, func(run *schedule.Run) error {
			for _, mark := range marks {
				if run.Fits(mark) != nil {
					break // it has gone another way, which repeat will notice
				}
				if _, err := run.Take(mark); err != nil {
					return err
				}
			}
			return run.Finish()
		})
	})
	if err != nil {
		return err
	}
	return p.repeatAll(orders)
}

// start is the runner's Play, after reading the starting state of a new testbed.
func (p sampler) start(drive func(*schedule.Run) error) (*schedule.Run, error) {
	return p.runner.Play(p.ctx, p.seed, func(run *schedule.Run) error {
		if d := p.database(); d == nil || d.testbed != p.runner.Testbed() {
			d, err := openDatabase(p.ctx, p.runner.Testbed(), p.trial.Strategy.Ignores)
			if err != nil {
				return err
			}
			p.databases.Store(p.runner, d)
		}
		return drive(run)
	})
}

func (p sampler) database() *database {
	stored, _ := p.databases.Load(p.runner)
	d, _ := stored.(*database)
	return d
}

func (c *Comparison) everyone() schedule.Set {
	return schedule.Only(c.trial.Workers+1) - schedule.Only(1)
}
