package locks

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/report/render"
	"racedemo/internal/result"
	"racedemo/internal/testbed/testbedtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const shop = `-- @param stock 1
-- @setup
CREATE TABLE products (id int PRIMARY KEY, stock int);
CREATE TABLE "odd %s 'one'" ("a b" text, n int, PRIMARY KEY ("a b", n));
CREATE TABLE keyless (n int);
INSERT INTO products SELECT generate_series(1, 9), :stock;
INSERT INTO "odd %s 'one'" VALUES (E'x\x1b', 2);
INSERT INTO keyless VALUES (1);
-- @never stock is negative
SELECT stock FROM products WHERE stock < 0;
-- @never nothing is sold
SELECT FROM products HAVING min(stock) = :stock;
-- @session buyer
SELECT stock FROM products WHERE stock <= :stock AND id = :worker \gset
\if :stock > 0
  UPDATE products SET stock = :stock - 1;
\endif
`

// class is a watcher with three terminals, and the log so far.
type class struct {
	*testing.T
	watcher *Watcher
	conns   []*pgconn.PgConn
	last    picture
	log     []string
}

func meet(t *testing.T) *class {
	t.Helper()
	w, err := Open(t.Context(), testbedtest.Trial(t, shop, 2))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	c := &class{T: t, watcher: w}
	for number := 1; number <= 3; number++ {
		c.conns = append(c.conns, c.connect())
		c.sees(name(number) + " connects")
	}
	return c
}

func (c *class) connect() *pgconn.PgConn {
	conn, err := c.watcher.testbed.Database.Connect(c.Context(), db.Settings{DeadlockTimeout: time.Hour})
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { conn.Conn().Close() })
	return conn
}

func (c *class) types(number int, sql string) {
	c.Helper()
	if err := c.conns[number-1].Exec(c.Context(), sql).Close(); err != nil {
		c.Fatal(err)
	}
}

// starts sends a statement that will wait, and returns what waits for its answer.
func (c *class) starts(number int, sql string) func() error {
	return c.conns[number-1].Exec(context.Background(), sql).Close
}

// sees looks until the log has had each line since the last call.
func (c *class) sees(lines ...string) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), 10*time.Second)
	defer cancel()
	for c.log = nil; slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(c.log, line) }); {
		now, err := c.watcher.look(ctx)
		if err != nil {
			c.Fatalf("%v\nwant %q\ngot  %q", err, lines, c.log)
		}
		c.log, c.last = append(c.log, changes(c.last, now)...), now
	}
}

func TestRowLockAndItsQueue(t *testing.T) {
	c := meet(t)
	c.types(1, "BEGIN; UPDATE products SET stock = -1 WHERE id = 2")
	c.sees("terminal 1 holds a lock on row id = 2 of products")
	answer := c.starts(2, "SELECT FROM products WHERE id = 2 FOR UPDATE")
	c.sees("terminal 2 waits for terminal 1: it wants row id = 2 of products")
	c.starts(3, "DELETE FROM products WHERE id = 2 AND stock > 0")
	c.sees("terminal 3 waits for terminal 2: it wants row id = 2 of products")

	model, _ := live{picture: c.last}.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	for _, want := range []string{"terminal 1 · in a transaction", "last: SELECT FROM products", "‖ waits for terminal 1", "✓ not happening: stock is negative", "? too early to tell: nothing is sold"} {
		if shown := model.View().Content; !strings.Contains(shown, want) {
			t.Errorf("no %q in\n%s", want, shown)
		}
	}

	c.types(1, "COMMIT")
	if err := answer(); err != nil {
		t.Fatal(err)
	}
	c.sees("terminal 1 releases a lock on row id = 2 of products", "terminal 2 stops waiting", "✗ broken if all stop now: stock is negative (stock = -1)")
}

func TestSharedManyAndOddRows(t *testing.T) {
	c := meet(t)
	c.types(1, "BEGIN; SELECT FROM products WHERE id = 1 FOR SHARE")
	c.types(2, "BEGIN; SELECT FROM products FOR SHARE")
	c.types(3, `BEGIN; DELETE FROM keyless; SAVEPOINT s; DELETE FROM "odd %s 'one'"`)
	c.sees("terminal 1 holds a lock on row id = 1 of products", "terminal 2 holds locks on 9 rows of products",
		"terminal 3 holds a lock on row (0,1) of keyless", `terminal 3 holds a lock on row a b = x\x1b, n = 2 of odd %s 'one'`)
}

func TestUncommittedKey(t *testing.T) {
	c := meet(t)
	c.types(1, "BEGIN; INSERT INTO products VALUES (10)")
	answer := c.starts(2, "BEGIN; INSERT INTO products VALUES (10)")
	c.sees("terminal 2 waits for terminal 1 to commit or roll back: they need the same row or unique key in products")
	c.types(1, "COMMIT")
	if answer() == nil {
		t.Fatal("no duplicate key")
	}
	c.sees("terminal 2 has an error: " + failed)
}

func TestAdvisoryLocksAndADeadlock(t *testing.T) {
	c := meet(t)
	c.types(1, "SELECT pg_advisory_lock(-5000000000)")
	c.types(2, "BEGIN; SELECT pg_advisory_xact_lock_shared(-1, 2)")
	c.types(3, "BEGIN; SELECT pg_advisory_lock(7), pg_advisory_xact_lock(8)")
	c.sees("terminal 1 holds advisory lock -5000000000"+sessionScope, "terminal 2 holds shared advisory lock (-1, 2)"+transactionScope,
		"terminal 3 holds advisory lock 7", "terminal 3 holds advisory lock 8")
	c.types(3, "COMMIT")
	c.sees("terminal 3 holds advisory lock 7"+sessionScope, "terminal 3 releases advisory lock 8")
	c.starts(1, "SELECT pg_advisory_lock(-1, 2)")
	c.starts(2, "SELECT pg_advisory_lock(-5000000000)")
	c.sees("terminal 1 waits for terminal 2: it wants advisory lock (-1, 2)", deadlock)
}

func TestTableLocks(t *testing.T) {
	c := meet(t)
	c.types(1, "BEGIN; SELECT FROM products")
	c.sees("terminal 1 sends: BEGIN; SELECT FROM products")
	if holds := c.last.terminals[0].holds; len(holds) > 0 {
		t.Errorf("a reader who stops nobody holds %v", holds)
	}
	c.starts(2, "BEGIN; LOCK products")
	c.sees("terminal 1 holds table products in ACCESS SHARE mode", "terminal 2 waits for terminal 1: it wants table products in ACCESS EXCLUSIVE mode",
		"? the rules cannot be checked now: a table is locked against readers")
	c.types(1, "COMMIT")
	c.sees("terminal 2 holds table products in ACCESS EXCLUSIVE mode, which keeps even readers out")
}

func TestNumbersOutliveOtherTerminalsAndTables(t *testing.T) {
	c := meet(t)
	c.conns[0].Close(t.Context())
	c.types(3, "DROP TABLE products")
	c.sees("terminal 1 disconnects", "terminal 3 sends: DROP TABLE products",
		`? the rules cannot be checked now: relation "products" does not exist (SQLSTATE 42P01)`)
	c.connect()
	c.sees("terminal 1 connects")
}

func TestInstructionsAndIsolation(t *testing.T) {
	trial := testbedtest.Trial(t, shop, 2)
	trial.Isolation = result.Serializable
	w, err := Open(t.Context(), trial)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	want := `Type in terminal 2 (buyer), a line at a time:
  SELECT stock FROM products WHERE stock <= 1 AND id = 2;
  -- if :stock > 0
    UPDATE products SET stock = :stock - 1;
  -- endif
`
	if got := w.Instructions("shop", render.Style{}); !strings.Contains(got, want) {
		t.Errorf("got\n%swant within it\n%s", got, want)
	}
	config := w.testbed.Database.Config(db.Settings{})
	clear(config.RuntimeParams) // as psql connects
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	level := conn.ExecParams(t.Context(), "SHOW transaction_isolation", nil, nil, nil, nil).Read()
	if level.Err != nil || string(level.Rows[0][0]) != "serializable" {
		t.Errorf("level %s, %v", level.Rows, level.Err)
	}
}
