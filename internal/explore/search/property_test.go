package search

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
)

var (
	races       = flag.Int("races", 1, "how many races of each size the property test generates")
	firstRace   = flag.Uint64("first-race", 1, "the seed of the first")
	replayCount = flag.Int("replays", 3, "how often each failing schedule is replayed")
)

// topic is a schema, and races on it.
type topic struct {
	name, setup string
	races       []knownRace
}

type knownRace struct {
	sessions   [][]string // of statements
	directives string
}

func topics(t *testing.T) []topic {
	archive, err := txtar.ParseFile("testdata/shortcuts.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var all []topic
	for _, file := range archive.Files {
		setup, lines, _ := strings.Cut(string(file.Data), "---\n")
		found := topic{name: file.Name, setup: setup}
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			var known knownRace
			line, rule, hasRule := strings.Cut(strings.TrimSpace(line), " @never ")
			if hasRule {
				known.directives = "-- @never the rule holds\n" + rule + ";\n"
			}
			line, crashes := strings.CutSuffix(line, " @crash")
			if crashes {
				known.directives += "-- @crash\n"
			}
			for session := range strings.SplitSeq(line, " | ") {
				known.sessions = append(known.sessions, strings.Split(session, "; "))
			}
			found.races = append(found.races, known)
		}
		all = append(all, found)
	}
	return all
}

var createTable = regexp.MustCompile(`CREATE TABLE (\w+) \((id serial)?`)

// file writes a race file that shows every row, less generated ids and times.
func (top topic) file(sessions [][]string, directives string) string {
	var shown []string
	for _, table := range createTable.FindAllStringSubmatch(top.setup, -1) {
		row := fmt.Sprintf("to_jsonb(%s.*)", table[1])
		if strings.Contains(top.setup, "serial") {
			row = "k"
		}
		shown = append(shown, fmt.Sprintf("(SELECT array_agg(%[1]s ORDER BY %[1]s) FROM %[2]s) AS %[2]s", row, table[1]))
	}
	source := "-- @setup\n" + top.setup + "-- @show\nSELECT " + strings.Join(shown, ", ") + ";\n" + directives
	for i, statements := range sessions {
		source += fmt.Sprintf("-- @session s%d\n\\set x 0\n", i)
		for _, statement := range statements {
			if source += statement; !strings.Contains(statement, `\`) {
				source += ";"
			}
			source += "\n"
		}
	}
	return source
}

const catches = "-- @catch 2200H 23503 23505 23514 25P02\n"

// generate mixes the statements of a few of the topic's races, so that workers meet.
func (top topic) generate(random *rand.Rand, lengths []int) [][]string {
	var pool []string
	for len(pool) < 5 {
		for _, statement := range slices.Concat(top.races[random.IntN(len(top.races))].sessions...) {
			if standsAlone.MatchString(statement) && !needsOthers.MatchString(statement) {
				pool = append(pool, statement)
			}
		}
	}
	sessions := make([][]string, len(lengths))
	for i, length := range lengths {
		for range length {
			sessions[i] = append(sessions[i], pool[random.IntN(len(pool))])
		}
		if level := []string{"", "", "READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}[random.IntN(6)]; level != "" {
			sessions[i] = slices.Concat([]string{"BEGIN ISOLATION LEVEL " + level}, sessions[i], []string{"COMMIT"})
		}
	}
	return sessions
}

var (
	standsAlone = regexp.MustCompile(`^(SELECT|INSERT|UPDATE|DELETE) `)
	needsOthers = regexp.MustCompile(`:\w*id\b|advisory_lock`)
)

// outcomes is everything that a search saw workers read and leave behind.
func outcomes(t *testing.T, trial testbed.Trial, options Options) []string {
	t.Helper()
	seen := map[string]bool{}
	options.Databases = 1
	options.observe = func(found result.Result) {
		histories := make([]string, trial.Workers)
		for _, step := range found.Steps {
			history := &histories[step.Worker-1]
			if step.Kind == result.Crash {
				*history = "crashed\n" // what it had read has gone with it
			} else if step.Tag != "" && step.Kind != result.Commit || step.SQLState != "" {
				*history += fmt.Sprintln(step.Line, step.Tag, withoutIDs(step.Rows), step.SQLState)
			}
			if slices.ContainsFunc(step.Notes, func(note result.Note) bool { return note.Kind == result.Retry }) {
				*history = "" // and so has what an earlier attempt read
			}
		}
		slices.Sort(histories) // twins may have changed places
		var rules []result.Row
		for _, violation := range found.Violations {
			rules = append(rules, violation.Rows...)
		}
		seen[fmt.Sprint(found.Show, rules, "\n", strings.Join(histories, "--\n"))] = true
	}
	found, err := Search(t.Context(), trial, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d schedules, %d outcomes %s", found.Schedules, len(seen), found.Reason)
	return slices.Sorted(maps.Keys(seen))
}

// withoutIDs leaves out a generated id that a worker was only told.
func withoutIDs(rows []result.Row) []result.Row {
	if len(rows) == 1 && len(rows[0]) == 1 && rows[0][0].Name == "id" {
		return nil
	}
	return rows
}

// compare checks the search against one that skips nothing, and returns the number of outcomes.
func compare(t *testing.T, source string, workers int, literal bool) int {
	t.Parallel()
	trial := testbedtest.Trial(t, source, workers)
	all := outcomes(t, trial, Options{exhaustive: true, literal: literal})
	if diff := cmp.Diff(all, outcomes(t, trial, Options{})); diff != "" {
		t.Errorf("%s\noutcomes (-every order +search):\n%s", source, diff)
	}
	return len(all)
}

func TestShortcutsLoseNoOutcomeOfKnownRaces(t *testing.T) {
	for _, top := range topics(t) {
		for i, known := range top.races {
			t.Run(fmt.Sprint(top.name, "/", i+1), func(t *testing.T) {
				if compare(t, top.file(known.sessions, catches+known.directives), max(2, len(known.sessions)), false) < 2 {
					t.Error("the race has only one outcome, so it tests nothing")
				}
			})
		}
	}
}

func TestShortcutsLoseNoOutcomeOfGeneratedRaces(t *testing.T) {
	all := topics(t)
	for i, size := range []struct {
		name       string
		lengths    []int
		workers    int
		directives string
		literal    bool
	}{
		{name: "against a new database each time", lengths: []int{1, 1}, workers: 2, literal: true},
		{name: "two sessions", lengths: []int{3, 2}, workers: 2},
		{name: "twins", lengths: []int{2}, workers: 2},
		{name: "three workers", lengths: []int{1, 1}, workers: 3},
		{name: "three longer workers", lengths: []int{2, 1, 1}, workers: 3},
		{name: "retries", lengths: []int{2, 2}, workers: 2, directives: "-- @retry 40001 40P01\n"},
		{name: "a crash", lengths: []int{2}, workers: 2, directives: "-- @crash\n"},
	} {
		for seed := *firstRace; seed < *firstRace+uint64(*races); seed++ {
			t.Run(fmt.Sprint(size.name, "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				top := all[random.IntN(len(all))]
				compare(t, top.file(top.generate(random, size.lengths), catches+size.directives), size.workers, size.literal)
			})
		}
	}
}
