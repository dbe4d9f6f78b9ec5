package engine_test

import (
	"path/filepath"
	"testing"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestEveryScheduleStartsFromWhatTheSetupBuilt(t *testing.T) {
	ordinary, err := db.Open(t.Context(), db.Options{DSN: dbtest.RoleDSN(t, "CREATEDB")})
	if err != nil {
		t.Fatal(err)
	}
	defer ordinary.Close()
	paths, _ := filepath.Glob("testdata/start/*.sql")
	for role, server := range map[string]*db.Server{"superuser": dbtest.Server(t), "ordinary": ordinary} {
		for _, path := range paths {
			t.Run(role+"/"+filepath.Base(path), func(t *testing.T) { checkExpectations(t, server, path) })
		}
	}
}

func checkExpectations(t *testing.T, server *db.Server, path string) {
	file, err := race.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	job, err := engine.New(engine.Request{Mode: result.Check, File: file})
	if err != nil {
		t.Fatal(err)
	}
	report, err := job.Run(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range report.Results {
		if found.Verdict != found.Expect {
			t.Errorf("%s is %s, want %s: %s %+v", found.Strategy, found.Verdict, found.Expect, found.Reason, found.Violations)
		}
	}
}
