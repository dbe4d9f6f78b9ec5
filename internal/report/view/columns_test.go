package view

import "testing"

func TestShorten(t *testing.T) {
	r := relevance{"id": compared, "stock": stale}
	for sql, want := range map[string]string{
		`SELECT a, b, c, d, e FROM t`: `SELECT a, b, c, d, e FROM t`,
		`SELECT "p"."a", "p"."id", "p"."b", "p"."stock" AS "p_stock", "p"."c", "p"."d" FROM p FOR UPDATE`:            `SELECT "p"."id", "p"."stock" AS "p_stock", … 4 more FROM p FOR UPDATE`,
		`SELECT a, b, count(x, y), d, e, f, pg_advisory_lock(1) FROM t GROUP BY a, b, d, e, f, g`:                    `SELECT count(x, y), pg_advisory_lock(1), … 5 more FROM t GROUP BY a, b, d, e, f, g`,
		`INSERT INTO t (id, a, b, c, stock, e) VALUES (DEFAULT, 'x,y', f(1, 2), 3, 4, 5) RETURNING a, b, c, d, e, f`: `INSERT INTO t (a, stock, … 4 more) VALUES ('x,y', 4, … 4 more) RETURNING a, b, … 4 more`,
		`INSERT INTO t (a, b, c, d, e, f) VALUES (1, 2, 3, 4, 5, 6), (7, 8, 9, 1, 2, 3)`:                             `INSERT INTO t (a, b, c, d, e, f) VALUES (1, 2, 3, 4, 5, 6), (7, 8, 9, 1, 2, 3)`,
		`UPDATE t SET a = 1, b = 2, c = c + 1, stock = 0, e = 5, f = 6 WHERE id = 1`:                                 `UPDATE t SET c = c + 1, stock = 0, … 4 more WHERE id = 1`,
		`UPDATE t SET a = 1, b = 2, c = 3, d = 4, e = 5, f = 6`:                                                      `UPDATE t SET a = 1, b = 2, c = 3, d = 4, e = 5, f = 6`,
		`SELECT , ) VALUES ( SET`: `SELECT , ) VALUES ( SET`,
	} {
		if got := r.shorten(sql); got != want {
			t.Errorf("shorten(%s)\n got %s\nwant %s", sql, got, want)
		}
	}
}
