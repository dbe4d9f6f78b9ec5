package testbed_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"racedemo/db/dbtest"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/internal/testbed/worker"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const table = "-- @setup\nCREATE TABLE t (n int, ok bool);\nINSERT INTO t VALUES (1, false);\n"

func open(t *testing.T, source string) (*testbed.Testbed, error) {
	s, err := testbed.Open(t.Context(), testbedtest.Trial(t, source+"\n-- @session a\nSELECT 1;\n\\effect charge", 1), 0)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func TestARuleThatAlwaysReturnsARowIsAMistake(t *testing.T) {
	for rule, refused := range map[string]bool{
		"SELECT count(*) > 5 FROM t":                               true,
		"SELECT count(*) <= 5 AS fine FROM t":                      true,
		"SELECT count(*) FROM t WHERE n < 0":                       true,
		"SELECT max(n) FROM t WHERE n < 0":                         true,
		"SELECT (n < 0) FROM t":                                    true,
		"SELECT n < 0 FROM t WHERE n = 1":                          true,
		"SELECT n, n < 0 AS bad FROM t":                            true,
		"SELECT EXISTS (SELECT FROM t WHERE n < 0)":                true,
		"SELECT (SELECT count(*) FROM t) - 5":                      true,
		"WITH c AS (SELECT count(*) FROM t) SELECT * FROM c":       true,
		"SELECT count(*) FROM t HAVING count(*) > 5":               false,
		"SELECT * FROM (SELECT count(*) FROM t) c WHERE count > 5": false,
		"SELECT true FROM t WHERE n < 0":                           false,
		"SELECT ok FROM t WHERE n < 0":                             false,
		"SELECT n, n < 0 FROM t WHERE n <> 1":                      false,
		"SELECT WHERE (SELECT count(*) FROM t) > 5":                false,
		"SELECT 1 WHERE :workers = 1":                              false,
		"SELECT * FROM t":                                          false,
	} {
		t.Run(rule, func(t *testing.T) {
			_, err := open(t, table+"-- @never wrong\n"+rule+";")
			if mistake, ok := errors.AsType[*race.Mistake](err); refused != ok || ok && mistake.Pos.Line != 5 || !ok && err != nil {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for source, want := range map[string]string{
		table + "INSERT INTO nope VALUES (1);":                             `test.sql:4: relation "nope" does not exist`,
		table + "BEGIN;\nSELECT 1;":                                        "test.sql:4: @setup ends with this transaction still open",
		table + "-- @show\nSELECT nope FROM t;":                            `test.sql:5: column "nope" does not exist`,
		table + "-- @show\nVALUES (1), (2);":                               "test.sql:5: @show needs a query that returns one row",
		table + "-- @never a\nTABLE t;\n-- @never b\nSELECT n / 0 FROM t;": "test.sql:7: division by zero",
	} {
		s, err := open(t, source)
		if err == nil {
			_, _, err = s.Judge(t.Context(), nil)
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRulesSeeOnlyTheEffectsOfTheirOwnRun(t *testing.T) {
	s, err := open(t, table+"-- @show\nSELECT string_agg(name || worker, ' ') FROM effects;")
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range []struct {
		effects worker.Effects
		want    string
	}{{worker.Effects{{Name: "it's", Worker: 2}: 2, {Name: "b", Worker: 1}: 1}, "b1 it's2 it's2"}, {nil, "NULL"}} {
		if show, _, err := s.Judge(t.Context(), run.effects); err != nil || show[0].Text != run.want {
			t.Errorf("got %v, %v, want %s", show, err, run.want)
		}
	}
}

func TestATemplateSparesLaterTestbedsTheSetup(t *testing.T) {
	trial := testbedtest.Trial(t, table+"-- @show\nSELECT n FROM t;\n-- @session a\nSELECT 1;", 1)
	setups := 0
	trial.Template, trial.Prepare = &testbed.Template{}, func(context.Context, *testbed.Testbed) error {
		setups++
		return nil
	}
	defer trial.Template.Close()
	for range 3 {
		s, err := testbed.Open(t.Context(), trial, 0)
		if err != nil {
			t.Fatal(err)
		}
		if show, _, err := s.Judge(t.Context(), nil); err != nil || show[0].Text != "1" || setups != 1 {
			t.Errorf("got %v, %v after %d setups", show, err, setups)
		}
		if err := s.Exec(t.Context(), "DROP TABLE t"); err != nil {
			t.Error(err)
		}
		s.Close()
	}
}

func TestHugeEvidenceIsCut(t *testing.T) {
	s, err := open(t, table+"-- @never many\nSELECT repeat('é', 5000) FROM generate_series(1, 1000);")
	if err != nil {
		t.Fatal(err)
	}
	_, violations, err := s.Judge(t.Context(), nil)
	if err != nil || len(violations[0].Rows) != 20 || !violations[0].MoreRows || len(violations[0].Rows[0][0].Text) > 2100 {
		t.Errorf("%v, %d rows", err, len(violations[0].Rows))
	}
}
