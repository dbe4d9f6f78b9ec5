package clause

import (
	"fmt"
	"strings"
	"testing"
)

func TestBlocks(t *testing.T) {
	for sql, want := range map[string]string{
		`select * from "shop"."Items" i left join b on b.x = i.x where "i"."id" = $1 and (a = 'x' and b > 2) limit 1`:  "select Items b id=$1 a='x'",
		"SELECT extract(day FROM t), a IS DISTINCT FROM b FROM t WHERE a = 1 OR b = 2 FOR UPDATE":                      "select t",
		"UPDATE ONLY t SET a = CASE WHEN x AND y THEN 1 END FROM u WHERE :k::int = k AND t.a = u.a":                    "update t u k=:k::int",
		"INSERT INTO t (a, b) SELECT 1, :x FROM u WHERE NOT EXISTS (SELECT FROM t WHERE a = 1) ON CONFLICT DO NOTHING": "insert t a=1 b=:x; select u; select t a=1",
		"WITH gone AS (DELETE FROM t WHERE id = 1 RETURNING *) SELECT 1 FROM gone UNION SELECT 2":                      "select gone; select; delete t id=1",
		"INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2 WHERE c = 3":                                 "insert t a=1",
		"COMMIT": "", "SELECT": "select", "SELECT )(": "select", "": "",
	} {
		var got []string
		for _, b := range Blocks(sql) {
			text := string(b.Verb)
			for _, table := range b.Tables {
				text += " " + table.Name
			}
			for _, key := range b.Keys() {
				text += fmt.Sprintf(" %s=%s", key.Column, key.Value)
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestWith(t *testing.T) {
	for _, c := range []struct {
		sql        string
		name       Name
		text, want string
	}{
		{"SELECT a FROM t LIMIT 1 /* c */;", Locking, "FOR UPDATE", "SELECT a FROM t LIMIT 1 FOR UPDATE /* c */;"},
		{"SELECT a FROM t FOR SHARE LIMIT 1", Locking, "FOR UPDATE", "SELECT a FROM t FOR UPDATE LIMIT 1"},
		{"SELECT a FROM t FOR UPDATE", OrderBy, "ORDER BY id", "SELECT a FROM t ORDER BY id FOR UPDATE"},
		{"INSERT INTO t VALUES (1) RETURNING a", OnConflict, "ON CONFLICT DO NOTHING", "INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING RETURNING a"},
	} {
		if got := Main(c.sql).With(c.sql, c.name, c.text); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAggregates(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT coalesce(max(n), 0) FROM t": true, "SELECT DISTINCT a FROM t": true,
		"SELECT (SELECT count(*) FROM u) FROM t": false, "SELECT count FROM t": false,
	} {
		if Main(sql).Aggregates() != want {
			t.Errorf("%s: want %t", sql, want)
		}
	}
}

func TestShape(t *testing.T) {
	if a, b := Shape("select a from t where b in ($1, $2) and c = $3 /* x */"), Shape("SELECT a FROM t WHERE b IN ('x', -2, 3) AND c = true"); a != b {
		t.Errorf("%s differs from %s", a, b)
	}
}
