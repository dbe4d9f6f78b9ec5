package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func awkwardTables() []string {
	return append(strings.Fields(`plain empty counted long loose toasted hen egg elder heir split splinter
		watched insistent secret log`), `"odd ""schema"."it's 100%s $1"`)
}

// scribble commits or aborts some random writes.
func scribble(f fixture, random *rand.Rand) {
	tables := awkwardTables()
	for range 12 {
		table := tables[random.IntN(len(tables))]
		writes := []string{
			fmt.Sprintf("INSERT INTO %s (n) VALUES (5)", table),
			fmt.Sprintf("INSERT INTO %s (n) SELECT generate_series(1, %d)", table, 1<<random.IntN(9)),
			fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id = %d", table, 1+random.IntN(3)),
			fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id %% 3 = %d", table, random.IntN(3)),
			strings.Repeat(fmt.Sprintf("UPDATE %s SET n = n WHERE id = 2;", table), 30),
			fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, 1+random.IntN(3)),
			fmt.Sprintf("SELECT FROM %s FOR UPDATE", table),
			"INSERT INTO toasted (body) SELECT repeat('x', 1900) FROM generate_series(1, 3)",
			"DELETE FROM nothing; INSERT INTO nothing DEFAULT VALUES; SELECT nextval('unused')",
		}
		f.exec("BEGIN;" + writes[random.IntN(len(writes))] + []string{";COMMIT", ";COMMIT", ";ROLLBACK"}[random.IntN(3)])
	}
}

// observe writes to every table, and returns all that a worker could notice.
func observe(f fixture) string {
	var sql strings.Builder
	sql.WriteString("SELECT count(*) FROM nothing; SELECT nextval('unused');")
	for _, table := range awkwardTables() {
		fmt.Fprintf(&sql, `SELECT %[1]s.* FROM %[1]s; EXPLAIN SELECT * FROM %[1]s; EXPLAIN SELECT * FROM %[1]s WHERE id = 2;
			EXPLAIN SELECT n FROM %[1]s WHERE n > 6;`, table)
	}
	for _, table := range awkwardTables() {
		fmt.Fprintf(&sql, `INSERT INTO %[1]s (n) VALUES (8); UPDATE %[1]s SET n = 9 WHERE id = 1; INSERT INTO %[1]s (n) VALUES (7);
			SELECT id, n FROM %[1]s;`, table)
	}
	sql.WriteString(`DELETE FROM hen WHERE id = 1; DELETE FROM plain WHERE id = 2; TABLE egg; TABLE splinter;
		SELECT relname, relpages, reltuples, relchecks, relforcerowsecurity FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY 1`)
	return f.exec(sql.String())
}

func TestRestoredDatabaseActsLikeAFreshLoad(t *testing.T) {
	setup, err := os.ReadFile("testdata/awkward.sql")
	if err != nil {
		t.Fatal(err)
	}
	forEachRole(t, func(t *testing.T, role string) {
		want := observe(load(t, role, string(setup)))
		f := load(t, role, string(setup))
		f.query(f.own, "SET extra_float_digits = -5; SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard")
		const settings = "SELECT name, setting FROM pg_settings"
		before := f.query(f.own, settings)
		s, everything := f.take(), f.oids("")
		random := rand.New(rand.NewPCG(1, 2))
		for round := range map[string]int{"superuser": 30, "owner": 4}[role] {
			for range random.IntN(3) {
				scribble(f, random)
				f.must(s.Restore(t.Context(), everything))
			}
			if diff := cmp.Diff(want, observe(f)); diff != "" {
				t.Fatalf("round %d (-fresh +restored):\n%s", round, diff)
			}
			f.must(s.RestoreAll(t.Context()))
		}
		if diff := cmp.Diff(before, f.query(f.own, settings)); diff != "" {
			t.Errorf("the connection's settings changed:\n%s", diff)
		}
	})
}
