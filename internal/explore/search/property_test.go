package search

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
)

var (
	races       = flag.Int("races", 12, "how many races each property test generates")
	firstRace   = flag.Uint64("first-race", 1, "the seed of the first")
	replayCount = flag.Int("replays", 3, "how often each failing schedule is replayed")
)

const generatedSetup = `
-- @setup
CREATE TABLE a (id int PRIMARY KEY, v int NOT NULL CHECK (v < 40));
CREATE TABLE b (id serial PRIMARY KEY, a_id int REFERENCES a ON DELETE CASCADE, k int UNIQUE);
CREATE TABLE c (v int);
CREATE TABLE d (v int);
CREATE VIEW total AS SELECT count(*) AS n FROM d;
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO d VALUES (NEW.v); RETURN NEW; END';
INSERT INTO a VALUES (1, 1), (2, 2);
INSERT INTO c VALUES (0);
CREATE TRIGGER audit AFTER INSERT ON c FOR EACH ROW EXECUTE FUNCTION audit();
-- @show
SELECT (SELECT array_agg(a) FROM a) AS a, (SELECT array_agg(b) FROM b) AS b,
       (SELECT array_agg(c) FROM c) AS c, (SELECT array_agg(d) FROM d) AS d, last_value FROM b_id_seq;
`

// In a generated statement, # stands for 1 or 2.
var generatedStatements = []string{
	`SELECT coalesce(max(v), 0) AS x FROM a WHERE id = # \gset`,
	`SELECT count(*) AS x FROM b \gset`,
	`SELECT sum(v) AS x FROM c \gset`,
	`SELECT n AS x FROM total \gset`,
	`SELECT nextval('b_id_seq') AS x \gset`,
	`SELECT v FROM a WHERE id = # FOR UPDATE;`,
	`SELECT v FROM a WHERE id = # FOR SHARE;`,
	`SELECT v FROM a WHERE id = # FOR UPDATE NOWAIT;`,
	`SELECT pg_advisory_xact_lock(#);`,
	`SELECT pg_try_advisory_xact_lock(1);`,
	`UPDATE a SET v = :x + 1 WHERE id = #;`,
	`UPDATE a SET v = v * 5 + # WHERE id = #;`,
	`UPDATE c SET v = :x + # WHERE ctid = (SELECT min(ctid) FROM c);`,
	`DELETE FROM a WHERE id = #;`,
	`INSERT INTO b (a_id, k) VALUES (#, #);`,
	`INSERT INTO b (a_id, k) VALUES (#, 1) ON CONFLICT DO NOTHING;`,
	`INSERT INTO c VALUES (:x);`,
	`INSERT INTO d VALUES (:x);`,
	`SELECT 1 / (:x % 2);`,
	`DECLARE k CURSOR WITH HOLD FOR SELECT sum(v) AS x FROM a; FETCH k \gset` + "\nCLOSE k;",
}

// generate writes a race whose sessions have the given numbers of statements.
func generate(random *rand.Rand, lengths []int, crash bool) string {
	pool := make([]string, 5) // few statements, so that workers meet
	for i := range pool {
		pool[i] = generatedStatements[random.IntN(len(generatedStatements))]
	}
	source := generatedSetup
	if crash {
		source += "-- @crash\n"
	}
	for i, length := range lengths {
		source += fmt.Sprintf("-- @session s%d\n-- @catch 23503 23505 25P02\n\\set x 0\n", i)
		level := []string{"", "", "READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}[random.IntN(6)]
		if level != "" {
			source += "BEGIN ISOLATION LEVEL " + level + ";\n"
		}
		for range length {
			statement := pool[random.IntN(len(pool))]
			for strings.Contains(statement, "#") {
				statement = strings.Replace(statement, "#", fmt.Sprint(1+random.IntN(2)), 1)
			}
			source += statement + "\n"
		}
		if level != "" {
			source += "COMMIT;\n"
		}
	}
	return source
}

// outcomes is everything that a search saw workers read and leave behind.
func outcomes(t *testing.T, trial testbed.Trial, options Options) []string {
	t.Helper()
	seen := map[string]bool{}
	options.Databases = 2
	options.observe = func(found result.Result) {
		histories := make([]string, trial.Workers)
		for _, step := range found.Steps {
			if step.Kind == result.Crash || step.Tag != "" && step.Kind != result.Commit || step.SQLState != "" {
				histories[step.Worker-1] += fmt.Sprintln(step.SQL, step.Tag, step.Rows, step.SQLState)
			}
		}
		slices.Sort(histories) // twins may have changed places
		seen[fmt.Sprint(found.Show, "\n", strings.Join(histories, "--\n"))] = true
	}
	found, err := Search(t.Context(), trial, options)
	if err != nil || found.Verdict == result.Inconclusive {
		t.Fatal(err, found.Reason)
	}
	t.Logf("%d schedules, %d outcomes", found.Schedules, len(seen))
	return slices.Sorted(maps.Keys(seen))
}

func TestShortcutsLoseNoOutcome(t *testing.T) {
	for _, size := range []struct {
		name    string
		lengths []int
		workers int
		crash   bool
		literal bool
		share   int // of -races
	}{
		{name: "against a new database each time", lengths: []int{1, 1}, workers: 2, literal: true, share: 3},
		{name: "two sessions", lengths: []int{3, 2}, workers: 2, share: 1},
		{name: "twins", lengths: []int{2}, workers: 2, share: 2},
		{name: "three workers", lengths: []int{1, 1}, workers: 3, share: 2},
		{name: "three longer workers", lengths: []int{2, 1, 2}, workers: 3, share: 13},
		{name: "a crash", lengths: []int{2}, workers: 2, crash: true, share: 4},
	} {
		for seed := *firstRace; seed < *firstRace+uint64(*races/size.share); seed++ {
			t.Run(fmt.Sprint(size.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				source := generate(rand.New(rand.NewPCG(seed, uint64(size.share))), size.lengths, size.crash)
				trial := testbedtest.Trial(t, source, size.workers)
				all := outcomes(t, trial, Options{exhaustive: true, literal: size.literal})
				if diff := cmp.Diff(all, outcomes(t, trial, Options{})); diff != "" {
					t.Errorf("%s\noutcomes (-every order +search):\n%s", strings.TrimPrefix(source, generatedSetup), diff)
				}
			})
		}
	}
}
