package serial

import (
	"context"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
)

// Differ says how changed code departs from the original when the workers run
// one after another. It is "" if each order leaves the same outcome in both, and
// brings no new violation. The trials have the same tables and number of workers.
func Differ(ctx context.Context, original, changed testbed.Trial) (string, error) {
	g := newGenerated()
	var want, got []played
	err := using(ctx, original, g, func(p sampler) (err error) {
		want, _, err = p.serialOrders()
		return err
	})
	if err != nil {
		return "", err
	}
	var profiles baseline
	err = using(ctx, changed, g, func(p sampler) error {
		for number := 1; number <= changed.Workers; number++ {
			profiles.profiles = append(profiles.profiles, p.runner.Describe(number))
		}
		for _, order := range want {
			done, err := p.order(order.order, nil)
			if err != nil {
				return err
			}
			got = append(got, done)
		}
		if profiles.differ(g, want, got) == "" {
			return nil
		}
		return p.repeatAll(got)
	})
	if err != nil || profiles.differ(g, want, got) == "" {
		return "", err
	}
	// A value may depend on the time, or on the scratch database, and on nothing else.
	err = using(ctx, original, g, func(p sampler) error { return p.repeatAll(want) })
	return profiles.differ(g, want, got), err
}

// using keeps one trial open at a time, since two applications may want one port.
func using(ctx context.Context, trial testbed.Trial, g *generated, use func(sampler) error) error {
	runner, err := schedule.Open(ctx, trial)
	if err != nil {
		return err
	}
	defer runner.Close()
	return use(sampler{newComparison(trial, g), ctx, runner, 1})
}

func (b baseline) differ(g *generated, want, got []played) string {
	for i, order := range got {
		for _, v := range order.violations {
			if !slices.ContainsFunc(want[i].violations, func(old result.Violation) bool { return old.Kind == v.Kind && old.SQLState == v.SQLState }) {
				return v.Text
			}
		}
		for j, o := range order.outcomes {
			if o == nil || want[i].outcomes[j] == nil {
				continue
			}
			if is, was := g.view(o), g.view(want[i].outcomes[j]); is.key() != was.key() {
				facts := b.facts(is, was)
				return words.Departs(phrase(facts, is), phrase(facts, was))
			}
		}
	}
	return ""
}
