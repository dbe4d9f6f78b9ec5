package search

import (
	"strings"
	"testing"

	"racedemo/internal/result"
	"racedemo/internal/testbed/testbedtest"
)

func TestASearchThatFindsNoRowsTestedNothing(t *testing.T) {
	const setup = "-- @setup\nCREATE TABLE t (id int PRIMARY KEY, n int);\nINSERT INTO t VALUES (1, 0);\n-- @session a\n"
	for session, want := range map[string]result.Verdict{
		"UPDATE t SET n = 1 WHERE id = 9;":                                          result.Inconclusive,
		"SELECT n FROM t WHERE id = 9 \\gset\n\\if :n = 0\nDELETE FROM t;\n\\endif": result.Inconclusive,
		"UPDATE t SET n = 1 WHERE id = :worker;":                                    result.Safe,
		"INSERT INTO t VALUES (1, 0) ON CONFLICT DO NOTHING;":                       result.Safe,
	} {
		found := check(t, testbedtest.Trial(t, setup+session, 2), Options{NeedsRows: true})
		if found.Verdict != want || want == result.Inconclusive && !strings.Contains(found.Reason, "WHERE id = 9") {
			t.Errorf("%s: %s, %s", session, found.Verdict, found.Reason)
		}
	}
}

func TestWhatCannotBePausedIsNeverSafe(t *testing.T) {
	const create = "CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY);\n"
	const lock = "BEGIN;\nSELECT pg_advisory_xact_lock(1);\n"
	const batch = "INSERT INTO t VALUES (1), (2) ON CONFLICT DO NOTHING;\n"
	for session, open := range map[string]string{
		"-- @catch 23505\nCREATE SCHEMA IF NOT EXISTS s;": "CREATE SCHEMA",
		lock + create + "COMMIT;\n" + batch:               "INSERT INTO t",
		lock + create + batch + "COMMIT;":                 "",
	} {
		found := check(t, testbedtest.Trial(t, "-- @session a\n"+session, 2), Options{togetherRuns: 2})
		if (found.Verdict == result.Safe) != (open == "") || !strings.Contains(found.Reason, open) {
			t.Errorf("%s: %s, %s", session, found.Verdict, found.Reason)
		}
	}
}

func TestRandomIdsAreExplainedOnlyWhereTheirOrderCounts(t *testing.T) {
	const source = "-- @setup\nCREATE TABLE t (id uuid DEFAULT gen_random_uuid());\n-- @session a\nINSERT INTO t DEFAULT VALUES;\n-- @never r\n"
	for rule, want := range map[string]string{"SELECT id FROM t ORDER BY id OFFSET 5": "gen_random_uuid", "SELECT id FROM t OFFSET 5": ""} {
		if found := check(t, testbedtest.Trial(t, source+rule, 1), Options{}); found.Unseeded != want || (found.Seeds == seeds) != (want != "") {
			t.Errorf("%s: %+v", rule, found.Coverage)
		}
	}
}

func TestADeadlockThatDependsOnIndexPagesIsNeverSafe(t *testing.T) {
	const insert = "INSERT INTO t VALUES ('[1,3)')"
	source := "-- @setup\nCREATE TABLE t (span int4range, EXCLUDE USING gist (span WITH &&));\n-- @session a\n-- @catch 23P01\n" + insert +
		";\n-- @session b\nBEGIN;\n" + strings.Repeat(insert+" ON CONFLICT DO NOTHING;\n", 2) + "COMMIT;"
	if found := check(t, testbedtest.Trial(t, source, 2), Options{}); found.Verdict == result.Safe {
		t.Errorf("safe after %d schedules", found.Schedules)
	}
}
