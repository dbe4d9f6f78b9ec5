package proxy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// fixture is a proxy that holds each commit that it can, and records what it saw.
type fixture struct {
	*testing.T
	database *db.Database
	port     int
	seen     chan seen
	// held, if set, runs between a statement and its commit.
	held func()
}

type seen struct {
	sql    string
	answer worker.Answer
}

func start(t *testing.T, held func()) *fixture {
	f := &fixture{T: t, database: dbtest.Scratch(t), seen: make(chan seen, 1000), held: held}
	config := f.database.Config(db.Settings{})
	config.MaxProtocolVersion = "latest"
	p, err := proxy.Listen(proxy.Options{
		Password: "secret", Config: config, Serve: f.serve, Fault: func(err error) { t.Error(err) },
	})
	f.check(err)
	t.Cleanup(p.Close)
	f.port = p.Port()
	return f
}

func (f *fixture) serve(conn *proxy.Conn) {
	for {
		call, err := conn.Next()
		if err != nil {
			return
		}
		var answers []seen
		for more := true; more && err == nil; more = call.Advance() {
			var answer worker.Answer
			if answer, err = call.Send(f.Context(), !conn.InTransaction()); !call.Prepares {
				answers = append(answers, seen{call.SQL, answer})
			}
		}
		if err == nil && call.Held() {
			if f.held != nil {
				f.held()
			}
			_, err = call.Commit(f.Context())
		}
		if err != nil {
			return
		}
		for _, answer := range answers {
			f.seen <- answer
		}
		call.Deliver()
	}
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) dial(settings string) (*pgx.Conn, error) {
	return pgx.Connect(f.Context(), fmt.Sprintf("host=%s port=%d user=app dbname=postgres password=secret %s", proxy.Host, f.port, settings))
}

func (f *fixture) connect(settings string) *pgx.Conn {
	conn, err := f.dial(settings)
	f.check(err)
	f.Cleanup(func() { conn.Close(f.Context()) })
	return conn
}

func (f *fixture) text(conn *pgx.Conn, sql string, args ...any) (text string) {
	f.Helper()
	f.check(conn.QueryRow(f.Context(), sql, args...).Scan(&text))
	return text
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

func TestLeadsOnlyToItsDatabase(t *testing.T) {
	f := start(t, nil)
	if _, err := f.dial("password=wrong"); sqlState(err) != "28P01" {
		t.Errorf("a wrong password: got %v", err)
	}
	f.connect("password=the-applications-own dbname=secret")
	if got := f.text(f.connect("max_protocol_version=latest"), "SELECT current_database()"); got != f.database.Name() {
		t.Errorf("reached %s", got)
	}
}

func TestClientSettingsOutrankOurs(t *testing.T) {
	f := start(t, nil)
	conn := f.connect(`options='-c default_transaction_isolation=repeatable\\ read --search-path=shop' DateStyle=German`)
	const sql = "SELECT concat_ws('|', current_setting('transaction_isolation'), current_setting('search_path'), current_setting('datestyle'))"
	if got := f.text(conn, sql); !strings.HasPrefix(got, "repeatable read|shop|German") {
		t.Errorf("got %s", got)
	}
}

func TestValuesAreWrittenIn(t *testing.T) {
	f := start(t, nil)
	conn := f.connect("")
	const sql = "SELECT 1-$1::int, $2::text, $3::bool, $4::numeric, $5::date, $6::int[], $7::text, '$1' -- $2"
	const want = "SELECT 1- -5::int, 'it''s'::text, true::bool, 1.5::numeric, '2020-02-03'::date, '{1,2}'::int[], NULL::text, '$1'"
	for range 2 { // the second time, the statement is not described again
		_, err := conn.Exec(t.Context(), sql, -5, "it's", true, 1.5, time.Date(2020, 2, 3, 0, 0, 0, 0, time.UTC), []int{1, 2}, nil)
		f.check(err)
		got := <-f.seen
		if row := got.answer.Rows[0]; got.sql != want || row[0].Text != "6" || row[4].Text != "2020-02-03" || row[4].Name != "date" {
			t.Errorf("got %s, with %v", got.sql, row)
		}
	}
}

func TestCommitIsHeld(t *testing.T) {
	for _, mode := range []string{"simple_protocol", "cache_statement", "exec"} {
		holding, release := make(chan struct{}), make(chan struct{})
		f := start(t, func() {
			holding <- struct{}{}
			<-release
		})
		direct, err := f.database.Connect(t.Context(), db.Settings{})
		f.check(err)
		f.check(direct.Exec(t.Context(), "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)").Close())
		conn := f.connect("default_query_exec_mode=" + mode)
		for rows, want := range []string{"<nil>", "23505"} { // the second fails at its commit
			done := make(chan error)
			go func() {
				_, err := conn.Exec(t.Context(), "INSERT INTO t VALUES ($1)", 1)
				done <- err
			}()
			<-holding
			if visible := direct.ExecParams(t.Context(), "TABLE t", nil, nil, nil, nil).Read(); len(visible.Rows) != rows {
				t.Errorf("%s: %d rows are visible before the commit", mode, len(visible.Rows))
			}
			release <- struct{}{}
			if got := sqlState(<-done); got != want {
				t.Errorf("%s: got %s, want %s", mode, got, want)
			}
		}
		direct.Close(t.Context())
	}
}

func TestLargeResult(t *testing.T) {
	f := start(t, nil)
	tag, err := f.connect("").Exec(t.Context(), "SELECT repeat('x', 1000) FROM generate_series(1, 3000)")
	f.check(err)
	if got := (<-f.seen).answer; tag.RowsAffected() != 3000 || got.RowCount != 3000 || len(got.Rows) != worker.MaxRows {
		t.Errorf("got %s, and kept %d of %d rows", tag, len(got.Rows), got.RowCount)
	}
}

func TestFlushAfterAnError(t *testing.T) {
	f := start(t, nil)
	conn := f.connect("")
	pipeline := conn.PgConn().StartPipeline(t.Context())
	pipeline.SendQueryParams("SELECT 1/0", nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	f.check(pipeline.Flush())
	if _, err := pipeline.GetResults(); sqlState(err) != "22012" {
		t.Errorf("got %v", err)
	}
	pipeline.SendQueryParams("SELECT 'skipped'", nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	f.check(pipeline.Flush())
	f.check(pipeline.Sync())
	f.check(pipeline.Close())
	if got := f.text(conn, "SELECT 'well'"); got != "well" {
		t.Errorf("got %s", got)
	}
}

func TestCancelReachesTheBackend(t *testing.T) {
	f := start(t, nil)
	conn := f.connect("").PgConn()
	done := make(chan error)
	go func() { done <- conn.Exec(t.Context(), "SELECT pg_sleep(60)").Close() }()
	for { // a request that comes before the statement does nothing
		f.check(conn.CancelRequest(t.Context()))
		select {
		case err := <-done:
			if sqlState(err) != "57014" {
				t.Errorf("got %v", err)
			}
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
