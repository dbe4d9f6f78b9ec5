package workshop

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/scenarios/exercises"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t testing.TB, source string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "answer.sql")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// expect grades source in a parallel subtest.
func expect(t *testing.T, name, source string, outcome Outcome, reason string) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		grade, _ := Grader{Server: dbtest.Server(t), Timeout: 2 * time.Minute}.Grade(t.Context(), save(t, source))
		if grade.Outcome != outcome || !strings.Contains(grade.Reason, reason) {
			t.Fatalf("got %s: %s\nwant %s: %s", grade.Outcome, grade.Reason, outcome, reason)
		}
		if report, broke := grade.evidence(); broke {
			reproduce(t, report.Results[0])
		}
	})
}

// reproduce follows a failure's replay command, which has nothing but the file to go on.
func reproduce(t *testing.T, failure result.Result) {
	words := strings.Split(strings.ReplaceAll(failure.Command, "'", ""), " ")
	request := engine.Request{Mode: result.Replay, File: must(race.Load(words[2])), Sets: map[string]string{}, Seed: engine.DefaultSeed}
	for flag := range slices.Chunk(words[3:], 2) {
		switch flag[0] {
		case "--strategy":
			request.Strategies = flag[1:]
		case "--workers":
			request.Workers = []int{must(strconv.Atoi(flag[1]))}
		case "--set":
			name, value, _ := strings.Cut(flag[1], "=")
			request.Sets[name] = value
		case "--schedule":
			request.Schedule = must(schedule.Parse(flag[1]))
		}
	}
	again := must(must(engine.New(request)).Run(t.Context(), dbtest.Server(t))).Results[0]
	if again.Verdict != result.Broken || again.Violations[0].Text != failure.Violations[0].Text {
		t.Errorf("%s gave %s %v, want %s", failure.Command, again.Verdict, again.Violations, failure.Violations[0].Text)
	}
}

func TestAnswers(t *testing.T) {
	for _, e := range exercises.All() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			with := func(part string) string { return e.With("-- @strategy answer\n" + part) }
			expect(t, "untouched", e.Source(), Fail, "")
			expect(t, "model", e.Solution(), Pass, "")
			expect(t, "empty", with("-- @session mine\n"), Fail, "does nothing")
			expect(t, "idle", with("-- @session mine\nSELECT 1;\n"), Fail, "")
			expect(t, "refuses everyone", with("-- @session mine\n\\effect refused\n"), Fail, "")
			seen := map[string]bool{}
			for _, answer := range must(txtar.ParseFile("testdata/" + e.Name + ".txtar")).Files {
				outcome, name, _ := strings.Cut(answer.Name, " ")
				name, reason, _ := strings.Cut(name, ": ")
				expect(t, name, with(string(answer.Data)), Outcome(outcome), reason)
				seen[outcome] = true
			}
			if len(seen) != 2 {
				t.Error("the exercise needs another correct fix and a tempting wrong one")
			}
		})
	}
}

func TestEdits(t *testing.T) {
	username := must(exercises.Find("username"))
	const added = "ALTER TABLE users ADD UNIQUE (name);\n"
	for _, c := range []struct {
		name, exercise string
		edits          []string // to the model answer: a pattern, its replacement, and so on
		outcome        Outcome
		reason         string
	}{
		{"rule weakened", "username", []string{`count\(\*\) > 1`, "count(*) > 2"}, Fail, `"@never two accounts have the same name" was changed`},
		{"rule deleted", "username", []string{`(?s)-- @never a name is.*?;`, ""}, Fail, "was changed or removed"},
		{"param changed", "username", []string{"names 1", "names 2"}, Fail, "put back: -- @param names 1"},
		{"size changed", "username", []string{"workers=2", "workers=1"}, Fail, "@check"},
		{"size sets a param", "username", []string{"workers=2", "workers=2 names=2"}, Fail, "@check"},
		{"crash deleted", "transfer", []string{"-- @crash", ""}, Fail, "put back: -- @crash"},
		{"crash added", "username", []string{"-- @check", "-- @crash\n$0"}, Fail, "@crash line was added"},
		{"marked broken", "username", []string{"-- @strategy solution", "$0\n-- @expect broken"}, Fail, "@expect broken"},
		{"other side deleted", "username", []string{`(?s)-- @session import.*`, ""}, Fail, "sign-up, import"},
		{"other side rewritten", "stockroom", []string{`(?s)(-- @session scanner.*id = 1)`, "$1 AND on_hand >= :take"}, Fail, `"scanner" is not yours`},
		{"starting data changed", "gift-card", []string{`\(1, :start_balance\)`, "(1, 500)"}, Fail, "starting rows of cards"},
		{"starting data fixed at one size", "gift-card", []string{`\(1, :start_balance\)`, "(1, 50)"}, Fail, "starting rows of cards"},
		{"key dropped", "gift-card", []string{" PRIMARY KEY", " NOT NULL"}, Fail, "PRIMARY KEY (id) on cards"},
		{"not null dropped", "gift-card", []string{"int NOT NULL", "int"}, Fail, "NOT NULL on cards.balance"},
		{"name deleted", "username", []string{"racedemo exercise.*", ""}, Mistake, "does not say which exercise"},
		{"name of another", "username", []string{"exercise: username", "exercise: transfer"}, Fail, "@param amount"},
		{"typo", "username", []string{"ALTER TABLE users", "ALTER TABLE usres"}, Mistake, `"usres" does not exist`},
		{"constraint in the table", "username", []string{regexp.QuoteMeta(added), "", "name text NOT NULL", "name text PRIMARY KEY"}, Pass, ""},
		{"constraint in the file's setup", "username", []string{regexp.QuoteMeta(added), "", "-- @never two", added + "$0"}, Pass, ""},
		{"reformatted and renamed", "username", []string{
			"SELECT ", "select /* why */\n\t", "<>", "!=", "@session ([a-z])", "@session my-$1", "@strategy solution", "@strategy v2",
			"racedemo exercise: username", "Racedemo\n-- exercise:  USERNAME", "^", "\ufeff", "\n", "\r\n",
		}, Pass, ""},
	} {
		source := must(exercises.Find(c.exercise)).Solution()
		for edit := range slices.Chunk(c.edits, 2) {
			pattern := regexp.MustCompile(edit[0])
			if !pattern.MatchString(source) {
				t.Fatalf("%s: nothing matches %s", c.name, pattern)
			}
			source = pattern.ReplaceAllString(source, edit[1])
		}
		expect(t, c.name, source, c.outcome, c.reason)
	}
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	expect(t, "UTF-16", must(utf16.String(username.Source())), Fail, "the same name")
}

func TestSeveralStrategies(t *testing.T) {
	e := must(exercises.Find("gift-card"))
	_, model, _ := strings.Cut(e.Solution(), "-- @strategy solution")
	model = "-- @strategy fixed" + model
	const wrong = "-- @strategy wrong\n-- @session till\n\\effect accepted\n"
	expect(t, "beside the starting code", e.Source()+model, Pass, "")
	expect(t, "beside a try marked broken", e.With(wrong+"-- @expect broken\n"+model), Pass, "")
	expect(t, "beside a wrong one", e.With(model+wrong), Fail, "pays for more")
}

func TestTimeoutIsNoPass(t *testing.T) {
	path := save(t, must(exercises.Find("gift-card")).With("-- @session till\nSELECT pg_sleep(60);\n"))
	grade, err := Grader{Server: dbtest.Server(t), Timeout: 200 * time.Millisecond}.Grade(t.Context(), path)
	if err != nil || grade.Outcome != Inconclusive {
		t.Errorf("got %s: %s, %v", grade.Outcome, grade.Reason, err)
	}
}

func TestWithoutSuperuser(t *testing.T) {
	server := must(db.Open(t.Context(), db.Options{DSN: dbtest.RoleDSN(t, "CREATEDB")}))
	defer server.Close()
	grade, err := Grader{Server: server, Timeout: time.Minute}.Grade(t.Context(), save(t, must(exercises.Find("invoice")).Solution()))
	if grade.Outcome != Pass {
		t.Errorf("got %s: %s, %v", grade.Outcome, grade.Reason, err)
	}
}

func BenchmarkGrade(b *testing.B) {
	grader := Grader{Server: dbtest.Server(b), Timeout: time.Minute}
	for _, e := range exercises.All() {
		b.Run(e.Name, func(b *testing.B) {
			path := save(b, e.Solution())
			for b.Loop() {
				must(grader.Grade(b.Context(), path))
			}
		})
	}
}
