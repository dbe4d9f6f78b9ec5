package search

import (
	"fmt"
	"strings"
	"testing"

	"racedemo/internal/testbed/testbedtest"
)

var migrations = topic{setup: `CREATE TABLE t (id int PRIMARY KEY, k int);
CREATE TABLE child (t int REFERENCES t);
CREATE TABLE other (k int);
CREATE VIEW v AS SELECT count(*) AS total FROM t;
INSERT INTO t VALUES (1, 1), (2, 2);
`}

func migration(line string) string {
	var sessions [][]string
	for session := range strings.SplitSeq(line, " | ") {
		sessions = append(sessions, strings.Split(session, "; "))
	}
	return migrations.file(sessions, "-- @catch 23503 23505 25P02 42P01 42P07 42703\n")
}

func TestShortcutsLoseNoOutcomeOfDDL(t *testing.T) {
	for i, line := range []string{
		"CREATE TABLE n (k int) | CREATE TABLE n (j int)",
		"CREATE TABLE n (k int) | SELECT to_regclass('n') IS NULL AS x",
		"CREATE TABLE n (k int) | SELECT count(*) AS x FROM information_schema.tables WHERE table_name = 'n'",
		"CREATE TABLE n (k int) | SELECT count(*) AS x FROM pg_tables WHERE tablename = 'm' OR tablename < 'o'",
		"CREATE TABLE n (k int); INSERT INTO n VALUES (1) | SELECT count(*) AS x FROM n",
		"CREATE TABLE n (k int UNIQUE); INSERT INTO n VALUES (1) | INSERT INTO n VALUES (1)",
		"CREATE TABLE n (k serial); INSERT INTO n DEFAULT VALUES RETURNING k | SELECT nextval('n_k_seq') AS x",
		"CREATE TABLE n (k int REFERENCES t); INSERT INTO n VALUES (2) | DELETE FROM t WHERE id = 2",
		"CREATE UNIQUE INDEX ON other (k); INSERT INTO other VALUES (1) | INSERT INTO other VALUES (1)",
		"CREATE VIEW w AS TABLE other; SELECT count(*) AS x FROM w | INSERT INTO other VALUES (1)",
		"CREATE INDEX i ON t (k) | CREATE INDEX i ON other (k)",
		"ALTER TABLE t RENAME k TO j | SELECT max(k) AS x FROM t",
		"BEGIN; SELECT pg_advisory_xact_lock(1); ALTER TABLE t ADD j int; COMMIT | BEGIN; TABLE v; SELECT pg_advisory_xact_lock(1); COMMIT",
		"BEGIN; ALTER TABLE t ADD j int; SELECT pg_advisory_xact_lock(1); COMMIT | INSERT INTO child SELECT 1 FROM pg_advisory_xact_lock(1)",
		"CREATE TABLE n (k int); INSERT INTO n VALUES (1) | BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM other; SELECT count(*) AS x FROM n; COMMIT",
	} {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			if compare(t, migration(line), 2, false) < 2 {
				t.Error("the race has only one outcome, so it tests nothing")
			}
		})
	}
}

func TestDDLOnOtherObjectsAddsNoSchedules(t *testing.T) {
	source := migration("CREATE TABLE n (k int PRIMARY KEY); ALTER TABLE n ADD j int; CREATE INDEX ON n (j); INSERT INTO n VALUES (1); ALTER TABLE other ADD j int" +
		" | BEGIN; UPDATE t SET k = 3 WHERE id = 1; TABLE v; COMMIT; CREATE TABLE m (k int)")
	if found := check(t, testbedtest.Trial(t, source, 2), Options{}); found.Schedules > 2 {
		t.Errorf("%s after %d schedules", found.Verdict, found.Schedules)
	}
}
