//go:build orm

package workshop

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/scenarios/exercises"
)

func init() { thorough = true }

// eachLanguage runs a test in a fresh folder of each ORM. Path finds an exercise's file there.
func eachLanguage(t *testing.T, test func(t *testing.T, g *Grader, language exercises.Language, path func(string) string)) {
	for _, language := range exercises.Languages()[1:] {
		t.Run(language.Name, func(t *testing.T) {
			dir := t.TempDir()
			must(Library{}.Init(dir, language))
			test(t, newGrader(t), language, func(name string) string {
				return filepath.Join(dir, exercises.BuiltIn().Find(name).FileName(language))
			})
		})
	}
}

func TestPrograms(t *testing.T) {
	eachLanguage(t, func(t *testing.T, g *Grader, language exercises.Language, path func(string) string) {
		g.Reviews = true
		var times []time.Duration
		for _, e := range exercises.BuiltIn() {
			// One that crashes, and one with a migration and another session.
			if testing.Short() && e.Name != "transfer" && e.Name != "username" {
				continue
			}
			t.Run(e.Name, func(t *testing.T) {
				if _, broke := want(t, g, path(e.Name), result.NotPassed, "").evidence(); !broke {
					t.Error("the starting program failed without a timeline")
				}
				began := time.Now()
				grade := want(t, g, save(t, path(e.Name), e.Versions[language].Solution), result.Passed, "")
				times = append(times, time.Since(began))
				t.Logf("%s in %.1f s", grade.Reason, time.Since(began).Seconds())
				if !slices.Contains(grade.Review.Model, grade.Review.Yours[0]) {
					t.Errorf("the model answer uses %v, and the one in SQL %v", grade.Review.Yours, grade.Review.Model)
				}
			})
		}
		if slices.Sort(times); len(times) > 0 {
			t.Logf("a model answer's grade takes %.1f s at the median, from %.1f to %.1f s",
				times[len(times)/2].Seconds(), times[0].Seconds(), times[len(times)-1].Seconds())
		}
	})
}

func TestWrongPrograms(t *testing.T) {
	type edit struct{ pattern, replacement string }
	eachLanguage(t, func(t *testing.T, g *Grader, language exercises.Language, path func(string) string) {
		for _, c := range []struct {
			name, exercise string
			edits          [3]edit // to the model answer, in Laravel, Rails and Django
			outcome        result.Outcome
			reason         string
		}{
			{
				"no id", "gift-card",
				[3]edit{{`whereKey\(1\)`, "query()"}, {`where\(id: 1\)`, "all"}, {"id=1, ", ""}},
				result.NotPassed, "another card changes",
			},
			{
				"misspelt answer", "gift-card",
				[3]edit{{"'accepted'", "'acepted'"}, {`\? "accepted"`, `? "acepted"`}, {`\("accepted"`, `("acepted"`}},
				result.NotPassed, "did you mean accepted?",
			},
			{
				"error not handled", "username",
				[3]edit{{"'23505'", "'23514'"}, {"RecordNotUnique", "Deadlocked"}, {"except IntegrityError", "except KeyError"}},
				result.NotPassed, "error 23505 is not handled … must turn that into an answer",
			},
			{
				"no retry", "on-call",
				[3]edit{{", attempts: 10", ""}, {"  retry\n", "  raise\n"}, {`!= "40001"`, `!= ""`}},
				result.NotPassed, "error 40001 is not handled … tried again",
			},
			{
				"locks in no order", "two-wallets",
				[3]edit{{`->orderBy\('id'\)`, ""}, {`\.order\(:id\)`, ""}, {`\.order_by\("id"\)`, ""}},
				result.NotPassed, "error 40P01 is not handled … in one order",
			},
			{
				"no retry after a deadlock", "meeting-room",
				[3]edit{{", attempts: 10", ""}, {"  retry\n", "  raise\n"}, {`!= "40P01"`, `!= ""`}},
				result.NotPassed, "error 40P01 is not handled",
			},
			{
				"answers before the commit", "transfer",
				[3]edit{
					{`(?s)(\}\);\n)(answer.*)`, "$2$1"}, {`(?s)(end\n)(answer.*)`, "$2$1"}, {`(?m)^answer`, "    answer"},
				},
				result.NotPassed, "accepted with no payment",
			},
			{
				"does nothing", "gift-card",
				[3]edit{{`(?s)\$paid = .*?;`, "$$paid = 0;"}, {`(?s)changed = .*?\]\)`, "changed = 0"}, {`paid = covered.*`, "paid = 0"}},
				result.NotPassed, "neither reads nor writes",
			},
			{
				"syntax error", "transfer",
				[3]edit{{`\z`, ")"}, {`\z`, ")"}, {`\z`, ")"}},
				result.Ungraded, "has a syntax error",
			},
			{
				"unknown name", "transfer",
				[3]edit{{"Payment::", "Paymnt::"}, {`Payment\.`, "Paymnt."}, {`Payment\.`, "Paymnt."}},
				result.Ungraded, "01-transfer" + language.Ext + ": … Paymnt",
			},
			{
				"migration fails", "username",
				[3]edit{{"'users'", "'usres'"}, {":users", ":usres"}, {`"users"`, `"usres"`}},
				result.Ungraded, "the migration failed … usres",
			},
			{
				"migration drops the table", "username",
				[3]edit{{`Schema::table.*`, "Schema::drop('users');"}, {"add_index.*", "drop_table :users"}, {`migrations.Alter.*`, `migrations.DeleteModel("User"),`}},
				result.NotPassed, "the table users",
			},
		} {
			if testing.Short() && c.exercise == "two-wallets" {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				e := c.edits[slices.Index(exercises.Languages(), language)-1]
				model := exercises.BuiltIn().Find(c.exercise).Versions[language].Solution
				edited := regexp.MustCompile(e.pattern).ReplaceAllString(model, e.replacement)
				if edited == model {
					t.Fatalf("nothing matches %s", e.pattern)
				}
				grade := want(t, g, save(t, path(c.exercise), edited), c.outcome, c.reason)
				if strings.Contains(grade.Reason, "preload") {
					t.Errorf("the learner hears of the preloader: %s", grade.Reason)
				}
			})
		}
	})
}

// The preloader's forks are no children of a worker's process, so they need a guard of their own.
func TestProgramsReachOnlyTheScratchDatabase(t *testing.T) {
	other := must(net.Listen("tcp", "127.0.0.1:0"))
	defer other.Close()
	eachLanguage(t, func(t *testing.T, g *Grader, language exercises.Language, path func(string) string) {
		connect := map[exercises.Language]string{
			exercises.Laravel: `fsockopen('127.0.0.1', %d);`,
			exercises.Rails:   `require "socket"; TCPSocket.new("127.0.0.1", %d)`,
			exercises.Django:  `import socket; socket.create_connection(("127.0.0.1", %d))`,
		}[language]
		start := exercises.BuiltIn().Find("gift-card").Versions[language].Start
		save(t, path("gift-card"), start+fmt.Sprintf(connect, other.Addr().(*net.TCPAddr).Port))
		want(t, g, path("gift-card"), result.Ungraded, "tried to connect to "+other.Addr().String())
		want(t, g, save(t, path("gift-card"), start), result.NotPassed, "pays for more")
	})
}

// A command of the learner's own runs with no preloader, as every program does outside Linux.
func TestTypedCommand(t *testing.T) {
	eachLanguage(t, func(t *testing.T, g *Grader, language exercises.Language, path func(string) string) {
		file := save(t, path("username"), exercises.BuiltIn().Find("username").Versions[language].Solution)
		g.Program.Commands = [][]string{{must(FindInterpreter(t.Context(), language, filepath.Dir(file))), file}}
		report := must(g.Replay(t.Context(), must(g.Library.Open(file)), engine.Request{Mode: result.Replay, Seed: engine.DefaultSeed}))
		if found := report.Results[0]; found.Verdict != result.Held {
			t.Errorf("got %s: %v", found.Verdict, found.Violations)
		}
	})
}
