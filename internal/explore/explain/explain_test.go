package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"racedemo/db/dbtest"
	"racedemo/internal/explore/search"
	"racedemo/internal/result"
	"racedemo/internal/testbed/testbedtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// Each worker has a row of its own in visits, and all share the row of hits.
const shop = `-- @setup
CREATE TABLE products (id int PRIMARY KEY, stock int);
CREATE TABLE visits (id int PRIMARY KEY, n int);
CREATE TABLE hits (n int);
CREATE TABLE orders (buyer int);
INSERT INTO products VALUES (1, 1);
INSERT INTO visits VALUES (1, 0), (2, 0);
INSERT INTO hits VALUES (0);
-- @never the item is sold twice
SELECT count(*) FROM orders HAVING count(*) > 1;
-- @session buyer
`

const (
	visit = "SELECT n FROM visits WHERE id = :worker;\nUPDATE visits SET n = n + 1 WHERE id = :worker;\n"
	look  = "SELECT n FROM hits;\n"
	hit   = "UPDATE hits SET n = n + 1;\n"
	read  = "SELECT id, stock FROM products WHERE id = 1 \\gset\n"
	sell  = "\\if :stock > 0\nUPDATE products SET stock = 0 WHERE id = 1;\nINSERT INTO orders VALUES (:worker);\n\\endif\n"
)

func check(t *testing.T, session string) result.Result {
	t.Helper()
	t.Parallel()
	found, err := search.Search(t.Context(), testbedtest.Trial(t, shop+session, 2), search.Options{Simplify: 12, Example: true})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestGapIsTheReadThatMatters(t *testing.T) {
	for name, session := range map[string]string{
		"after a stale read that does not matter":  look + hit + read + sell,
		"before a stale read that does not matter": read + look + "BEGIN;\n" + hit + sell + "COMMIT;",
		"after a lock that fixed the snapshot":     "BEGIN ISOLATION LEVEL REPEATABLE READ;\nSELECT pg_advisory_xact_lock(1);\n" + read + sell + "COMMIT;",
	} {
		t.Run(name, func(t *testing.T) {
			found := check(t, session)
			if found.Timeline == nil || found.Gap == nil {
				t.Fatalf("%s, with no gap", found.Verdict)
			}
			if sql := found.Steps[found.Gap.Read].SQL; !strings.Contains(sql, "FROM products") || !strings.Contains(found.Gap.Text, " read stock = 1 ") {
				t.Errorf("the gap is %q, at %s", found.Gap.Text, sql)
			}
		})
	}
}

func TestNoGapWhereNoReadIsTheCause(t *testing.T) {
	// Both workers set the stock, and the second finds its own value gone.
	found := check(t, look+hit+"UPDATE products SET stock = :worker + 1;\n"+read+"\\if :stock <> :worker + 1\n\\fail overwritten\n\\endif")
	if found.Verdict != result.Broken || found.Gap != nil {
		t.Errorf("%s, with timeline %+v", found.Verdict, found.Timeline)
	}
}

func shown(t *result.Timeline) string {
	var steps []string
	for _, step := range t.Steps {
		if verb, _, _ := strings.Cut(step.SQL, " "); !step.Incidental {
			steps = append(steps, fmt.Sprint(step.Worker, verb))
		}
	}
	return strings.Join(steps, " ")
}

func TestStepsOnOwnRowsAreIncidental(t *testing.T) {
	found := check(t, visit+"BEGIN;\n"+read+sell+"COMMIT;\nBEGIN;\n"+visit+"COMMIT;")
	if got, want := shown(found.Timeline), "1BEGIN 1SELECT 2BEGIN 2SELECT 2UPDATE 2COMMIT 1UPDATE 1COMMIT"; got != want {
		t.Errorf("shown: %s\n want: %s", got, want)
	}
}

func TestExampleShowsTheFixAndNotJustAnyWait(t *testing.T) {
	found := check(t, hit+"BEGIN;\nSELECT stock FROM products WHERE id = 1 FOR UPDATE \\gset\n"+sell+"COMMIT;")
	if found.Verdict != result.Safe || found.Timeline != nil || found.Example == nil {
		t.Fatalf("%s, with example %v", found.Verdict, found.Example)
	}
	var waits []string
	for _, step := range found.Example.Steps {
		if len(step.WaitedFor) > 0 {
			waits = append(waits, step.SQL)
		}
	}
	if len(waits) != 1 || !strings.HasSuffix(waits[0], "FOR UPDATE") {
		t.Errorf("the waits are at %q", waits)
	}
}

func TestNoExampleForWorkersThatNeverMeet(t *testing.T) {
	if found := check(t, visit); found.Verdict != result.Safe || found.Example != nil {
		t.Errorf("%s, with example %v", found.Verdict, found.Example)
	}
}
