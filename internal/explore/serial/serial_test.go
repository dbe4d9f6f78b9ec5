package serial_test

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"racedemo/db/dbtest"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/explore/search"
	"racedemo/internal/explore/serial"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/scenarios"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func check(t *testing.T, trial testbed.Trial) result.Result {
	t.Helper()
	found, err := search.Search(t.Context(), trial, search.Options{Seed: 1, Databases: 2})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func load(t *testing.T, pattern string) (files []*race.File) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal("no file matches ", pattern)
	}
	for _, path := range paths {
		file, err := race.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

// The comment under each broken strategy is a part of what its violation must say.
func TestVerdicts(t *testing.T) {
	for _, file := range load(t, "testdata/*.sql") {
		for _, strategy := range file.Strategies {
			t.Run(strategy.Name, func(t *testing.T) {
				trial := testbedtest.Of(t, file, strategy, 2)
				found := check(t, trial)
				if found.Verdict != strategy.Expect {
					t.Fatalf("%s, want %s: %+v %s", found.Verdict, strategy.Expect, found.Violations, found.Reason)
				}
				if found.Verdict == result.Broken {
					if v := found.Violations[0]; v.Kind != result.Anomaly || !strings.Contains(v.Text, strategy.About) {
						t.Errorf("%s %q, want an anomaly with %q", v.Kind, v.Text, strategy.About)
					}
					replays(t, trial, found)
				}
			})
		}
	}
}

// replays checks that the anomaly replays, and that the rule that it offers
// catches the same schedule and lets the serial orders pass.
func replays(t *testing.T, trial testbed.Trial, found result.Result) {
	t.Helper()
	verdict := func(marks string) result.Verdict {
		steps, err := schedule.Parse(marks)
		if err != nil {
			t.Fatal(err)
		}
		runner, err := schedule.Open(t.Context(), trial)
		if err != nil {
			t.Fatal(err)
		}
		defer runner.Close()
		run, err := serial.For(trial).Replay(t.Context(), runner, found.Seed, steps)
		if err != nil {
			t.Fatal(err)
		}
		return run.Result().Verdict
	}
	if verdict(found.Schedule) != result.Broken {
		t.Errorf("%s does not replay", found.Schedule)
	}
	rule := found.Violations[0].Rule
	if rule == "" {
		return
	}
	pasted, err := race.Parse("rule.sql", []byte(rule), nil)
	if err != nil {
		t.Fatal(err)
	}
	ruled := *trial.Strategy
	ruled.Nevers, ruled.Serial, trial.Strategy = pasted.Strategies[0].Nevers, false, &ruled
	if verdict(found.Schedule) != result.Broken || verdict("") != result.Held {
		t.Errorf("this rule does not tell %s from a serial order:\n%s", found.Schedule, rule)
	}
}

const counter = "-- @setup\nCREATE TABLE t (id serial, n int, at timestamptz);\nINSERT INTO t (n) VALUES (0);\n"

func TestIgnoreMustNameSomething(t *testing.T) {
	trial := testbedtest.Trial(t, counter+"-- @ignore t.m\n-- @session s\nSELECT 1;", 2)
	if _, err := search.Search(t.Context(), trial, search.Options{}); err == nil || !strings.Contains(err.Error(), "test.sql:4: @ignore names t.m") {
		t.Errorf("got %v", err)
	}
}

func TestDiffer(t *testing.T) {
	session := func(sql string) testbed.Trial { return testbedtest.Trial(t, counter+"-- @session s\n"+sql, 2) }
	original := session("SELECT n FROM t \\gset\nUPDATE t SET n = :n + 1, at = clock_timestamp();")
	for sql, want := range map[string]string{
		"UPDATE t SET n = n + 1, at = now();": "",
		"UPDATE t SET n = 1, at = now();":     "one after the other it leaves n = 1, and the original leaves n = 2",
		"UPDATE t SET n = n / 0;":             "division by zero",
	} {
		if got, err := serial.Differ(t.Context(), original, session(sql)); err != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, %v, want %q", sql, got, err, want)
		}
	}
}

var labelled = flag.Bool("labelled", false, "check every scenario and case without its rules")

func TestLabelledCasesWithoutRules(t *testing.T) {
	if !*labelled {
		t.Skip("it takes a minute; ask for it with -labelled")
	}
	catalogue, err := scenarios.All()
	if err != nil {
		t.Fatal(err)
	}
	files := load(t, "../../../testdata/cases/*.sql")
	for _, scenario := range catalogue {
		files = append(files, scenario.File)
	}
	all, wrong := map[result.Verdict]int{}, map[result.Verdict]int{}
	for _, file := range files {
		for _, strategy := range file.Strategies {
			blind := *strategy
			blind.Nevers, blind.Serial = nil, true
			trial := testbedtest.Of(t, file, &blind, max(2, file.Check.Workers, len(strategy.Sessions)))
			found := check(t, trial)
			if all[strategy.Expect]++; found.Verdict != strategy.Expect {
				wrong[strategy.Expect]++
				t.Logf("%s %s is %s: %+v", filepath.Base(file.Name), strategy.Name, found.Verdict, found.Violations)
			} else if found.Verdict == result.Broken && found.Violations[0].Kind == result.Anomaly {
				replays(t, trial, found)
			}
		}
	}
	for verdict, count := range all {
		if t.Logf("%d of %d %s strategies got another verdict", wrong[verdict], count, verdict); 20*wrong[verdict] > count {
			t.Fail()
		}
	}
}
