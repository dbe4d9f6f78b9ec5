package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/search"
	"racedemo/internal/load"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// quickSearch is how long a bench spends searching a strategy's schedules.
const quickSearch = 2 * time.Second

// bench measures a trial. The load alone cannot give the verdict. With a stock
// that never runs out, naive code never oversells, so a short search has a say.
// And a rule such as "one row for each worker" fails only because sessions are
// repeated, so a violation counts only if one connection alone does not cause it.
func (j *Job) bench(ctx context.Context, trial testbed.Trial) (result.Result, error) {
	options := load.Options{Seed: j.Seed, Duration: j.Duration, Progress: func(ended int) {
		j.progress(trial, fmt.Sprintf("%d workers, %d sessions", trial.Workers, ended))
	}}
	found, err := load.Run(ctx, trial, options)
	if err != nil {
		return found, err
	}
	searched, err := j.quickSearch(ctx, trial)
	if err != nil || searched.Verdict == result.Broken {
		found.Verdict, found.Reason, found.Violations = result.Broken, searched.Reason, searched.Violations
		return found, err
	}
	if found.Verdict != result.Broken || found.Speed == nil {
		return found, nil
	}
	options.Slots, options.Sessions = 1, min(found.Sessions, 2*trial.Workers)
	alone, err := load.Run(ctx, trial, options)
	found.Violations = slices.DeleteFunc(found.Violations, func(v result.Violation) bool {
		return slices.ContainsFunc(alone.Violations, func(same result.Violation) bool { return same.Kind == v.Kind && same.Text == v.Text })
	})
	if len(found.Violations) == 0 {
		found.Verdict = result.Held
	}
	return found, err
}

// quickSearch searches a strategy at its @check size, once for a whole sweep.
func (j *Job) quickSearch(ctx context.Context, trial testbed.Trial) (result.Result, error) {
	key := quickSearchKey{trial.Strategy, trial.Isolation}
	if found, ok := j.quickSearches[key]; ok {
		return found, nil
	}
	var err error
	if trial.Params, err = j.File.Values(race.Size{}, j.Sets); err != nil {
		return result.Result{}, err
	}
	maps.Copy(trial.Params, j.File.Check.Params) // --set counts, except where it would undo the small size
	trial.Workers, trial.NewGroup = min(j.checkWorkers(trial.Strategy), schedule.MaxWorkers), sessions(false)
	ctx, cancel := context.WithTimeoutCause(ctx, quickSearch, worker.Unsure(words.TimeRanOut(quickSearch)))
	defer cancel()
	found, err := search.Search(ctx, trial, search.Options{Seed: DefaultSeed, Databases: databases()})
	found.Reason = words.FoundBySearch(trial.Workers)
	j.quickSearches[key] = found
	return found, err
}

type quickSearchKey struct {
	strategy  *race.Strategy
	isolation result.Isolation
}
