package scenarios_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/scenarios"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// TestScenarios holds every file in this directory to the same standard.
func TestScenarios(t *testing.T) {
	for _, scenario := range catalogue(t) {
		t.Run(scenario.Name, func(t *testing.T) {
			var fixes []string
			for _, strategy := range scenario.Strategies {
				if strategy.Expect == "" || strategy.About == "" || !strategy.HasRules() {
					t.Fatalf("%s needs an @expect, a lesson and a rule", strategy.Name)
				}
				if strategy.Expect == result.Safe {
					fixes = append(fixes, strategy.Name)
				}
			}
			if scenario.Title == "" || scenario.Description == "" || len(fixes) == 0 {
				t.Fatal("a scenario needs a title, a story and a safe strategy")
			}
			t.Run("check", func(t *testing.T) {
				want(t, "", engine.Request{Mode: result.Check, File: scenario.File})
			})
			t.Run("check when saved", func(t *testing.T) {
				want(t, "", engine.Request{Mode: result.Check, File: save(t, source(t, scenario.Name))})
			})
			t.Run("fixes hold", func(t *testing.T) {
				want(t, result.Held, engine.Request{Mode: result.Run, File: scenario.File, Strategies: fixes, Workers: []int{12}})
			})
		})
	}
}

func TestSourceFitsAProjector(t *testing.T) {
	for _, scenario := range catalogue(t) {
		for line := range strings.SplitSeq(source(t, scenario.Name), "\n") {
			if utf8.RuneCountInString(line) > 80 {
				t.Errorf("%s has a line of over 80 columns: %s", scenario.Name, line)
			}
		}
	}
}

// TestAnomalies compares with the table for PostgreSQL at github.com/ept/hermitage.
func TestAnomalies(t *testing.T) {
	const no, yes = result.Safe, result.Broken
	happens := map[string][3]result.Verdict{
		"g0": {no, no, no}, "g1a": {no, no, no}, "g1b": {no, no, no}, "g1c": {no, no, no}, "otv": {no, no, no},
		"pmp": {yes, no, no}, "p4": {yes, no, no}, "g-single": {yes, no, no},
		"g2-item": {yes, yes, no}, "g2": {yes, yes, no},
	}
	file := load(t, "anomalies")
	for level, isolation := range result.Isolations() {
		results := run(t, engine.Request{Mode: result.Check, File: file, Isolations: []result.Isolation{isolation}})
		if len(results) != len(happens) {
			t.Fatalf("got %d anomalies, want %d", len(results), len(happens))
		}
		for _, r := range results {
			if want := happens[r.Strategy][level]; r.Verdict != want {
				t.Errorf("%s at %s is %s, want %s", r.Strategy, isolation, r.Verdict, want)
			}
			if name, _, ok := strings.Cut(r.About, ":"); !ok || len(name) > 40 {
				t.Errorf("the lesson of %s does not open with a plain name", r.Strategy)
			}
		}
	}
}

// TestRulesBite spoils safe strategies. A rule that could never fire would make
// "safe" mean nothing, above all for anomalies that PostgreSQL always prevents.
func TestRulesBite(t *testing.T) {
	for _, test := range []struct{ name, race, strategies, old, new string }{
		{"no isolation", "anomalies", "g0 g1a g1b g1c otv", `(?m)^(BEGIN|COMMIT|ROLLBACK);$`, ""},
		{"an item is kept back", "oversell", "atomic", `stock > 0`, "stock > 1"},
		{"no order is recorded", "contention", "atomic", `:ROW_COUNT = 1`, "false"},
		{"the last ticket is refused", "ticket-cap", "lock-customer", `:used < :cap`, ":used < :cap - 1"},
		{"the loser has no id", "find-or-create", "catch-and-read", `\\if :ERROR`, `\if false`},
		{"nobody charges", "double-charge", "key-first", `:ROW_COUNT = 1`, "false"},
		{"everything rolls back", "partial-write", "one-transaction", `:worker % 2 = 0`, "true"},
		{"nobody pays out", "single-runner", "advisory", `:paid = 0`, "false"},
		{"the order stays unpaid", "slow-call", "outside-lock", `paid = true`, "paid = false"},
	} {
		t.Run(test.name, func(t *testing.T) {
			spoilt := regexp.MustCompile(test.old).ReplaceAllLiteralString(source(t, test.race), test.new)
			want(t, result.Broken, engine.Request{
				Mode: result.Check, File: save(t, spoilt), Strategies: strings.Fields(test.strategies), Workers: []int{3},
			})
		})
	}
}

// The lesson blames the lapse, so the same code must be safe without one.
func TestLeaseIsSafeUntilItLapses(t *testing.T) {
	quick := strings.Replace(source(t, "single-runner"), "minute + 90", "minute + 30", 1)
	want(t, result.Safe, engine.Request{Mode: result.Check, File: save(t, quick), Strategies: []string{"lease"}})
}

// With one worker there is no race, so a violation would be a mistake in a rule.
func TestRulesAtTheEdges(t *testing.T) {
	for _, test := range []struct{ race, param, value string }{
		{"oversell", "stock", "0"},
		{"oversell", "stock", "100"},
		{"lost-update", "stock", "0"},
		{"ticket-cap", "cap", "0"},
		{"ticket-cap", "room", "100"},
		{"slow-call", "stock", "0"},
		{"contention", "products", "100"},
	} {
		t.Run(test.race+" "+test.param+"="+test.value, func(t *testing.T) {
			want(t, result.Held, engine.Request{
				Mode: result.Run, File: load(t, test.race), Workers: []int{1}, Sets: map[string]string{test.param: test.value},
			})
		})
	}
}

// want requires one verdict of every strategy or, given none, each one's @expect.
func want(t *testing.T, verdict result.Verdict, request engine.Request) {
	t.Helper()
	for _, r := range run(t, request) {
		if want := cmp.Or(verdict, r.Expect); r.Verdict != want {
			t.Errorf("%s is %s, want %s: %s %+v", r.Strategy, r.Verdict, want, r.Reason, r.Violations)
		}
	}
}

func run(t *testing.T, request engine.Request) []result.Result {
	t.Helper()
	request.Seed, request.Timeout = engine.DefaultSeed, time.Minute
	job, err := engine.New(request)
	if err != nil {
		t.Fatal(err)
	}
	report, err := job.Run(t.Context(), dbtest.Server(t))
	if err != nil {
		t.Fatal(err)
	}
	return report.Results
}

func catalogue(t *testing.T) []scenarios.Scenario {
	t.Helper()
	all, err := scenarios.All()
	if err != nil {
		t.Fatal(err)
	}
	if paths, _ := filepath.Glob("*.sql"); len(all) != len(paths) {
		t.Fatalf("got %d scenarios from %d files", len(all), len(paths))
	}
	return all
}

func load(t *testing.T, name string) *race.File {
	t.Helper()
	file, err := scenarios.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func source(t *testing.T, name string) string {
	t.Helper()
	text, err := scenarios.Source(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// save reads text back as a user's file, far from schema.sql.
func save(t *testing.T, text string) *race.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mine.sql")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := race.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}
