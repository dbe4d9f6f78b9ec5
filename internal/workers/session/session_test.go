package session_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/load"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/session"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// bothWays runs one worker with statements planned afresh, and with them prepared.
func bothWays(t *testing.T, source string, judge func(result.Result, error)) {
	t.Helper()
	for _, sustained := range []bool{false, true} {
		trial := testbedtest.Trial(t, source, 1)
		trial.NewGroup = func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
			return session.Open(ctx, session.Options{Sessions: s.Strategy.Sessions, Values: s.Values(), Slots: 1, Testbed: s, Sustained: sustained})
		}
		judge(load.Run(t.Context(), trial, load.Options{}))
	}
}

func holds(t *testing.T, source string) {
	t.Helper()
	bothWays(t, source, func(found result.Result, err error) {
		if err != nil || found.Verdict != result.Held {
			t.Errorf("%v, %+v", err, found.Violations)
		}
	})
}

func TestValuesSurviveGsetAndReuse(t *testing.T) {
	values := [][2]string{
		{"text", `E'it''s \\ "q" :x $1 -- ; \n \x01 東京'`},
		{"text", "''"},
		{"text", "'NULL'"},
		{"varchar(5)", "'042'"},
		{"char(4)", "'a'"},
		{"numeric", "-12345678901234567890.1000"},
		{"numeric", "'NaN'"},
		{"float8", "0.1::float8 + 0.2"},
		{"float4", "'-Infinity'"},
		{"int2", "-5"},
		{"int4", "-2147483648"},
		{"int8", "-9223372036854775808"},
		{"bool", "false"},
		{"money", "12.5"},
		{"timestamptz", "'2020-02-29 23:59:59.999999+05:45'"},
		{"interval", "'-1 mon 2 days 00:00:00.000001'"},
		{"date", "'infinity'"},
		{"jsonb", `'{"a": [1.10, "\"\\"]}'`},
		{"text[]", `ARRAY['a,b', NULL, 'NULL', '\']`},
		{"int[]", "'[0:1]={1,2}'"},
		{"bytea", `'\x005c27ff'`},
		{"uuid", "gen_random_uuid()"},
		{"mood", "'sad'"},
		{"pair", "(1, 'a b')"},
		{"int4range", "'[1,5)'"},
		{"text", "NULL"},
		{"int8", "NULL"},
		{"timestamptz", "NULL"},
	}
	var columns, literals, variables, tests []string
	for i, value := range values {
		columns, literals = append(columns, fmt.Sprintf("c%d %s", i, value[0])), append(literals, value[1])
		variables, tests = append(variables, fmt.Sprint(":c", i)), append(tests, fmt.Sprintf("c%d IS NOT DISTINCT FROM :c%[1]d", i))
	}
	holds(t, fmt.Sprintf(`-- @setup
CREATE TYPE mood AS ENUM ('sad');
CREATE TYPE pair AS (n int, s text);
CREATE TABLE t (%s);
INSERT INTO t VALUES (%s);
-- @never a value has changed
SELECT t::text FROM t GROUP BY 1 HAVING count(*) <> 2;
-- @session copier
SELECT * FROM t \gset
INSERT INTO t VALUES (%s);
SELECT FROM t WHERE %s;
\if :ROW_COUNT <> 2
  \fail a value does not find its row
\endif`, strings.Join(columns, ", "), strings.Join(literals, ", "), strings.Join(variables, ", "), strings.Join(tests, " AND ")))
}

func TestVariablesFitWhereLiteralsDo(t *testing.T) {
	holds(t, `-- @param name 'x''); DROP TABLE t; --'
-- @setup
CREATE TABLE t (n int, s text);
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT 2 * n';
-- @session a
SELECT count(*) AS zero, now() AS at, -3 AS minus FROM t \gset
INSERT INTO t VALUES (5 -:minus, :name), (twice(:zero), :'minus');
SELECT n + :worker, count(*) FROM t GROUP BY n + :worker LIMIT:worker;
SELECT :at + interval '1 day' > now(), jsonb_build_object('k', :name), :name IS NULL;
SET lock_timeout = :worker;
SELECT string_agg(n || s, ' ' ORDER BY n) = '0-3 8' || :name AS right FROM t \gset
\if NOT :right
  \fail the values are wrong
\endif`)
}

func TestTheLastStatementsResultIsReadable(t *testing.T) {
	holds(t, `-- @setup
CREATE TABLE t (n int PRIMARY KEY);
-- @session a
-- @catch 23505
INSERT INTO t VALUES (1), (2);
\set first :ROW_COUNT = 2 AND NOT :ERROR AND :SQLSTATE = '00000'
INSERT INTO t VALUES (1);
\set second :ROW_COUNT = 0 AND :ERROR AND :SQLSTATE = '23505'
DISCARD ALL;
SELECT n FROM t WHERE false \gset missing_
\if NOT (:first AND :second AND :missing_n IS NULL)
  \fail wrong
\endif`)
}

func TestMistakesAreNeverVerdicts(t *testing.T) {
	for body, want := range map[string]string{
		"SELECT 1;\nSELEC 1;":                               "test.sql:3: syntax error",
		"SELECT count(*) FROM pg_class FOR UPDATE;":         "test.sql:2: FOR UPDATE is not allowed",
		"SELECT 1;\nBEGIN;\nSELECT 1;":                      "test.sql:3: session a ends with this transaction still open",
		"VALUES (1), (2) \\gset":                            `test.sql:2: \gset needs at most one row`,
		"SET work_mem = 64 \\gset":                          `test.sql:2: \gset needs a statement that returns columns`,
		"SELECT * FROM pg_am LIMIT 1 \\gset\nSELECT :nope;": "test.sql:3: unknown variable :nope",
		"SELECT 1 WHERE 1 = ?;":                             "test.sql:2: syntax error at end of input (SQLSTATE 42601)\nreplace a driver's placeholder",
		"DO $$ BEGIN PERFORM :worker; END $$;":              "test.sql:2: syntax error at or near \":\" (SQLSTATE 42601)\nvariables are not filled in",
		"\\set n -1\n\\sleep :n ms":                         `test.sql:3: \sleep needs a time`,
		"\\set n 1 / (:worker - 1)":                         "test.sql:2: division by zero",
	} {
		bothWays(t, "-- @session a\n"+body, func(_ result.Result, err error) {
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestACancelFromOutsideIsNoVerdict(t *testing.T) {
	trial := testbedtest.Trial(t, "-- @session a\n-- @catch 57014\nSELECT pg_sleep(600);", 1)
	outsider, err := dbtest.Scratch(t).Connect(t.Context(), db.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	defer outsider.Close(t.Context())
	_, err = load.Run(t.Context(), trial, load.Options{Progress: func(int) {
		const cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'"
		if err := outsider.Exec(t.Context(), cancel).Close(); err != nil {
			t.Error(err)
		}
	}})
	if !errors.Is(err, testbed.ErrCancelled) {
		t.Errorf("got %v", err)
	}
	holds(t, "-- @session a\n-- @catch 57014\nSELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60);")
}
