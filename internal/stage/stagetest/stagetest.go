// Package stagetest makes trials from race files written in tests.
package stagetest

import (
	"context"
	"testing"

	"racedemo/db/dbtest"
	"racedemo/internal/race"
	"racedemo/internal/result"
	"racedemo/internal/session"
	"racedemo/internal/stage"
	"racedemo/internal/worker"
)

// Trial is the first strategy of a race file, on the test binary's server.
func Trial(t testing.TB, source string, workers int) stage.Trial {
	t.Helper()
	file, err := race.Parse("test.sql", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Of(t, file, file.Strategies[0], workers)
}

// Of is one strategy at the file's @check params.
func Of(t testing.TB, file *race.File, strategy *race.Strategy, workers int) stage.Trial {
	t.Helper()
	params, err := file.Values(file.Check, nil)
	if err != nil {
		t.Fatal(err)
	}
	return stage.Trial{
		Server: dbtest.Server(t), Strategy: strategy, Params: params, Workers: workers, Isolation: result.ReadCommitted,
		Hire: func(ctx context.Context, s *stage.Stage) (worker.Crew, error) {
			return session.Open(ctx, session.Options{Sessions: strategy.Sessions, Values: s.Values(), Seats: min(workers, 20), Connect: s.Connect})
		},
	}
}
