package db_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"racedemo/db"
	"racedemo/db/dbtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dsn string) *db.Server {
	s := must(db.Open(t.Context(), db.Options{DSN: dsn}))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func connect(t *testing.T, config *pgconn.Config) *pgconn.PgConn {
	conn := must(pgconn.ConnectConfig(t.Context(), config))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func superuser(t *testing.T) *pgconn.PgConn { return connect(t, must(dbtest.Server(t).Config())) }

// value runs sql and returns the first value of its last statement, or "".
func value(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func exists(t *testing.T, name string) bool {
	return value(t, superuser(t), "SELECT 1 FROM pg_database WHERE datname = '"+name+"'") != ""
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestReuseIsExact(t *testing.T) {
	ordinary, super := open(t, dbtest.RoleDSN(t, "CREATEDB")), open(t, dbtest.DSN(t))
	for _, c := range []struct {
		server *db.Server
		sql    string
		reused bool
	}{
		{ordinary, `CREATE TYPE mood AS ENUM ('a'); CREATE DOMAIN d AS int; CREATE SCHEMA s; CREATE TABLE s.t (m mood);
			CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n serial) PARTITION BY HASH (id);
			CREATE VIEW v AS TABLE t; CREATE FUNCTION f(mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
			CREATE TEMP TABLE scrap (n int); SELECT pg_advisory_lock(1)`, true},
		{ordinary, "SELECT lo_create(0)", false},
		{ordinary, "ALTER DATABASE NAME SET work_mem = '1MB'", false},
		{ordinary, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC", false},
		{super, "CREATE EXTENSION citext; CREATE TABLE t (c citext)", true},
		{super, "CREATE PUBLICATION p", false},
		{super, "CREATE CAST (point AS int) WITH INOUT", false},
		{super, "DROP SCHEMA public", false},
	} {
		d := must(c.server.Scratch(t.Context()))
		value(t, connect(t, d.Config(db.Settings{})), strings.ReplaceAll(c.sql, "NAME", d.Name()))
		d.Release()
		next := must(c.server.Scratch(t.Context()))
		if reused := next.Name() == d.Name(); reused != c.reused || exists(t, d.Name()) != c.reused {
			t.Errorf("after %s: reused is %v", c.sql, reused)
		}
		if value(t, connect(t, next.Config(db.Settings{})), "CREATE TABLE t (); SELECT pg_try_advisory_lock(1)") != "t" {
			t.Errorf("after %s: a lock is still held", c.sql)
		}
		next.Release()
	}
}

func TestARecycledConnectionStartsCleanInTheNextTrial(t *testing.T) {
	s, settings := open(t, dbtest.DSN(t)), db.Settings{Isolation: "SERIALIZABLE"}
	d := must(s.Scratch(t.Context()))
	old := must(d.Connect(t.Context(), settings))
	value(t, old, "CREATE TABLE t (); CREATE TEMP TABLE scrap (); SET lock_timeout = 5; SELECT pg_advisory_lock(1)")
	d.Recycle(old, settings)
	d.Release()
	d = must(s.Scratch(t.Context()))
	other, conn := must(d.Connect(t.Context(), db.Settings{})), must(d.Connect(t.Context(), settings))
	defer other.Close(t.Context())
	defer conn.Close(t.Context())
	got := value(t, conn, `SELECT concat(to_regclass('t'), to_regclass('scrap'), current_setting('lock_timeout'),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))`)
	if conn != old || got != "00" {
		t.Errorf("recycled %v, with the state %q", conn == old, got)
	}
}

func TestRoleSettingsDoNotLeak(t *testing.T) {
	dsn := dbtest.RoleDSN(t, "CREATEDB")
	own := connect(t, must(pgconn.ParseConfig(dsn)))
	for _, setting := range []string{"lock_timeout = 1", "DateStyle = German", "default_transaction_isolation = serializable", "search_path = x", "default_transaction_read_only = on"} {
		value(t, own, "ALTER ROLE CURRENT_USER SET "+setting)
	}
	s := open(t, dsn)
	conn := connect(t, must(s.Scratch(t.Context())).Config(db.Settings{DeadlockTimeout: time.Millisecond}))
	got := value(t, conn, `RESET ALL; CREATE TABLE t ();
		SELECT concat_ws(' ', current_setting('lock_timeout'), date '2020-01-02', current_setting('transaction_isolation'))`)
	if got != "0 2020-01-02 read committed" || s.Superuser() || s.DeadlockTimeout(time.Millisecond) != time.Second {
		t.Errorf("got %q, superuser %v, deadlock timeout %v", got, s.Superuser(), s.DeadlockTimeout(time.Millisecond))
	}
}

func TestCloseDropsBusyDatabases(t *testing.T) {
	s := open(t, dbtest.RoleDSN(t, "CREATEDB"))
	d := must(s.Scratch(t.Context()))
	busy := connect(t, d.Config(db.Settings{})).Exec(t.Context(), "SELECT pg_sleep(60)")
	if err := s.Close(); err != nil || exists(t, d.Name()) {
		t.Errorf("the database remains: %v", err)
	}
	wantError(t, s.Explain(busy.Close()), "terminated")
}

func TestSweepDropsOnlyWhatADeadRunLeft(t *testing.T) {
	dsn := dbtest.RoleDSN(t, "CREATEDB")
	live, dead := must(open(t, dsn).Scratch(t.Context())), must(open(t, dsn).Scratch(t.Context()))
	dead.CloseIdle(t.Context())
	run := dead.Name()[:len("racedemo_")+16]
	lookalike := run + "_2_00000000"
	value(t, connect(t, must(pgconn.ParseConfig(dsn))), "CREATE DATABASE "+lookalike)
	admin := superuser(t)
	for value(t, admin, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE application_name = '"+run+"'") != "0" {
	}
	open(t, dsn)
	if !exists(t, live.Name()) || exists(t, dead.Name()) || !exists(t, lookalike) {
		t.Errorf("live %v, dead %v, lookalike %v", exists(t, live.Name()), exists(t, dead.Name()), exists(t, lookalike))
	}
}

func TestManyRunsShareAServer(t *testing.T) {
	dsn := dbtest.RoleDSN(t, "CREATEDB")
	var runs errgroup.Group
	for range 10 {
		runs.Go(func() error {
			s := must(db.Open(t.Context(), db.Options{DSN: dsn}))
			conn := must(must(s.Scratch(t.Context())).Connect(t.Context(), db.Settings{}))
			return errors.Join(conn.Exec(t.Context(), "CREATE TABLE t ()").Close(), conn.Close(t.Context()), s.Close())
		})
	}
	if err := runs.Wait(); err != nil {
		t.Fatal(err)
	}
	if left := value(t, connect(t, must(pgconn.ParseConfig(dsn))), "SELECT datname FROM pg_database WHERE pg_get_userbyid(datdba) = current_user"); left != "" {
		t.Errorf("%s remains", left)
	}
}

func TestNoConnections(t *testing.T) {
	s := open(t, dbtest.RoleDSN(t, "CREATEDB CONNECTION LIMIT 2"))
	d := must(s.Scratch(t.Context()))
	// The first needs the slot of a recycled connection.
	defer must(d.Connect(t.Context(), db.Settings{Isolation: "SERIALIZABLE"})).Close(t.Context())
	if _, err := d.Connect(t.Context(), db.Settings{}); !errors.Is(err, db.ErrNoConnections) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsHideThePassword(t *testing.T) {
	nowhere := "host='" + t.TempDir() + "' "
	for dsn, want := range map[string]string{
		"postgres://me:hunter2@[bad":            "malformed",
		"password='hunter2":                     "malformed",
		" ":                                     "malformed",
		nowhere + "password=hunter2":            "is it running?",
		nowhere + "dbname= password=hunter2":    "is it running?",
		dbtest.DSN(t) + "&dbname=hunter2":       "does not exist",
		dbtest.DSN(t) + "&user=hunter2":         "does not exist",
		dbtest.DSN(t) + "&hunter2=x":            "unrecognized configuration parameter",
		dbtest.RoleDSN(t, ""):                   "cannot create databases",
		dbtest.RoleDSN(t, "CONNECTION LIMIT 0"): "too few free connections",
	} {
		_, err := db.Open(t.Context(), db.Options{DSN: dsn})
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestErrorsOfSQLAreNotFaults(t *testing.T) {
	for code, want := range map[string]bool{"40P01": false, "57014": false, "08P01": false, "XX000": false, "53100": true, "57P01": true, "XX001": true} {
		err := &pgconn.PgError{Code: code, SeverityUnlocalized: "ERROR"}
		if explained := dbtest.Server(t).Explain(err).Error() != err.Error(); db.IsFault(err) != want || explained != want {
			t.Errorf("%s: fault %v, explained %v", code, db.IsFault(err), explained)
		}
	}
}

func TestAMessageLargerThanTheSocketArrivesWhole(t *testing.T) {
	conn := must(dbtest.Scratch(t).Connect(t.Context(), db.Settings{}))
	defer conn.Close(t.Context())
	text := strings.Repeat("0123456789", 400_000)
	if got := value(t, conn, "SELECT '"+text+"'"); got != text {
		t.Errorf("%d bytes came back, of %d", len(got), len(text))
	}
}
