package snapshot_test

import (
	"errors"
	"fmt"
	"testing"

	"racedemo/db/snapshot"
)

const shop = `CREATE TABLE products (id int PRIMARY KEY, stock int);
	CREATE TABLE orders (id serial PRIMARY KEY, product int);
	INSERT INTO products VALUES (1, 10), (2, 20);`

const (
	linked = `ALTER TABLE orders ADD FOREIGN KEY (product) REFERENCES products;`
	buy    = `UPDATE products SET stock = stock - 1 WHERE id = 1; INSERT INTO orders (product) VALUES (1);`
)

func (f fixture) expect(sql, want string) {
	f.Helper()
	if got := f.exec(sql); got != want {
		f.Fatalf("%s\ngot:\n%swant:\n%s", sql, got, want)
	}
}

func TestRowOrderSurvivesManyRestores(t *testing.T) {
	f := load(t, "superuser", shop+linked)
	s, written := f.take(), f.oids("")
	files := map[string]bool{}
	const rounds = 300
	for range rounds {
		f.expect(buy+"TABLE products; TABLE orders", "[2 20]\n[1 9]\n[1 1]\n")
		f.must(s.Restore(t.Context(), written))
		files[f.exec("SELECT pg_relation_filenode('products')")] = true
	}
	if len(files) < 2 || len(files) > rounds/20 {
		t.Errorf("the table had %d files in %d rounds, want a refill now and then", len(files), rounds)
	}
}

func TestRestoreLeavesOtherTablesAlone(t *testing.T) {
	f := load(t, "superuser", shop+linked+"INSERT INTO orders (product) VALUES (1)")
	s := f.take()
	const orders = "SELECT pg_relation_filenode('orders'), xmin, * FROM orders"
	want := f.exec(orders)
	f.exec("INSERT INTO products SELECT generate_series(3, 1000)")
	f.must(s.Restore(t.Context(), append(f.oids("^products$"), 1, 1259)))
	f.expect("TABLE products", "[1 10]\n[2 20]\n")
	f.expect(orders, want)
}

func TestAppendingToALargeTableNeedsNoRefill(t *testing.T) {
	f := load(t, "superuser", shop+"INSERT INTO orders (product) SELECT generate_series(1, 700)")
	s := f.take()
	const state = "SELECT pg_relation_filenode('orders'), count(*) FROM orders"
	want := f.exec(state)
	f.exec(buy)
	f.must(s.RestoreAll(t.Context()))
	f.expect(state, want)
}

func TestRefillStandsInForARefusedRewind(t *testing.T) {
	f := load(t, "superuser", shop+`SET app.open = 'yes'; ALTER TABLE products ADD CHECK (current_setting('app.open') = 'yes')`)
	s := f.take() // whose connection lacks the setting
	for range 2 {
		f.expect(buy+"TABLE products; TABLE orders", "[2 20]\n[1 9]\n[1 1]\n")
		f.must(s.Restore(t.Context(), f.oids("")))
	}
}

func TestFirstScheduleStartsLikeTheOthers(t *testing.T) {
	forEachRole(t, func(t *testing.T, role string) {
		f := load(t, role, shop+"INSERT INTO products SELECT generate_series(5000, 3, -1); DELETE FROM products WHERE id % 17 = 16")
		s := f.take()
		const probe = buy + "SELECT ctid, * FROM products; EXPLAIN TABLE products; SELECT * FROM products WHERE id = 700; SELECT pg_indexes_size('products')"
		want := f.exec(probe)
		f.must(s.RestoreAll(t.Context()))
		f.expect(probe, want)
		f.expect("INSERT INTO products VALUES (700) ON CONFLICT DO NOTHING RETURNING id", "")
	})
}

func TestOwnerRestoresExactlyOrAsksForARebuild(t *testing.T) {
	for name, setup := range map[string]string{
		"broken foreign key": "ALTER TABLE products ADD FOREIGN KEY (stock) REFERENCES orders NOT VALID",
		"broken check":       "ALTER TABLE products ADD CHECK (stock < 15) NOT VALID",
		"stale statistics":   "ANALYZE products; INSERT INTO products VALUES (3, 30)",
	} {
		t.Run(name, func(t *testing.T) {
			forEachRole(t, func(t *testing.T, role string) {
				f := load(t, role, shop+setup)
				const state = "TABLE products; EXPLAIN TABLE products"
				s, want := f.take(), f.exec(state)
				f.exec("DELETE FROM products WHERE id = 1")
				err := s.Restore(t.Context(), f.oids("products"))
				if role == "superuser" || err == nil {
					f.must(err)
					f.expect(state, want)
				} else if !errors.Is(err, snapshot.ErrSchemaChanged) || f.own.TxStatus() != 'I' {
					t.Fatalf("got %v in status %c, want ErrSchemaChanged and an idle connection", err, f.own.TxStatus())
				}
			})
		})
	}
}

func TestEventTriggersDoNotFire(t *testing.T) {
	f := load(t, "superuser", shop+`INSERT INTO products SELECT generate_series(3, 5000);
		CREATE SEQUENCE fired;
		CREATE FUNCTION fire() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('public.fired'); END $$;
		CREATE EVENT TRIGGER fire ON ddl_command_start EXECUTE FUNCTION fire();
		ALTER EVENT TRIGGER fire ENABLE ALWAYS`)
	s := f.take()
	f.exec(buy)
	f.must(s.Restore(t.Context(), f.oids("products")))
	f.expect("SELECT is_called FROM fired; CREATE TABLE t (); SELECT is_called FROM fired", "[f]\n[t]\n")
}

const furnished = shop + `CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
	CREATE TYPE mood AS ENUM ('sad');
	CREATE VIEW shelf AS TABLE products;
	CREATE MATERIALIZED VIEW summary AS TABLE products;
	CREATE UNIQUE INDEX ON summary (id);
	CREATE TRIGGER old AFTER TRUNCATE ON orders EXECUTE FUNCTION pause();
	SELECT lo_from_bytea(9000, 'a');`

func TestRestoreAllNoticesOtherChanges(t *testing.T) {
	forEachRole(t, func(t *testing.T, role string) {
		f := load(t, role, "SELECT")
		for _, change := range []string{
			"ALTER TABLE orders RENAME id TO number", "ALTER TABLE orders DROP product", "ALTER TABLE orders DROP product, ADD product int",
			"DROP TABLE orders; CREATE TABLE orders (id serial PRIMARY KEY, product int)", "ALTER TABLE orders ALTER id TYPE bigint",
			"ALTER TABLE orders ALTER product SET DEFAULT 1", "ALTER TABLE orders ALTER product SET NOT NULL",
			"ALTER SEQUENCE orders_id_seq INCREMENT 2",
			"ALTER TYPE mood ADD VALUE 'glad'", "ALTER FUNCTION pause STABLE", "GRANT SELECT ON orders TO PUBLIC",
			"CREATE OR REPLACE VIEW shelf AS SELECT * FROM products WHERE id = 1",
			"ALTER TABLE orders DISABLE TRIGGER old", "DROP TRIGGER old ON orders",
			"COMMENT ON TABLE orders IS 'x'", "ANALYZE products",
			buy + "REFRESH MATERIALIZED VIEW CONCURRENTLY summary", "REFRESH MATERIALIZED VIEW summary",
			"SELECT lo_put(9000, 0, 'b')", "SELECT lo_unlink(9000)", "DROP MATERIALIZED VIEW summary",
		} {
			f.exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SELECT lo_unlink(oid) FROM pg_largeobject_metadata;" + furnished)
			s := f.take()
			f.exec(change)
			if err := s.RestoreAll(t.Context()); !errors.Is(err, snapshot.ErrSchemaChanged) {
				t.Errorf("%s: got %v, want ErrSchemaChanged", change, err)
			}
		}
	})
}

func TestRestoreAllDropsWhatWasAdded(t *testing.T) {
	const state = `SELECT * FROM products; EXPLAIN TABLE products; EXPLAIN TABLE orders;
		SELECT string_agg(pg_describe_object(classid, objid, objsubid), ' ' ORDER BY objid) FROM pg_depend
		WHERE objid >= 16384 AND pg_describe_object(classid, objid, objsubid) !~ 'toast'`
	forEachRole(t, func(t *testing.T, role string) {
		f := load(t, role, furnished)
		s, want := f.take(), f.exec(state)
		for _, change := range []string{
			"CREATE TABLE extra (id serial PRIMARY KEY, product int REFERENCES products, n int GENERATED ALWAYS AS IDENTITY, m mood)",
			"CREATE SCHEMA more; CREATE TYPE more.e AS ENUM (); CREATE FUNCTION f(more.e) RETURNS int LANGUAGE sql AS 'SELECT 1'",
			"CREATE TABLE split (n int PRIMARY KEY) PARTITION BY LIST (n); CREATE TABLE split1 PARTITION OF split DEFAULT; CREATE VIEW v AS TABLE split",
			"CREATE INDEX ON products (stock)", linked, "ALTER TABLE orders ADD UNIQUE (product), ADD CHECK (id > 0)",
			"ALTER TABLE products ADD note text NOT NULL DEFAULT '', ADD code serial UNIQUE; UPDATE products SET note = 'x'",
			"CREATE TRIGGER t AFTER INSERT ON orders EXECUTE FUNCTION pause()", "CREATE POLICY p ON orders USING (true)",
			"CREATE EXTENSION citext; CREATE TABLE names (name citext); COMMENT ON TABLE names IS 'x'",
		} {
			f.exec(change)
			if err := s.RestoreAll(t.Context()); err != nil {
				t.Fatalf("%s: %v", change, err)
			}
			f.expect(state, want)
		}
	})
}

// SERIALIZABLE's locks show which page of an index each key is on.
func TestAnExactSnapshotKeepsEachEntryOnItsPageOrAsksForARebuild(t *testing.T) {
	const fill = "INSERT INTO t SELECT generate_series(3000, 2, -2);"
	pages := "BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off;"
	for id := 1; id < 3000; id += 60 {
		pages += fmt.Sprintf("SELECT FROM t WHERE id = %d; SELECT count(*), max(page) FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'SIReadLock';", id)
		pages += "ROLLBACK AND CHAIN; SET LOCAL enable_seqscan = off;"
	}
	pages += "ROLLBACK"
	for _, c := range []struct {
		name, setup string
		rebuilds    bool
	}{
		{"index built last, as in a dump", fill + "COMMIT; CREATE INDEX ON t (id)", false},
		{"index built first", "CREATE INDEX ON t (id); COMMIT;" + fill, true},
		{"index built in between", fill + "COMMIT; CREATE INDEX ON t (id); COMMIT; INSERT INTO t SELECT generate_series(3, 99, 2)", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			forEachRole(t, func(t *testing.T, role string) {
				f := load(t, role, shop+"CREATE TABLE t (id int);"+c.setup)
				want := f.exec(pages)
				s, err := snapshot.TakeExact(t.Context(), f.own)
				f.must(err)
				f.must(s.Settle(t.Context()))
				f.exec(buy)
				f.must(s.RestoreAll(t.Context()))
				f.expect(pages, want)
				f.exec("INSERT INTO t VALUES (5)")
				if err = s.RestoreAll(t.Context()); errors.Is(err, snapshot.ErrSchemaChanged) != c.rebuilds {
					t.Fatalf("got %v", err)
				} else if !c.rebuilds {
					f.must(err)
					f.expect(pages, want)
				}
			})
		})
	}
}

func TestATableOfMostlyDeadRowsIsNeverRefilled(t *testing.T) {
	f := load(t, "superuser", shop+"INSERT INTO products SELECT generate_series(3, 5000); DELETE FROM products WHERE id % 7 > 1")
	want := f.exec("EXPLAIN TABLE products")
	s := f.take()
	f.expect("EXPLAIN TABLE products", want)
	f.exec(buy)
	if err := s.RestoreAll(t.Context()); !errors.Is(err, snapshot.ErrSchemaChanged) {
		t.Errorf("got %v", err)
	}
}

func TestRestoreAllOverlooksWhatIsNotTheUsers(t *testing.T) {
	forEachRole(t, func(t *testing.T, role string) {
		f := load(t, role, furnished)
		s := f.take()
		for _, change := range []string{
			"CREATE TEMP TABLE mine (id serial PRIMARY KEY, note text DEFAULT '' CHECK (id > 0)); INSERT INTO mine VALUES (1); ANALYZE mine",
			"DISCARD TEMP",
			`CREATE SCHEMA IF NOT EXISTS racedemo_pause; CREATE TABLE racedemo_pause.notes (id serial PRIMARY KEY);
				CREATE FUNCTION racedemo_pause.pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`,
			"TRUNCATE products, orders RESTART IDENTITY",
			"BEGIN; DROP TABLE orders; ROLLBACK",
		} {
			f.exec(change)
			f.exec(buy)
			if err := s.RestoreAll(t.Context()); err != nil {
				t.Fatalf("%s: %v", change, err)
			}
			f.expect("TABLE products; TABLE orders", "[1 10]\n[2 20]\n")
		}
	})
}

// manyTables is a chain of 300 tables with 100,000 rows, which ends at products.
const manyTables = `DO $$ BEGIN FOR i IN 1..300 LOOP
	EXECUTE format('CREATE TABLE t%s (id serial PRIMARY KEY, parent int, note text);
		INSERT INTO t%1$s (parent, note) SELECT 1, md5(g::text) FROM generate_series(1, 334) g;
		ALTER TABLE t%1$s ADD FOREIGN KEY (parent) REFERENCES %s', i, CASE i WHEN 1 THEN 'products' ELSE 't' || i - 1 END);
END LOOP; END $$;`

func BenchmarkSnapshot(b *testing.B) {
	const large = "INSERT INTO %s SELECT g, 1 FROM generate_series(3, 50000) g; SELECT setval('orders_id_seq', 50000)"
	for _, c := range []struct{ name, role, setup string }{
		{"tiny", "superuser", shop},
		{"tiny-linked", "superuser", shop + linked},
		{"tiny-owner", "owner", shop + linked},
		{"300-tables", "superuser", shop + linked + manyTables},
		{"50000-rows-appended", "superuser", shop + fmt.Sprintf(large, "orders")},
		{"50000-rows-updated", "superuser", shop + fmt.Sprintf(large, "products")},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := load(b, c.role, c.setup)
			written := f.oids("^(products|orders|orders_id_seq)$")
			restores := func(restore func() error) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						b.StopTimer()
						f.exec(buy)
						b.StartTimer()
						f.must(restore())
					}
				}
			}
			b.Run("Take", func(b *testing.B) {
				for b.Loop() {
					f.take()
				}
			})
			s := f.take()
			b.Run("Restore", restores(func() error { return s.Restore(b.Context(), written) }))
			b.Run("RestoreAll", restores(func() error { return s.RestoreAll(b.Context()) }))
		})
	}
}
