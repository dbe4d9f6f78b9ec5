//go:build apps

package examples_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// apps is the folder of small programs on real libraries. It has a package.json and a go.mod of its own.
const apps = "testdata/apps"

// app is one check of a real library, with its right verdict.
type app struct {
	verdict string
	// line is what follows "racedemo check" for a shell. $BIN holds the Go and Java programs.
	line string
	// quick means that it also runs under -short.
	quick bool
}

// checkApps runs each check in dir, within the default timeout. Before that it runs
// each build, a shell line that puts a program in $BIN.
func checkApps(t *testing.T, dir string, checks map[string]app, builds ...string) {
	if testing.Short() && !slices.ContainsFunc(slices.Collect(maps.Values(checks)), func(c app) bool { return c.quick }) {
		t.Skip("not in the quick part")
	}
	racedemo := build(t, "../cmd/racedemo")
	shell := func(line string) *exec.Cmd {
		command := exec.Command("sh", "-c", line)
		command.Dir, command.Env = dir, append(os.Environ(), "BIN="+filepath.Dir(racedemo))
		return command
	}
	for _, line := range builds {
		if out, err := shell(line).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	for name, c := range checks {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && !c.quick {
				t.Skip("not in the quick part")
			}
			var stderr strings.Builder
			command := shell(`"$BIN/racedemo" check --json ` + c.line)
			command.Stderr = &stderr
			out, err := command.Output()
			var report struct {
				Results []struct {
					Verdict   string
					Schedules int
					Seconds   float64
				}
			}
			if json.Unmarshal(out, &report) != nil || len(report.Results) == 0 || report.Results[0].Verdict != c.verdict {
				t.Fatalf("%s: want %s, got %v\n%s%s", c.line, c.verdict, err, out, &stderr)
			}
			t.Logf("%+v", report.Results[0])
		})
	}
}

func TestNodePostgres(t *testing.T) {
	const request = ` -- curl -fsS '$RACEDEMO_URL'`
	checkApps(t, apps, map[string]app{
		"parallel reads, lost update": {"broken", "counter.sql --serve 'node counter.js'" + request + "/naive", true},
		"parallel reads, atomic":      {"safe", "counter.sql --serve 'node counter.js'" + request + "/atomic", true},
		"pauses between statements":   {"safe", "counter.sql --serve 'node counter.js'" + request + "/slow", false},
		// The request takes a refused connection for success, and does not show racedemo where it goes.
		"slow start": {"safe", `counter.sql --serve 'node counter.js 10 2000' -- sh -c 'curl -sS "$(printenv RACEDEMO_URL)/bare"; true'`, true},
	})
}

func TestQueues(t *testing.T) {
	const java = ` -- java -cp "$BIN:/usr/share/java/postgresql.jar" Queue `
	checkApps(t, apps, map[string]app{
		"pgjdbc, stale snapshot": {"broken", "jobs.sql" + java + "stale", true},
		"pgjdbc, job deleted":    {"safe", "jobs.sql" + java + "delete", false},
		"graphile-worker":        {"safe", "jobs.sql --prepare 'node graphile.js add' -- node graphile.js", false},
		"pg-boss":                {"safe", "jobs.sql --prepare 'node boss.js add' -- node boss.js", false},
		"pg-boss, unlocked":      {"broken", "jobs.sql --prepare 'node boss.js add' -- node boss.js unlocked", true},
		"river":                  {"safe", `jobs.sql --prepare '"$BIN/river" add' -- "$BIN/river" take`, true},
	}, `go build -o "$BIN" ./river`, `javac -d "$BIN" Queue.java`)
}

func TestSequelize(t *testing.T) {
	checkApps(t, apps, map[string]app{
		"findOrCreate":           {"safe", "tags.sql -- node find-or-create.js", true},
		"findOrCreate, no index": {"broken", "tags.sql --set indexed=false -- node find-or-create.js", false},
	})
}

func TestPrisma(t *testing.T) {
	// The client needs no native engine, so Prisma is kept from fetching one.
	checkApps(t, apps, map[string]app{
		"read and write": {"broken", "accounts.sql -- node prisma/deposit.js naive", false},
		"increment":      {"safe", "accounts.sql -- node prisma/deposit.js atomic", false},
	}, "CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=/bin/false node_modules/.bin/prisma generate")
}

func TestTokioPostgres(t *testing.T) {
	checkApps(t, apps, map[string]app{
		"unlocked": {"broken", `accounts.sql -- "$BIN/debug/deposit"`, false},
		"locked":   {"safe", `accounts.sql -- "$BIN/debug/deposit" locked`, false},
	}, `cd tokio && cargo build --offline --target-dir "$BIN"`)
}

func TestMigrators(t *testing.T) {
	const pgMigrate = " -- node_modules/.bin/node-pg-migrate up -m node-pg-migrate"
	checkApps(t, apps, map[string]app{
		"goose":                     {"safe", `migrated.sql -- "$BIN/goose" locked`, false},
		"goose, unlocked":           {"broken", `migrated.sql -- "$BIN/goose" unlocked`, true},
		"node-pg-migrate":           {"safe", "migrated.sql --ok-exit 1" + pgMigrate, false},
		"node-pg-migrate, unlocked": {"broken", "migrated.sql" + pgMigrate + " --no-lock", false},
		"golang-migrate":            {"safe", `migrated.sql -- "$BIN/golang-migrate" locked`, true},
		"golang-migrate, unlocked":  {"broken", `migrated.sql -- "$BIN/golang-migrate" unlocked`, false},
		"kysely":                    {"safe", "migrated.sql --prepare 'node kysely.js init' -- node kysely.js", false},
		"kysely, unlocked":          {"broken", "migrated.sql -- node kysely.js unlocked", false},
		"knex":                      {"safe", "migrated.sql --prepare 'node knex.js init' -- node knex.js", false},
		// Knex creates its own tables before it has anything to lock.
		"knex, first deploy": {"broken", "migrated.sql -- node knex.js", false},
	}, `go build -o "$BIN" ./goose ./golang-migrate`)
}
