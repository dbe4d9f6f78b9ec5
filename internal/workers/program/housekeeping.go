package program

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/workers/proxy"
)

// tokens is one statement.
type tokens = []sqltext.Token

// weight is how much a statement matters to other workers.
type weight int

const (
	housekeeping weight = iota // not at all: a SET, a ping
	lookup                     // only by fixing a snapshot: a query of the catalogue, a DEALLOCATE
	marker                     // it shapes a transaction, but touches nothing: a BEGIN
	work
)

// names holds what the user's tables, views, sequences and functions are called.
type names map[string]bool

func loadNames(ctx context.Context, conn *pgconn.PgConn) (names, error) {
	const sql = `SELECT name FROM (
		SELECT relname, relnamespace FROM pg_class WHERE relkind NOT IN ('i', 'I')
		UNION SELECT proname, pronamespace FROM pg_proc WHERE oid >= 16384 AND provolatile <> 'i'
	) o (name, schema) WHERE schema::regnamespace::text NOT IN ('pg_catalog', 'information_schema')`
	answer := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	found := names{}
	for _, row := range answer.Rows {
		found[string(row[0])] = true
	}
	return found, answer.Err
}

func (n names) weigh(statement tokens, inTransaction bool) weight {
	switch class := sqltext.Classify(statement); {
	case class.In(sqltext.Show, sqltext.Listen),
		class == sqltext.Set && (!inTransaction || condition(statement) == "" && !sqltext.Has(statement, "transaction")),
		class.In(sqltext.Commit, sqltext.Rollback) && !inTransaction && len(statement) == 1:
		return housekeeping
	case class.In(sqltext.Set, sqltext.Begin, sqltext.Savepoint, sqltext.Close):
		return marker
	case class == sqltext.Deallocate, class == sqltext.Query && n.looksUp(statement):
		return lookup
	}
	return work
}

// looksUp reports whether a query asks only about the catalogue or the connection.
func (n names) looksUp(query tokens) bool {
	catalogue, plain := false, !sqltext.Has(query, "from")
	for i, token := range query {
		if !isName(token) {
			continue
		}
		name := token.Value()
		if n[name] || token.Is("insert", "update", "delete", "into", "share", "nextval", "setval") ||
			hasPrefix(name, "pg_advisory", "pg_try_", "pg_locks", "pg_stat", "pg_sleep", "pg_notify") {
			return false
		}
		if i+1 < len(query) && query[i+1].Is("(") {
			plain = plain && (token.Is("version", "current_schema", "current_schemas", "current_database", "current_setting",
				"pg_backend_pid", "pg_is_in_recovery") || token.Is("set_config") && condition(query) == "")
		} else {
			catalogue = catalogue || hasPrefix(name, "pg_", "information_schema")
		}
	}
	return plain || catalogue && sqltext.Has(query, "from")
}

// condition names what a statement sets that the scheduler must know of, if anything.
func condition(statement tokens) string {
	for _, token := range statement {
		switch name := strings.ToLower(token.Value()); name {
		case "isolation", "transaction_isolation", "default_transaction_isolation":
			return "isolation"
		case "lock_timeout", "statement_timeout":
			return name
		}
	}
	return ""
}

// keepsSnapshot reports whether text names a level at which a transaction has one snapshot.
func keepsSnapshot(text string) bool { return sqltext.LevelIn(text) > sqltext.ReadCommitted }

func takesSnapshot(statement tokens) bool { return sqltext.Classify(statement).TakesSnapshot() }

// leavesScratch refuses statements that reach beyond the scratch database: a
// migration tool may drop and create its database by a name of its own.
func leavesScratch(conn *proxy.Conn, statements []tokens, s *testbed.Testbed) bool {
	for _, statement := range statements {
		if len(statement) > 2 && statement[0].Is("create", "alter", "drop") && statement[1].Is("database", "system") &&
			(!statement[0].Is("alter") || statement[2].Value() != s.Database.Name()) {
			conn.Refuse("racedemo refuses " + strings.ToUpper(statement[0].Text+" "+statement[1].Text) +
				": a program may use only the scratch database that it is given")
			return true
		}
	}
	return false
}

func isName(token sqltext.Token) bool {
	return token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
