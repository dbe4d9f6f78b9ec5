package search

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"racedemo/db/dbtest"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/internal/testbed/worker"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func check(t *testing.T, trial testbed.Trial, options Options) result.Result {
	t.Helper()
	found, err := Search(t.Context(), trial, options)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// TestCases checks each verdict, and that each failure is found the same way
// again and replays as it was printed.
func TestCases(t *testing.T) {
	top, _ := filepath.Glob("../../../testdata/cases/*.sql")
	nested, _ := filepath.Glob("../../../testdata/cases/*/*.sql")
	if len(top) == 0 || len(nested) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range append(top, nested...) {
		file, err := race.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, strategy := range file.Strategies {
			t.Run(filepath.Base(path)+"/"+strategy.Name, func(t *testing.T) {
				t.Parallel()
				blind := *strategy
				blind.Expect = ""
				trial := testbedtest.Of(t, file, &blind, max(2, file.Check.Workers))
				found := check(t, trial, Options{Seed: 1, Databases: 1, Simplify: 50})
				if found.Verdict != strategy.Expect {
					t.Fatalf("%s, want %s: %v %s", found.Verdict, strategy.Expect, found.Violations, found.Reason)
				}
				if found.Verdict == result.Broken {
					if again := check(t, trial, Options{Seed: 1, Databases: 3, Simplify: 50}); again.Schedule != found.Schedule {
						t.Errorf("found %s and then %s", found.Schedule, again.Schedule)
					}
					replays(t, trial, found)
					hasItsGap(t, filepath.Base(path)+"/"+strategy.Name, found)
				}
			})
		}
	}
}

func replays(t *testing.T, trial testbed.Trial, found result.Result) {
	t.Helper()
	marks, err := schedule.Parse(found.Schedule)
	if err != nil {
		t.Fatal(err)
	}
	runner, err := schedule.Open(t.Context(), trial)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	for range *replayCount {
		run, err := runner.Replay(t.Context(), found.Seed, marks)
		if err != nil {
			t.Fatal(err)
		}
		replayed := run.Result()
		explained := cmp.Options{cmpopts.IgnoreFields(result.Timeline{}, "Gap"), cmpopts.IgnoreFields(result.Step{}, "Incidental")}
		if diff := cmp.Diff(found.Timeline, replayed.Timeline, explained); diff != "" || replayed.Verdict != result.Broken {
			t.Fatalf("%s replays as %s (-check +replay):\n%s", found.Schedule, replayed.Verdict, diff)
		}
	}
}

const counter = `
-- @setup
CREATE TABLE t (n int);
INSERT INTO t VALUES (0);
-- @never an increment is lost
SELECT n FROM t WHERE n <> :workers;
-- @session job
`

const lostUpdate = counter + `BEGIN;
SELECT n FROM t \gset
UPDATE t SET n = :n + 1;
COMMIT;`

func TestTheSimplestFailureIsShown(t *testing.T) {
	found := check(t, testbedtest.Trial(t, lostUpdate, 2), Options{Simplify: 100})
	want := &result.Gap{Text: "job 1 read n = 0 before job 2 committed", Read: 1, Commit: 5, Reversed: "1,2,2,2,2,1,1,1", Columns: []string{"n"}}
	if found.Schedule != "1,1,2,2,2,2,1,1" || found.Serial || !cmp.Equal(found.Gap, want) {
		t.Errorf("schedule %s, serial %v, gap %+v", found.Schedule, found.Serial, found.Gap)
	}
}

func TestAFailureWithNoConcurrencyIsSerial(t *testing.T) {
	if found := check(t, testbedtest.Trial(t, counter+"UPDATE t SET n = 1;", 2), Options{Simplify: 100}); !found.Serial {
		t.Errorf("%s is not marked serial", found.Schedule)
	}
}

func TestEightWorkersReachTheLikelyOrdersFirst(t *testing.T) {
	source := strings.Replace(lostUpdate, "BEGIN;", "BEGIN;\nSELECT :worker;", 1)
	if found := check(t, testbedtest.Trial(t, source, 8), Options{}); found.Verdict != result.Broken || found.Schedules > 20 {
		t.Errorf("%s after %d schedules", found.Verdict, found.Schedules)
	}
}

func TestAnUnfinishedSearchIsInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	trial := testbedtest.Trial(t, counter+"UPDATE t SET n = n + 1 + 0 * :worker;", 6)
	found, err := Search(ctx, trial, Options{Progress: func(done, _ int) {
		if done == 10 {
			cancel(worker.Unsure("time ran out"))
		}
	}})
	if err != nil || found.Verdict != result.Inconclusive || !strings.HasPrefix(found.Reason, "time ran out") ||
		!strings.Contains(found.Reason, "from line 8: UPDATE t SET n = n + 1") || found.Schedules < 10 {
		t.Errorf("%v, %+v", err, found)
	}
}

func TestAfterSearchesOnlyWhatFollows(t *testing.T) {
	for after, want := range map[string]result.Verdict{"2,2": result.Broken, "1,1,1": result.Broken, "1,1,1,1": result.Safe} {
		marks, _ := schedule.Parse(after)
		found := check(t, testbedtest.Trial(t, lostUpdate, 2), Options{After: marks})
		if found.Verdict != want || want == result.Broken && !strings.HasPrefix(found.Schedule, after) {
			t.Errorf("after %s: %+v", after, found)
		}
	}
}

func TestTheFrontierStopsGrowing(t *testing.T) {
	const fanOut, depth = 6, 8
	var ahead frontier
	ahead.push(branch{}, 0)
	most := 0
	for ahead.size > 0 {
		most = max(most, ahead.size)
		if b := ahead.pop(); b.worker < depth {
			for range fanOut {
				ahead.push(branch{worker: b.worker + 1}, b.worker+1)
			}
		}
	}
	if most > maxBranches+fanOut*depth {
		t.Errorf("%d branches waited at once", most)
	}
}
