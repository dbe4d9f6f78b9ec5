package schedule

import (
	"fmt"
	"strings"
	"testing"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const rows = "-- @setup\nCREATE TABLE t (id int PRIMARY KEY, n int);\nINSERT INTO t VALUES (1, 0), (2, 0);\n"

const crossing = rows + `-- @session a
BEGIN;
UPDATE t SET n = 1 WHERE id = :worker;
UPDATE t SET n = 1 WHERE id = 3 - :worker;
COMMIT;`

func replay(t *testing.T, trial testbed.Trial, text string, times int) (found []result.Result, err error) {
	t.Helper()
	marks, err := Parse(text)
	if err != nil {
		return nil, err
	}
	runner, err := Open(t.Context(), trial)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	for range times {
		run, err := runner.Replay(t.Context(), 1, marks)
		if err != nil {
			return nil, err
		}
		found = append(found, run.Result())
	}
	return found, nil
}

// outline is each step's worker, who it waited for, and its error.
func outline(found result.Result) string {
	var steps []string
	for _, step := range found.Steps {
		steps = append(steps, strings.ReplaceAll(fmt.Sprint(step.Worker, step.WaitedFor, step.SQLState), " []", ""))
	}
	return strings.Join(steps, ", ")
}

func TestOneScheduleHasOneResult(t *testing.T) {
	for _, test := range []struct {
		name, source   string
		workers        int
		schedule, want string
	}{
		{"the second closes the cycle", crossing, 2, "1,2,1,2,1,2", "1, 2, 1, 2, 1 [2], 2 [1]40P01, 1"},
		{"the first closes the cycle", crossing, 2, "1,2,1,2,2,1", "1, 2, 1, 2, 2 [1], 1 [2]40P01, 2"},
		{
			"the earliest waiter for a row wins", rows + "-- @session a\nUPDATE t SET n = n + 1 WHERE id = 1;",
			3, "1h,3h,2h,1,3,2", "1, 3 [1], 2 [3], 1",
		},
		{
			"the earliest waiter for a key wins", rows + "-- @crash\n-- @session a\nINSERT INTO t VALUES (3, 0);",
			3, "1h,3h,2h,1x,3", "1, 3 [1], 2 [1 3]23505, 1",
		},
		{"a plain mark commits after its wait", rows + "-- @session a\nUPDATE t SET n = 1;", 3, "1h,2,1,3", "1, 2 [1], 1, 3"},
		{"slow is not blocked", rows + "-- @session a\nSELECT pg_sleep(0.01) FROM t WHERE id = :worker FOR UPDATE;", 2, "1h,2,1", "1, 2, 1"},
		{"the rest finish in order", crossing, 2, "2,2", "2, 2, 1, 1, 1 [2], 2 [1]40P01, 1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			results, err := replay(t, testbedtest.Trial(t, test.source, test.workers), test.schedule, 100)
			if err != nil {
				t.Fatal(err)
			}
			for _, found := range results {
				if got := outline(found); got != test.want {
					t.Fatalf("got %s, want %s", got, test.want)
				}
			}
		})
	}
}

func TestTheVictimIsTheSameWithoutSuperuser(t *testing.T) {
	t.Parallel()
	server, err := db.Open(t.Context(), db.Options{DSN: dbtest.RoleDSN(t, "CREATEDB")})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	trial := testbedtest.Trial(t, crossing, 2)
	trial.Server = server
	if results, err := replay(t, trial, "1,2,1,2,1,2", 1); err != nil || outline(results[0]) != "1, 2, 1, 2, 1 [2], 2 [1]40P01, 1" {
		t.Errorf("%v, %+v", err, results)
	}
}

func TestAScheduleThatDoesNotFitNamesTheStep(t *testing.T) {
	for text, want := range map[string]string{
		"1,2,1,2,1,1": "step 6 of the schedule (1) does not fit: a 1 is waiting for a 2",
		"1,1,1,1,1":   "step 5 of the schedule (1) does not fit: a 1 has finished",
		"1,3":         "step 2 of the schedule (3) does not fit: there are only 2 workers",
		"1,1x":        "step 2 of the schedule (1x) does not fit: strategy default has no @crash",
		"1,0":         `step 2 of the schedule, "0", is not`,
		"1, 2, 1p":    `step 3 of the schedule, "1p", is not`,
	} {
		if _, err := replay(t, testbedtest.Trial(t, crossing, 2), text, 1); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestMarksReadAsTheyAreWritten(t *testing.T) {
	const text = "1,2h,3x,1e2,2p19,1r0.3,2t1.4,1a4294967294.7.1"
	if marks, err := Parse(text); err != nil || marks.String() != text {
		t.Errorf("%v, %v", marks, err)
	}
}
