package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/db"
)

// transcript sends messages, and writes down all that comes back before the next ReadyForQuery.
func (f *fixture) transcript(conn *pgconn.PgConn, messages ...pgproto3.FrontendMessage) string {
	f.Helper()
	for _, message := range messages {
		conn.Frontend().Send(message)
	}
	f.check(conn.Frontend().Flush())
	var text strings.Builder
	for {
		message, err := conn.Frontend().Receive()
		f.check(err)
		switch m := message.(type) {
		case *pgproto3.ReadyForQuery:
			return text.String() + "ready " + string(m.TxStatus) + "\n"
		case *pgproto3.ErrorResponse:
			fmt.Fprintln(&text, "error", m.Code)
		case *pgproto3.CommandComplete:
			fmt.Fprintln(&text, string(m.CommandTag))
		case *pgproto3.DataRow:
			fmt.Fprintf(&text, "%s\n", m.Values)
		case *pgproto3.NoticeResponse:
			if m.Code != "25P01" { // only PostgreSQL's own implicit block warns of a COMMIT in it
				fmt.Fprintln(&text, "notice", m.Code)
			}
		case *pgproto3.CopyInResponse:
			conn.Frontend().Send(&pgproto3.CopyData{Data: []byte("7\n8\n")})
			conn.Frontend().Send(&pgproto3.CopyDone{})
			f.check(conn.Frontend().Flush())
		default:
			fmt.Fprintf(&text, "%T\n", m)
		}
	}
}

func TestSeveralStatementsActAsTheyDoWithoutAProxy(t *testing.T) {
	const one, two, fail = "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2) RETURNING n", "SELECT 1/0"
	f := start(t, nil)
	direct, err := f.database.Connect(t.Context(), db.Settings{})
	f.check(err)
	defer direct.Close(t.Context())
	f.check(direct.Exec(t.Context(), "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)").Close())
	proxied := f.connect("").PgConn()
	for _, statements := range [][]string{
		{one, two},
		{one, fail, two},
		{one, two, one}, // it fails at its commit
		{one, "COMMIT", two, fail},
		{one, "ROLLBACK", two},
		{one, "BEGIN", two},
		{one, "BEGIN", two, fail},
		{"BEGIN", one, "COMMIT", two, fail},
		{"BEGIN", one, "SAVEPOINT s", two, "ROLLBACK TO s", "COMMIT AND CHAIN", two},
		{one, "SAVEPOINT s", two},
		{one, "COMMIT AND CHAIN", two},
		{one, "BEGIN ISOLATION LEVEL SERIALIZABLE", two},
		{"LOCK t", "SET LOCAL work_mem = '7MB'", "SHOW work_mem"},
		{one, "VACUUM t"},
		{"SELECT ';' -- ;\n", "/* ; */ SELECT $$;$$"},
		{"CREATE RULE r AS ON UPDATE TO t DO (SELECT 1; SELECT 2)", "DROP RULE r ON t"},
		{one, "COPY t TO stdout"},
		{one, "COPY t FROM stdin", "TABLE t"},
		{"COPY t FROM stdin"},
	} {
		text := strings.Join(statements, ";")
		forms := [][]pgproto3.FrontendMessage{{&pgproto3.Query{String: text}}}
		if !strings.Contains(text, "stdin") {
			var pipeline []pgproto3.FrontendMessage
			for _, sql := range statements {
				pipeline = append(pipeline, &pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{})
			}
			forms = append(forms, append(pipeline, &pgproto3.Sync{}))
		}
		for _, messages := range forms {
			run := func(conn *pgconn.PgConn) string {
				return f.transcript(conn, messages...) + f.transcript(conn, &pgproto3.Query{String: "COMMIT"}) +
					f.transcript(conn, &pgproto3.Query{String: "DELETE FROM t RETURNING n"})
			}
			if got, want := run(proxied), run(direct); got != want {
				t.Errorf("%s, in %d messages: got\n%s\nwant\n%s", text, len(messages), got, want)
			}
		}
	}
}

func TestFunctionBodyIsNotSplit(t *testing.T) {
	f := start(t, nil)
	want := []string{"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN true THEN 2 END; END", "SELECT 3"}
	_ = f.connect("").PgConn().Exec(t.Context(), strings.Join(want, "; ")).Close() // PostgreSQL 13 has no such bodies
	got := []string{(<-f.seen).sql}
	if len(f.seen) > 0 {
		got = append(got, (<-f.seen).sql)
	}
	if !slices.Equal(got, want[:len(got)]) {
		t.Errorf("got %q", got)
	}
}

func TestCancelKeyFitsOldClients(t *testing.T) {
	f := start(t, nil)
	if key := f.connect("").PgConn().SecretKey(); len(key) != 4 {
		t.Errorf("got a key of %d bytes", len(key))
	}
}
