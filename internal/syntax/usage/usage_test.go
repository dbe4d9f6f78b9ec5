package usage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"racedemo/internal/syntax/sqltext"
)

// describe lists what is done with id, :x, * and the clock.
func describe(u Usage) string {
	var lines []string
	roles := []string{"computed", "tested", "matched", "sorted", "stored", "returned", "counted"}
	wanted := func(o Operand) bool { return o.Name == "id" || o.Name == "new" || o.Kind != Name && o.Kind != Constant }
	for _, use := range u.Uses {
		if !wanted(use.Operand) && !slices.ContainsFunc(use.Others, wanted) {
			continue
		}
		line := roles[use.Role]
		if use.Part {
			line += " in part"
		}
		switch {
		case use.Role == Stored && use.Into.Name == "":
			line += fmt.Sprintf(" %s.%d", use.Into.Table, use.Into.Index)
		case use.Role == Stored:
			line += " " + use.Into.Table + "." + use.Into.Name
		case use.Role == Returned:
			line += " " + use.Into.Name
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestRoles(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT "o"."id" AS a, id, id + 1 AS b FROM o`:                           "returned a, returned id, returned in part b",
		`SELECT * FROM o WHERE (o.id = $1) AND id IN (1, :x) ORDER BY id`:        "returned *, matched, matched, sorted",
		`SELECT 1 FROM o WHERE id > 1 OR id = n + 1 OR 2 * id = 4`:               "tested, tested, tested",
		`SELECT 1 FROM o WHERE id = ANY (:x) AND id NOT IN (SELECT id)`:          "matched, tested, computed",
		`SELECT count(*), count(DISTINCT id), max(id) AS m FROM o GROUP BY id`:   "counted, counted, sorted, returned m, counted",
		`SELECT 1 FROM o WHERE id IS NOT NULL AND EXISTS (SELECT * FROM p)`:      "counted, counted",
		`SELECT 1 FROM o WHERE (n) IN (SELECT p.id FROM p) ORDER BY n`:           "matched",
		`SELECT 1 FROM o WHERE n IN (SELECT id FROM p ORDER BY 1 LIMIT 1)`:       "computed",
		`SELECT id AS k FROM o ORDER BY k`:                                       "returned k, sorted",
		`SELECT id FROM o UNION SELECT 1`:                                        "computed",
		`SELECT n FROM (SELECT id AS n FROM o) s`:                                "computed",
		`SELECT now() > until AS late, extract(epoch FROM now()) AS t`:           "tested, returned in part t",
		`INSERT INTO o (id, a, b) VALUES (DEFAULT, :x, f(:x)) RETURNING id`:      "stored o.a, stored in part o.b, returned id",
		`INSERT INTO o VALUES (1, now()) ON CONFLICT (id) DO UPDATE SET a = :x`:  "stored o.1, stored o.a",
		`INSERT INTO o SELECT id FROM p`:                                         "computed",
		`UPDATE o SET a = now() + '1s', b = :x WHERE id = :x`:                    "stored in part o.a, stored o.b, matched",
		`BEGIN NEW.at := now(); INSERT INTO l (r) VALUES (NEW); RETURN NEW; END`: "stored .at, stored l.r",
		`BEGIN IF NEW.id > 1 THEN v := now(); END IF; END`:                       "tested, computed",
	} {
		if got := describe(Of(sqltext.Tokens(sql), strings.HasPrefix(sql, "BEGIN"))); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestWhatIsWritten(t *testing.T) {
	u := Of(sqltext.Tokens(`INSERT INTO s.o AS x (id, a) VALUES (DEFAULT, 1) ON CONFLICT (a) DO UPDATE SET b = 1, (c, d) = (2, 3) WHERE (e = 1)`), false)
	if got := fmt.Sprint(u.Supplied, u.Tables["x"]); got != "[{o a 0}] [o]" {
		t.Errorf("supplied and alias: %s", got)
	}
	for name, want := range map[string]bool{"a": false, "b": true, "c": true, "d": true, "e": false} {
		if slices.Contains(u.Assigned, name) != want {
			t.Errorf("assigned %v", u.Assigned)
		}
	}
}
