package snapshot_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/db/snapshot"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A fixture is a loaded database, with a connection for the snapshot and one for a worker.
type fixture struct {
	testing.TB
	own, worker *pgconn.PgConn
}

func forEachRole(t *testing.T, test func(t *testing.T, role string)) {
	for _, role := range []string{"superuser", "owner"} {
		t.Run(role, func(t *testing.T) { test(t, role) })
	}
}

func load(tb testing.TB, role, setup string) fixture {
	tb.Helper()
	scratch := dbtest.Scratch(tb)
	connect := func() *pgconn.PgConn {
		conn, err := scratch.Connect(tb.Context(), db.Settings{})
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { _ = conn.Close(tb.Context()) })
		return conn
	}
	f := fixture{tb, connect(), connect()}
	if role == "owner" {
		f.exec(`DO $$ BEGIN
			IF to_regrole('snapshot_owner') IS NULL THEN CREATE ROLE snapshot_owner; END IF;
			EXECUTE format('ALTER DATABASE %I OWNER TO snapshot_owner', current_database());
			ALTER SCHEMA public OWNER TO snapshot_owner;
		END $$`)
		f.exec("SET SESSION AUTHORIZATION snapshot_owner")
		f.query(f.own, "SET SESSION AUTHORIZATION snapshot_owner")
	}
	f.exec(setup)
	return f
}

// query returns the rows of every statement, one to a line.
func (f fixture) query(conn *pgconn.PgConn, sql string) string {
	f.Helper()
	results, err := conn.Exec(f.Context(), sql).ReadAll()
	if err != nil {
		f.Fatalf("%s: %v", sql, err)
	}
	var out strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(&out, "%s\n", row)
		}
	}
	return out.String()
}

func (f fixture) exec(sql string) string {
	f.Helper()
	return f.query(f.worker, sql)
}

func (f fixture) take() *snapshot.Snapshot {
	f.Helper()
	s, err := snapshot.Take(f.Context(), f.own)
	f.must(err)
	f.must(s.Settle(f.Context()))
	return s
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// oids lists the user's relations, of every kind, whose names match the pattern.
func (f fixture) oids(pattern string) []uint32 {
	var oids []uint32
	for line := range strings.Lines(f.exec("SELECT oid FROM pg_class WHERE oid >= 16384 AND relname ~ '" + pattern + "'")) {
		oid, err := strconv.ParseUint(strings.Trim(line, "[]\n"), 10, 32)
		f.must(err)
		oids = append(oids, uint32(oid))
	}
	return oids
}
