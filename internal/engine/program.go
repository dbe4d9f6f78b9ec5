package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/workers/program"
)

const (
	// programSimplify is small because each schedule costs a start of every process.
	programSimplify = 4
	// programConnections leaves room for a pool, or for processes with several connections each.
	programConnections = 150
)

func (j *Job) racesProgram() bool { return len(j.Program.Commands) > 0 || j.Journey != nil }

// adopt fits the strategies to a program. Their sessions do not run, so what the
// file says of those is dropped, and unless asked for more, one strategy is enough.
func (j *Job) adopt() error {
	if err := j.Program.Vet(); err != nil || !j.racesProgram() {
		return err
	}
	if len(j.Strategies) == 0 && len(j.strategies[0].Sessions) > 0 {
		j.strategies = j.strategies[:1]
	}
	var adopted []*race.Strategy
	for _, strategy := range j.strategies {
		if strategy.Crash && j.Program.Serve != "" {
			return strategy.Pos.Errorf("@crash cannot be used with --serve: one request cannot be killed without the others")
		}
		own := *strategy
		if len(own.Sessions) > 0 && !j.FirstSessionOnly {
			own.Sessions, own.About, own.Expect = nil, "", ""
		}
		adopted = append(adopted, &own)
	}
	j.strategies = adopted
	return nil
}

// perform carries out a trial with whatever programs the request names.
func (j *Job) perform(ctx context.Context, trial testbed.Trial) (found result.Result, err error) {
	p, err := j.withProgram(ctx, trial, func(ctx context.Context, trial testbed.Trial) (err error) {
		found, err = j.measure(ctx, trial)
		return err
	})
	j.programNotes = append(j.programNotes, p.Qualify(&found)...)
	return found, err
}

// withProgram calls use, perhaps more than once, with a trial that has the request's programs.
func (j *Job) withProgram(ctx context.Context, trial testbed.Trial, use func(context.Context, testbed.Trial) error) (*program.Program, error) {
	p := program.New(j.programOptions(trial))
	trial = j.equip(trial, p)
	return p, p.Guard(ctx, func(ctx context.Context) error {
		for {
			if err := use(ctx, trial); !errors.Is(err, program.ErrRestartTrial) {
				return err
			}
		}
	})
}

func (j *Job) programOptions(trial testbed.Trial) program.Options {
	return program.Options{
		Spec: j.Program, Stepped: j.stepped(), Patience: cmp.Or(j.Timeout, time.Minute) / 2,
		Progress: func(text string) { j.progress(trial, text) },
	}
}

// equip has p prepare the trial and provide its workers, as far as the request asks.
func (j *Job) equip(trial testbed.Trial, p *program.Program) testbed.Trial {
	if j.Program.Prepare != "" {
		trial.Prepare = p.Migrate
	}
	if j.racesProgram() && j.FirstSessionOnly {
		trial.NewGroup = mix(p.NewGroup, trial.NewGroup)
	} else if j.racesProgram() {
		trial.NewGroup = p.NewGroup
	}
	if j.Adapt != nil {
		j.Adapt(&trial)
	}
	return trial
}
