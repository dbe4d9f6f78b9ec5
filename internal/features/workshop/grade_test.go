package workshop

import (
	"fmt"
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
	"racedemo/internal/report/render"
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

// thorough is set by the build tag orm. Without it, an answer that should pass gets a
// short search, and a failure is not simplified. One that should fail is always searched in full.
var thorough bool

func builtIn(name string) exercises.Version {
	return exercises.BuiltIn().Find(name).Versions[exercises.SQL]
}

func save(t testing.TB, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func newGrader(t testing.TB) *Grader {
	g := &Grader{Server: dbtest.Server(t), Timeout: 5 * time.Minute, Unsimplified: !thorough}
	t.Cleanup(g.Close)
	return g
}

// expect grades source in a parallel subtest.
func expect(t *testing.T, name, source string, outcome result.Outcome, reason string) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		want(t, newGrader(t), save(t, "answer.sql", source), outcome, reason)
	})
}

// want grades a file. In the reason, " … " stands for any text.
func want(t *testing.T, g *Grader, path string, outcome result.Outcome, reason string) Grade {
	t.Helper()
	var grade Grade
	if s, err := g.Library.Open(path); err == nil && outcome == result.Passed && !thorough {
		s.Exercise = shortened(*s.Exercise)
		grade, _ = g.GradeSubmission(t.Context(), s)
	} else {
		grade, _ = g.Grade(t.Context(), path)
	}
	pattern := regexp.MustCompile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(reason), " … ", ".*"))
	if grade.Outcome != outcome || !pattern.MatchString(grade.Reason) {
		t.Fatalf("got %s: %s\nwant %s: %s", grade.Outcome, grade.Reason, outcome, reason)
	}
	if report, broke := grade.evidence(); broke {
		reproduce(t, g, report.Results[0])
	}
	return grade
}

func shortened(e exercises.Exercise) *exercises.Exercise {
	e.Sizes = slices.Clone(e.Sizes)
	for i, size := range e.Sizes {
		if e.Sizes[i].Schedules = 4; size.Workers <= 2 {
			e.Sizes[i].Schedules = 20
		}
	}
	return &e
}

// reproduce follows a failure's replay command, which has nothing but the file to go on.
func reproduce(t *testing.T, g *Grader, failure result.Result) {
	words := strings.Split(strings.ReplaceAll(failure.Command, "'", ""), " ")
	file := slices.Index(words, "replay") + 1
	request := engine.Request{Mode: result.Replay, Sets: map[string]string{}, Seed: engine.DefaultSeed}
	for flag := range slices.Chunk(words[file+1:], 2) {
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
	var again result.Result
	if words[1] == "workshop" {
		again = must(g.Replay(t.Context(), must(g.Library.Open(words[file])), request)).Results[0]
	} else {
		request.File = must(race.Load(words[file]))
		again = must(must(engine.New(request)).Run(t.Context(), g.Server)).Results[0]
	}
	if again.Verdict != result.Broken || again.Violations[0].Text != failure.Violations[0].Text {
		t.Errorf("%s gave %s %v, want %s", failure.Command, again.Verdict, again.Violations, failure.Violations[0].Text)
	}
}

func TestAnswers(t *testing.T) {
	for _, e := range exercises.BuiltIn() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			v := builtIn(e.Name)
			with := func(part string) string { return v.With("-- @strategy answer\n" + part) }
			expect(t, "untouched", v.Start, result.NotPassed, "")
			expect(t, "model", v.Solution, result.Passed, "")
			expect(t, "empty", with("-- @session mine\n"), result.NotPassed, "does nothing")
			expect(t, "idle", v.Idle, result.NotPassed, "")
			expect(t, "refuses everyone", with("-- @session mine\n\\effect refused\n"), result.NotPassed, "")
			seen := map[string]bool{}
			for _, answer := range must(txtar.ParseFile("testdata/" + e.Name + ".txtar")).Files {
				outcome, name, _ := strings.Cut(answer.Name, " ")
				name, reason, _ := strings.Cut(name, ": ")
				expect(t, name, with(string(answer.Data)), result.Outcome(outcome), reason)
				seen[outcome] = true
			}
			if !seen["pass"] || !seen["fail"] {
				t.Error("the exercise needs another correct fix and a tempting wrong one")
			}
		})
	}
}

func TestEdits(t *testing.T) {
	username := builtIn("username")
	const added = "ALTER TABLE users ADD UNIQUE (name);\n"
	for _, c := range []struct {
		name, exercise string
		edits          []string // to the model answer: a pattern, its replacement, and so on
		outcome        result.Outcome
		reason         string
	}{
		{"rule weakened", "username", []string{`count\(\*\) > 1`, "count(*) > 2"}, result.NotPassed, `"@never two accounts have the same name" was changed`},
		{"rule deleted", "username", []string{`(?s)-- @never a name is.*?;`, ""}, result.NotPassed, "was changed or removed"},
		{"param changed", "username", []string{"names 1", "names 2"}, result.NotPassed, "put back: -- @param names 1"},
		{"size changed", "username", []string{"workers=2", "workers=1"}, result.NotPassed, "@check"},
		{"size sets a param", "username", []string{"workers=2", "workers=2 names=2"}, result.NotPassed, "@check"},
		{"crash deleted", "transfer", []string{"-- @crash", ""}, result.NotPassed, "put back: -- @crash"},
		{"crash added", "username", []string{"-- @check", "-- @crash\n$0"}, result.NotPassed, "@crash line was added"},
		{"marked broken", "username", []string{"-- @strategy solution", "$0\n-- @expect broken"}, result.NotPassed, "@expect broken"},
		{"other side deleted", "username", []string{`(?s)-- @session import.*(-- @shared)`, "$1"}, result.NotPassed, "sign-up, import"},
		{"other side rewritten", "stockroom", []string{`(?s)(-- @session scanner.*?id = 1)`, "$1 AND on_hand >= :take"}, result.NotPassed, `"scanner" is not yours`},
		{"starting data changed", "gift-card", []string{`\(1, :start_balance\)`, "(1, 500)"}, result.NotPassed, "starting rows of cards"},
		{"starting data fixed at one size", "gift-card", []string{`\(1, :start_balance\)`, "(1, 50)"}, result.NotPassed, "starting rows of cards"},
		{"other rows deleted", "gift-card", []string{`INSERT INTO cards .*1000\);`, ""}, result.NotPassed, "starting rows of cards"},
		{"column ignored", "username", []string{"-- @check", "-- @serial\n-- @ignore users\n$0"}, result.NotPassed, "@serial or @ignore"},
		{"key dropped", "gift-card", []string{" PRIMARY KEY", " NOT NULL"}, result.NotPassed, "PRIMARY KEY (id) on cards"},
		{"not null dropped", "gift-card", []string{"int NOT NULL", "int"}, result.NotPassed, "NOT NULL on cards.balance"},
		{"name deleted", "username", []string{"racedemo exercise.*", ""}, result.Ungraded, "does not say which exercise"},
		{"name of another", "username", []string{"exercise: username", "exercise: transfer"}, result.NotPassed, "@param amount"},
		{"typo", "username", []string{"ALTER TABLE users", "ALTER TABLE usres"}, result.Ungraded, `"usres" does not exist`},
		{"constraint in the table", "username", []string{regexp.QuoteMeta(added), "", "name text NOT NULL", "name text PRIMARY KEY"}, result.Passed, ""},
		{"constraint in the file's setup", "username", []string{regexp.QuoteMeta(added), "", "-- @never two", added + "$0"}, result.Passed, ""},
		{"reformatted and renamed", "username", []string{
			"SELECT ", "select /* why */\n\t", "<>", "!=", "@session ([a-z])", "@session my-$1", "@strategy solution", "@strategy v2",
			"racedemo exercise: username", "Racedemo\n-- exercise:  USERNAME", "^", "\ufeff", "\n", "\r\n",
		}, result.Passed, ""},
	} {
		source := builtIn(c.exercise).Solution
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
	expect(t, "UTF-16", must(utf16.String(username.Start)), result.NotPassed, "the same name")
}

func TestSeveralStrategies(t *testing.T) {
	e := builtIn("gift-card")
	_, model, _ := strings.Cut(e.Solution, "-- @strategy solution")
	model, _, _ = strings.Cut("-- @strategy fixed"+model, "-- ====")
	const wrong = "-- @strategy wrong\n-- @session till\n\\effect accepted\n"
	expect(t, "beside the starting code", e.Start+model, result.Passed, "")
	expect(t, "beside a try marked broken", e.With(wrong+"-- @expect broken\n"+model), result.Passed, "")
	expect(t, "beside a wrong one", e.With(model+wrong), result.NotPassed, "pays for more")
}

// The folder is what the first release's workshop init wrote.
func TestFirstReleaseFolder(t *testing.T) {
	files := must(Library{}.Collect([]string{"testdata/first-release"}))
	if len(files) != 11 {
		t.Fatalf("found %v", files)
	}
	old := map[string]exercises.Version{}
	for _, path := range files {
		s, file := must(Library{}.Open(path)), must(race.Load(path))
		old[s.Exercise.Name] = exercises.Version{Start: s.text}
		if !completeFirstEdition(s.Exercise, file) || !sameSetup(file.Strategies[0], s.Exercise.Race.Strategies[0]) {
			t.Errorf("%s is not today's exercise less its last statement of setup", path)
		}
		t.Run(s.Exercise.Name, func(t *testing.T) {
			t.Parallel()
			if _, broke := want(t, newGrader(t), path, result.NotPassed, "").evidence(); !broke {
				t.Error("it failed without a timeline")
			}
		})
	}
	const fix = "-- @setup\nALTER TABLE parts ADD CHECK (on_hand >= 0);\n-- @session mine\n-- @catch 23514\n" +
		"UPDATE parts SET on_hand = on_hand - :take %s;\n\\if :ERROR\n\\effect refused\n\\else\n\\effect accepted\n\\endif\n"
	mended := func(where string) string {
		return old["stockroom"].With("-- @strategy mine\n" + fmt.Sprintf(fix, where))
	}
	expect(t, "mended", mended("WHERE id = 1"), result.Passed, "")
	expect(t, "with no id", mended(""), result.NotPassed, "another part changes … the grader adds other rows")
}

func TestReview(t *testing.T) {
	const locked = `-- @strategy mine
-- @session till
\set price :base + :step * :worker
BEGIN;
LOCK TABLE cards;
SELECT balance FROM cards WHERE id = 1 \gset
\if :balance >= :price
  UPDATE cards SET balance = balance - :price WHERE id = 1;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
`
	g := newGrader(t)
	g.Reviews = true
	text := want(t, g, save(t, "answer.sql", builtIn("gift-card").With(locked)), result.Passed, "").Text(render.Style{})
	for _, part := range []string{"Your answer uses a table lock.", "even for other rows", "The model answer uses a conditional UPDATE."} {
		if !strings.Contains(text, part) {
			t.Errorf("the review lacks %q:\n%s", part, text)
		}
	}
	for name, technique := range map[string]technique{
		"transfer": transaction, "username": guardTechniques["unique"], "class-size": rowLock, "stockroom": guardTechniques["check"],
		"invoice": guardTechniques["foreign key"], "on-call": serializable, "job-queue": skipLocked, "two-wallets": orderedLocks,
		"meeting-room": guardTechniques["exclusion"],
	} {
		model := must(g.review(t.Context(), Submission{Exercise: exercises.BuiltIn().Find(name)}, nil)).Model
		if len(model) != 1 || model[0] != technique {
			t.Errorf("%s: got %v, want %s", name, model, technique.Name)
		}
	}
}

func TestTimeoutIsNoPass(t *testing.T) {
	path := save(t, "answer.sql", builtIn("gift-card").With("-- @session till\nSELECT pg_sleep(60);\n"))
	grade, err := (&Grader{Server: dbtest.Server(t), Timeout: 200 * time.Millisecond}).Grade(t.Context(), path)
	if err != nil || grade.Outcome != result.Undecided {
		t.Errorf("got %s: %s, %v", grade.Outcome, grade.Reason, err)
	}
}

func TestWithoutSuperuser(t *testing.T) {
	server := must(db.Open(t.Context(), db.Options{DSN: dbtest.RoleDSN(t, "CREATEDB")}))
	defer server.Close()
	want(t, &Grader{Server: server, Timeout: time.Minute}, save(t, "answer.sql", builtIn("invoice").Solution), result.Passed, "")
}

func BenchmarkGrade(b *testing.B) {
	grader := newGrader(b)
	for _, e := range exercises.BuiltIn() {
		b.Run(e.Name, func(b *testing.B) {
			path := save(b, "answer.sql", builtIn(e.Name).Solution)
			for b.Loop() {
				must(grader.Grade(b.Context(), path))
			}
		})
	}
}
