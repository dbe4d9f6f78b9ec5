package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"racedemo/db"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
)

// Most searches are too short to use a second database, and so a second core.
// While the trials are checked in order, others are checked from the far end.
// One that turns out to be long is dropped, and gets all the cores in its turn.
const aheadLimit = 2 * time.Second

// ahead holds the results of trials that were checked before their turn.
type ahead struct {
	claims  []sync.Once
	results []*result.Result
}

// checkAhead starts on the trials from the last one. Stop waits until it has ended.
func (j *Job) checkAhead(ctx context.Context, server *db.Server, trials []testbed.Trial) (a *ahead, stop func()) {
	a = &ahead{make([]sync.Once, len(trials)), make([]*result.Result, len(trials))}
	// A shared server may have no connections to spare, and programs and roles cannot run twice at once.
	if j.Mode != result.Check || j.pairs() || j.racesProgram() || j.Program.Prepare != "" || !server.Private() || databases() == 1 ||
		j.Timeout > 0 && j.Timeout < aheadLimit || slices.ContainsFunc(trials, testbed.Trial.CreatesRoles) {
		return a, func() {}
	}
	quiet := *j
	quiet.Progress, quiet.Timeout = nil, aheadLimit
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		for i := len(trials) - 1; i > 0 && ctx.Err() == nil; i-- {
			a.claims[i].Do(func() {
				began := time.Now()
				if found, err := quiet.try(ctx, trials[i]); err == nil && ctx.Err() == nil && time.Since(began) < aheadLimit {
					a.results[i] = &found
				}
			})
		}
	})
	return a, func() {
		cancel()
		group.Wait()
	}
}

// take gives a trial's result, or nil if the caller must check it. It waits if the trial is under way.
func (a *ahead) take(i int) *result.Result {
	a.claims[i].Do(func() {})
	return a.results[i]
}
