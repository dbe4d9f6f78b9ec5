package load

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"racedemo/db/dbtest"
	"racedemo/internal/result"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/internal/testbed/worker"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const counter = `
-- @setup
CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t VALUES (1, 0), (2, 0);
-- @show
SELECT sum(n)::int AS n FROM t;
`

func freeRun(t *testing.T, source string, workers int, options Options) result.Result {
	t.Helper()
	found, err := Run(t.Context(), testbedtest.Trial(t, counter+source, workers), options)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestWorkersBeyondTheSlotsQueue(t *testing.T) {
	found := freeRun(t, "-- @session a\nUPDATE t SET n = n + :worker WHERE id = 1;", 200, Options{})
	if found.Verdict != result.Held || found.Connections != 20 || found.Show[0].Text != "20100" || len(found.Spans) != drawnWorkers {
		t.Errorf("%s on %d connections, %v, %d spans", found.Verdict, found.Connections, found.Show, len(found.Spans))
	}
}

func TestErrorsAreCountedAndNamedOnce(t *testing.T) {
	found := freeRun(t, "-- @session a\nINSERT INTO t VALUES (3, 1);", 12, Options{})
	if found.Verdict != result.Broken || found.Errors != 11 || len(found.Violations) != 1 || found.Violations[0].Count != 11 {
		t.Errorf("%s, %d errors, %+v", found.Verdict, found.Errors, found.Violations)
	}
}

func TestADeadlockIsCountedAndRetried(t *testing.T) {
	// The sequence keeps each worker from its second row until both have their first.
	found := freeRun(t, `-- @setup
CREATE SEQUENCE arrived;
-- @session a
-- @retry 40P01
BEGIN;
UPDATE t SET n = n + 1 WHERE id = :worker;
SELECT nextval('arrived');
DO $$ BEGIN WHILE (SELECT last_value < 2 FROM arrived) LOOP END LOOP; END $$;
UPDATE t SET n = n + 1 WHERE id = 3 - :worker;
COMMIT;`, 2, Options{})
	if found.Verdict != result.Held || found.Deadlocks == 0 || found.Retries != found.Deadlocks || found.Show[0].Text != "4" {
		t.Errorf("%s, %+v, %v", found.Verdict, found.Load, found.Show)
	}
}

func TestStuckWorkers(t *testing.T) {
	for want, body := range map[string]string{
		"wait for ever": "SELECT pg_advisory_lock(1);",
		"poll for ever": "SELECT pg_try_advisory_lock(1) AS got \\gset\n\\if NOT :got\n\\retry\n\\endif",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			found := freeRun(t, "-- @session a\n"+body, 4, Options{})
			if found.Verdict != result.Broken || found.Violations[0].Count != 3 || !strings.Contains(found.Violations[0].Text, want) {
				t.Errorf("%s, %+v", found.Verdict, found.Violations)
			}
		})
	}
}

func TestASlowHolderIsNotStuck(t *testing.T) {
	found := freeRun(t, "-- @session a\nBEGIN;\nUPDATE t SET n = n + 1;\nSELECT pg_sleep(0.35);\nCOMMIT;", 2, Options{})
	if found.Verdict != result.Held {
		t.Errorf("%s, %+v", found.Verdict, found.Violations)
	}
}

func TestAWaitThatTimesOutIsNotStuck(t *testing.T) {
	found := freeRun(t, `-- @setup
CREATE FUNCTION lead() RETURNS void LANGUAGE sql SET lock_timeout = '500ms' AS 'SELECT pg_advisory_lock(1)';
-- @session a
-- @catch 55P03
SELECT lead();`, 2, Options{})
	if found.Verdict != result.Held {
		t.Errorf("%s, %+v", found.Verdict, found.Violations)
	}
}

func TestOneWorkerCrashes(t *testing.T) {
	found := freeRun(t, "-- @crash\n-- @session a\nUPDATE t SET n = n + 1 WHERE id = 1;\nUPDATE t SET n = n - 1 WHERE id = 2;", 30, Options{Seed: 7})
	if found.Show[0].Text != "1" {
		t.Errorf("%v half-done transfers", found.Show)
	}
}

func TestRunningOutOfTimeIsInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	found, err := Run(ctx, testbedtest.Trial(t, counter+"-- @session a\nSELECT pg_sleep(600);", 2),
		Options{Progress: func(int) { cancel(worker.Unsure("time ran out")) }})
	if err != nil || found.Verdict != result.Inconclusive || found.Reason != "time ran out" {
		t.Errorf("%v, %+v", err, found)
	}
}

func TestSustainedLoadCountsWhatTheDatabaseDid(t *testing.T) {
	found := freeRun(t, "-- @session a\nUPDATE t SET n = n + 1 WHERE id = 1;", 4, Options{Duration: 100 * time.Millisecond})
	if found.Show[0].Text != strconv.Itoa(found.Sessions) || found.P50 <= 0 || found.P99 < found.P50 {
		t.Errorf("%v, %+v", found.Show, found.Speed)
	}
}
