package fix

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

var rounds = flag.Int("rounds", 1, "how many made-up failures to try for each strategy")

// madeUp marks lines at random, and invents a schema in which every table refers to every other.
func madeUp(c code, random *rand.Rand) failure {
	f := failure{schema: schema{}, isolation: result.ReadCommitted}
	f.failed.SQLState = []string{"", "", deadlock, uniqueViolation, serializationFailure}[random.IntN(5)]
	f.code = c.each(func(s session) session {
		s.lines = slices.Clone(s.lines)
		for i, l := range s.lines {
			s.lines[i].shared = l.works() && random.IntN(3) > 0
			for _, b := range l.blocks() {
				t := table{SQL: b.Table().SQL}
				for _, key := range b.Keys() {
					t.Columns, t.Uniques = append(t.Columns, column{key.Column, key.SQL}), []unique{{Keys: []string{key.SQL}}}
					for _, parent := range f.tables {
						t.References = append(t.References, reference{key.Column, parent, "id"})
					}
				}
				if t.SQL != "" && !slices.Contains(f.tables, b.Table().Name) {
					f.schema[b.Table().Name], f.tables = t, append(f.tables, b.Table().Name)
				}
			}
		}
		return s
	})
	return f
}

// Whatever the failure, a change keeps each decision whole, and shows in its diff.
func TestChangesAreWellFormed(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/cases/*.sql")
	random, changes := rand.New(rand.NewPCG(1, 2)), 0
	for _, path := range slices.Repeat(append(paths, flag.Args()...), *rounds) {
		file, err := race.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, strategy := range file.Strategies {
			original := written(file, strategy)
			for f, depth := madeUp(original, random), 0; depth < 2; depth++ {
				all := f.propose(slices.Concat(f.proposals(), f.retries(), lastResorts)...)
				for _, c := range all {
					changes++
					_, err := race.Parse("race.sql", []byte(c.code.String()), nil)
					if err != nil && !strings.Contains(err.Error(), "unknown variable") { // the params are not in that text
						t.Fatalf("%s, %s: %v\n%s", path, c.text, err, c.code)
					}
					if diff, _ := c.code.diff(original); depth == 0 && len(diff) == 0 {
						t.Fatalf("%s, %s: the diff is empty", path, c.text)
					}
				}
				f = madeUp(all[random.IntN(len(all))].code, random)
			}
		}
	}
	if changes < 500 {
		t.Errorf("only %d changes were proposed", changes)
	}
}
