// Package testbedtest makes trials from race files written in tests.
package testbedtest

import (
	"context"
	"testing"

	"racedemo/db/dbtest"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/session"
)

// Trial is the first strategy of a race file, on the test binary's server.
func Trial(t testing.TB, source string, workers int) testbed.Trial {
	t.Helper()
	file, err := race.Parse("test.sql", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Of(t, file, file.Strategies[0], workers)
}

// Of is one strategy at the file's @check params.
func Of(t testing.TB, file *race.File, strategy *race.Strategy, workers int) testbed.Trial {
	t.Helper()
	params, err := file.Values(file.Check, nil)
	if err != nil {
		t.Fatal(err)
	}
	return testbed.Trial{
		Server: dbtest.Server(t), Strategy: strategy, Params: params, Workers: workers, Isolation: result.ReadCommitted,
		NewGroup: func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
			return session.Open(ctx, session.Options{Sessions: strategy.Sessions, Values: s.Values(), Slots: min(workers, 20), Testbed: s})
		},
	}
}
