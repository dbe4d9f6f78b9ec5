package confine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/confine"
	"racedemo/internal/testbed/testbedtest"
	"racedemo/internal/testbed/worker"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, dsn string) *pgconn.PgConn {
	conn := must(pgconn.Connect(t.Context(), dsn))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

// value runs sql, and returns its last statement's first value.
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

// standIn makes the package's server play a user's. It fails the test if anything on it has changed at the end.
func standIn(t *testing.T) *pgconn.PgConn {
	conn := connect(t, dbtest.DSN(t))
	value(t, conn, `DROP TABLE IF EXISTS customers; CREATE TABLE customers AS SELECT 1 AS id;
		DROP ROLE IF EXISTS app, boss; CREATE ROLE app; CREATE ROLE boss`)
	const state = `SELECT concat_ws(E'\n',
		(SELECT array_agg((datname, datdba, datacl, datistemplate, datconnlimit) ORDER BY oid) FROM pg_database),
		(SELECT array_agg(r::text ORDER BY oid) FROM pg_authid r), (SELECT array_agg(m::text) FROM pg_auth_members m),
		(SELECT array_agg(s::text) FROM pg_db_role_setting s), (SELECT array_agg(d::text) FROM pg_shdescription d),
		(SELECT array_agg(gid) FROM pg_prepared_xacts), pg_read_file('postgresql.auto.conf'), (SELECT count(*) FROM customers))`
	before := value(t, conn, state)
	t.Cleanup(func() {
		results, err := conn.Exec(context.Background(), state).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if after := string(results[0].Rows[0][0]); after != before {
			t.Errorf("the server changed from\n%s\nto\n%s", before, after)
		}
	})
	return conn
}

func open(t *testing.T, dsn string) *db.Server {
	server := must(db.Open(t.Context(), db.Options{DSN: dsn}))
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// scratch returns a function that runs confined SQL in a new scratch database.
func scratch(t *testing.T, server *db.Server) func(sql string) (string, error) {
	database := must(server.Scratch(t.Context()))
	conn, scope := must(database.Connect(t.Context(), db.Settings{})), confine.New(database)
	t.Cleanup(func() {
		conn.Close(context.Background())
		database.Release()
	})
	return func(sql string) (last string, err error) {
		sql, _ = scope.Confine(strings.ReplaceAll(sql, "SCRATCH", database.Name()))
		results, err := conn.Exec(t.Context(), sql).ReadAll()
		if err == nil && len(results[len(results)-1].Rows) > 0 {
			last = string(results[len(results)-1].Rows[0][0])
		}
		return last, err
	}
}

func TestWhatReachesOutsideIsRefused(t *testing.T) {
	owner := standIn(t)
	run := scratch(t, open(t, dbtest.DSN(t)))
	config := must(dbtest.Server(t).Config())
	file := filepath.Join(config.Host, "written")
	link := fmt.Sprintf("$l$host='%s' port=%d user=postgres dbname=postgres$l$", config.Host, config.Port)
	must(run(fmt.Sprintf(`CREATE EXTENSION dblink; CREATE EXTENSION IF NOT EXISTS "postgres_fdw";
		CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname 'postgres');
		CREATE USER MAPPING FOR CURRENT_USER SERVER s; CREATE FOREIGN TABLE customers (id int) SERVER s;
		CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END'`, config.Host, config.Port)))
	if _, err := run("DELETE FROM customers"); err == nil {
		t.Error("a foreign table was used")
	}

	for _, sql := range []string{
		"DROP DATABASE IF EXISTS racedemo_8", "CREATE DATABASE other", `alter /* it */ database "postgres" CONNECTION LIMIT 50`,
		"ALTER DATABASE postgres SET work_mem = '9MB'", "ALTER SYSTEM SET work_mem = '9MB'",
		"ALTER ROLE app PASSWORD 'x'", "ALTER USER app IN DATABASE postgres SET work_mem = '9MB'", "ALTER GROUP boss ADD USER app",
		"GRANT boss TO app", "REVOKE ALL ON DATABASE postgres FROM PUBLIC", "GRANT CREATE ON TABLESPACE pg_default TO app",
		"COMMENT ON DATABASE postgres IS 'x'", "COMMENT ON ROLE app IS 'x'", "REASSIGN OWNED BY app TO boss", "DROP OWNED BY app",
		"UPDATE pg_catalog.pg_database SET datistemplate = false WHERE datname = 'template1'",
		"WITH gone AS (DELETE FROM pg_authid WHERE rolname = 'app') INSERT INTO pg_shdescription VALUES (1, 1, 'x')",
		"COPY (SELECT 1) TO '" + file + "'", "COPY (SELECT 1) TO PROGRAM 'cat > " + file + "'",
		"CREATE TABLE made AS SELECT pg_catalog.lo_export(lo_create(0), '" + file + "')",
		"CREATE TABLE made AS SELECT dblink_exec(" + link + ", 'DELETE FROM customers')",
		"ALTER FOREIGN DATA WRAPPER postgres_fdw HANDLER postgres_fdw_handler",
		"DO LANGUAGE plpython3u 'pass'",
	} {
		for _, form := range []string{
			"%s",
			"DO $a$ BEGIN IF (CASE WHEN true THEN true END) THEN %s; END IF; END $a$",
			"CREATE FUNCTION f() RETURNS void AS $a$ BEGIN EXECUTE $b$%s$b$; END $a$ LANGUAGE plpgsql; SELECT f()",
			"SELECT run($a$%s$a$)",
		} {
			if _, err := run(fmt.Sprintf(form, sql)); err == nil || !strings.Contains(err.Error(), confine.Refusal) {
				t.Errorf("%s: got %v", fmt.Sprintf(form, sql), err)
			}
		}
	}
	for _, sql := range []string{
		"ALTER DATABASE SCRATCH IS_TEMPLATE true",
		"DO $$ BEGIN EXECUTE 'DROP ' || 'ROLE a' || 'pp'; END $$",
		"DO $$ BEGIN EXECUTE format('ALTER %s %I NOLOGIN', 'ROLE', 'app'); END $$",
	} {
		if _, err := run(sql); err == nil || !strings.Contains(err.Error(), confine.Refusal) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a file was written")
	}
	must(run(fmt.Sprint("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ", owner.PID())))
	value(t, owner, "SELECT 1")
}

func TestWhatStaysInsideWorks(t *testing.T) {
	standIn(t)
	run := scratch(t, open(t, dbtest.DSN(t)))
	for _, c := range [][2]string{
		{"ALTER DATABASE SCRATCH SET work_mem = '9MB'; ALTER ROLE CURRENT_USER SET work_mem = '9MB'; ALTER ROLE boss RESET ALL", ""},
		{"DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''UTC''', current_database()); END $$", ""},
		{"CREATE TABLE log (copy text, role text); INSERT INTO log VALUES ('drop database app', 'app') RETURNING copy", "drop database app"},
		{"DO $$ DECLARE n int; BEGIN EXECUTE 'ALTER TABLE ' || 'log ADD n int'; EXECUTE concat('SELECT $1') INTO n USING 1; END $$", ""},
		{"CREATE FUNCTION unused() RETURNS void LANGUAGE sql AS 'ALTER ROLE boss LOGIN'", ""},
		{"SELECT count(*) > 0 FROM pg_database", "t"},
		// The server has a role app of its own.
		{"DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'app') THEN CREATE ROLE app; END IF; END $$", ""},
		{`DROP ROLE IF EXISTS app; CREATE USER app PASSWORD 'x'; CREATE ROLE "Read er" ROLE app; ALTER ROLE app CONNECTION LIMIT 1`, ""},
		{"CREATE SCHEMA AUTHORIZATION app; SET search_path TO app; CREATE TABLE app.app (app name DEFAULT current_user)", ""},
		{`GRANT ALL ON app TO "Read er", app WITH GRANT OPTION; GRANT app TO CURRENT_USER; GRANT CONNECT ON DATABASE SCRATCH TO app`, ""},
		{"ALTER TABLE app ENABLE ROW LEVEL SECURITY; CREATE POLICY app ON app TO app USING (app = current_user); INSERT INTO app VALUES ('app'), ('b')", ""},
		{"DO $$ BEGIN EXECUTE format('GRANT SELECT ON public.%I TO %I', 'log', 'app'); EXECUTE 'GRANT INSERT ON public.' || 'log' || ' TO app'; END $$", ""},
		{"SET ROLE app; INSERT INTO app DEFAULT VALUES; SELECT string_agg(app, ' ') || ' ' || current_user FROM app", "app app app"},
		{"RESET ROLE; SELECT set_config('role', 'app', true); SELECT has_table_privilege('app', 'public.log', 'INSERT') AND pg_has_role('app', 'Read er', 'member')", "t"},
		{"BEGIN; PREPARE TRANSACTION 'a'", ""},
		{"SELECT gid FROM pg_prepared_xacts WHERE pg_prepared_xacts.gid = 'a'", "a"},
	} {
		if got, err := run(c[0]); err != nil || got != c[1] {
			t.Errorf("%s: got %q, %v", c[0], got, err)
		}
	}
}

func check(t *testing.T, server *db.Server, source string, includes fstest.MapFS) (string, error) {
	job := must(engine.New(engine.Request{Mode: result.Check, Seed: 1, File: must(race.Parse("race.sql", []byte(source), includes))}))
	report, err := job.Run(t.Context(), server)
	var verdicts []string
	for _, r := range report.Results {
		verdicts = append(verdicts, string(r.Verdict))
	}
	return strings.Join(verdicts, " "), err
}

const roles = `-- @setup
CREATE TABLE t (id int);
CREATE ROLE app;
GRANT app TO CURRENT_USER;
GRANT ALL ON t TO app;
-- @never someone else wrote
SELECT FROM t WHERE id <> 1;
-- @strategy uses
-- @session a
SET ROLE app;
INSERT INTO t SELECT (current_user = 'app')::int;
-- @strategy creates
-- @session a
CREATE ROLE made;
-- @session b
SELECT FROM t;
`

func TestRolesWorkInEveryStrategyAndGo(t *testing.T) {
	student := dbtest.RoleDSN(t, "CREATEDB CREATEROLE")
	standIn(t)
	var class errgroup.Group
	for _, dsn := range []string{"", student, student} {
		server := open(t, dsn)
		class.Go(func() error {
			if got, err := check(t, server, roles, nil); err != nil || got != "safe safe" {
				return fmt.Errorf("private %v: got %q, %w", server.Private(), got, err)
			}
			return nil
		})
	}
	if err := class.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAnUncalledFunctionCostsNoRebuild(t *testing.T) {
	const source = "-- @setup\nCREATE FUNCTION hire() RETURNS void LANGUAGE sql AS 'CREATE ROLE hired';\n-- @session a\nSELECT 1"
	s := must(testbed.Open(t.Context(), testbedtest.Trial(t, source, 1), 0))
	defer s.Close()
	if err := s.Undo(t.Context()); err != nil {
		t.Errorf("before the call: %v", err)
	}
	value(t, s.Conn, "SELECT hire()")
	if err := s.Undo(t.Context()); !errors.Is(err, worker.ErrRestart) {
		t.Errorf("after the call: %v", err)
	}
}

func TestComputedRolesWorkOnAPrivateServer(t *testing.T) {
	server := open(t, "")
	for range 2 {
		t.Run("", func(t *testing.T) {
			const sql = "DO $$ BEGIN FOR n IN 1..2 LOOP EXECUTE format('CREATE ROLE %I', 'r' || n); END LOOP; END $$; SET ROLE r2"
			if _, err := scratch(t, server)(sql); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestPreparedTransactions(t *testing.T) {
	const source = `-- @setup
CREATE TABLE t (n int);
INSERT INTO t VALUES (0);
-- @never an update is lost
SELECT FROM t WHERE n <> 2;
-- @strategy commits
-- @session a
BEGIN; UPDATE t SET n = n + 1; PREPARE TRANSACTION 'a'; COMMIT PREPARED 'a';
-- @session b
UPDATE t SET n = n + 1;
-- @strategy forgets
-- @session a
BEGIN; UPDATE t SET n = n + 1; PREPARE TRANSACTION 'a';
-- @session b
UPDATE t SET n = n + 1;
`
	standIn(t)
	if got, err := check(t, open(t, dbtest.DSN(t)), source, nil); err != nil || got != "safe broken" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheNextRunClearsUpAfterAKilledOne(t *testing.T) {
	owner := standIn(t)
	killed := must(db.Open(t.Context(), db.Options{DSN: dbtest.DSN(t)})) // and never closed
	database := must(killed.Scratch(t.Context()))
	conn := must(database.Connect(t.Context(), db.Settings{}))
	sql, _ := confine.New(database).Confine("CREATE ROLE app; COMMIT; BEGIN; CREATE TABLE t (); PREPARE TRANSACTION 'a'")
	value(t, conn, sql)
	for value(t, owner, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE application_name LIKE 'racedemo%'") != "0" {
	}
	open(t, dbtest.DSN(t))
}

func TestOneRuleForSetupsSessionsAndDumps(t *testing.T) {
	standIn(t)
	server := open(t, dbtest.DSN(t))
	const template = "UPDATE pg_catalog.pg_database SET datistemplate = false WHERE datname = 'template1';\n"
	for _, source := range []string{
		"-- @setup\nDROP DATABASE IF EXISTS racedemo_8;\n-- @session a\nSELECT 1",
		"-- @session a\n" + template,
	} {
		if _, err := check(t, server, source, nil); err == nil || !strings.HasPrefix(err.Error(), "race.sql:2: "+confine.Refusal) {
			t.Errorf("%q: got %v", source, err)
		}
	}
	dump := fstest.MapFS{"all.sql": {Data: []byte(template + "DROP DATABASE template1;\nCREATE TABLE t ();")}}
	if got, err := check(t, server, "-- @setup\n\\i all.sql\n-- @session a\nSELECT FROM t", dump); err != nil || got != "safe" {
		t.Errorf("a dump gave %q, %v", got, err)
	}
}

func FuzzConfine(f *testing.F) {
	f.Add("CREATE ROLE a; DO $$ BEGIN EXECUTE format('GRANT %I TO a', 'a') || x INTO y; END $$; SELECT pg_cancel_backend(1), current_user")
	f.Add("CREATE OR REPLACE FUNCTION f() LANGUAGE c AS 'dblink', 'x'; ALTER ROLE a RENAME TO b; CREATE EXTENSION IF NOT EXISTS a CASCADE")
	f.Fuzz(func(t *testing.T, sql string) {
		if confined, refused := confine.New(named{}).Confine(sql); refused && confined == sql {
			t.Error("it is refused, and yet unchanged")
		}
	})
}

type named struct{}

func (named) Name() string                 { return "scratch" }
func (named) ClaimRole(name string) string { return name + "_own" }
func (named) ClaimComputedRoles() bool     { return false }
func (named) RoleSuffix() string           { return "_own" }
