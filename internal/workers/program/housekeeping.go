package program

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/syntax/sqltext"
)

// tokens is one statement.
type tokens = []sqltext.Token

// weight is how much a statement matters to other workers.
type weight int

const (
	housekeeping weight = iota // not at all: a SET, a DEALLOCATE
	lookup                     // only if the schema changes: a query of the catalogue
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
	case class.In(sqltext.Show, sqltext.Deallocate), tempFunction(statement) != "",
		class == sqltext.Set && (!inTransaction || condition(statement) == "" && !sqltext.Has(statement, "transaction")),
		class.In(sqltext.Commit, sqltext.Rollback) && !inTransaction && len(statement) == 1:
		return housekeeping
	case class.In(sqltext.Set, sqltext.Begin, sqltext.Savepoint, sqltext.Close):
		return marker
	case class == sqltext.Query && n.looksUp(statement):
		if sqltext.Has(statement, typeMapColumns...) || !sqltext.Has(statement, "from") && !slices.ContainsFunc(statement, isObjectName) {
			return housekeeping
		}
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
			hasPrefix(name, "pg_advisory", "pg_try_", "pg_locks", "pg_stat", "pg_sleep", "pg_notify", "pg_temp") {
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

// isObjectName reports whether a token is a type such as regclass, a cast to which reads the catalogue.
func isObjectName(token sqltext.Token) bool { return isName(token) && hasPrefix(token.Value(), "reg") }

// tempFunction is the name of the temporary function that a statement creates or drops, if it does.
func tempFunction(statement tokens) string {
	i := slices.IndexFunc(statement, func(t sqltext.Token) bool {
		return !t.Is("create", "or", "replace", "drop", "function", "if", "exists")
	})
	if i < 2 || !sqltext.Has(statement[:i], "function") || !statement[i].Is("pg_temp") {
		return ""
	}
	return sqltext.At(statement, i+2).Value()
}

// createsTemp reports whether a statement creates a temporary table that outlasts its transaction.
func createsTemp(statement tokens) bool {
	return sqltext.At(statement, 0).Is("create") && sqltext.At(statement, 1).Is("temp", "temporary") && !sqltext.Has(statement, "drop")
}

func isName(token sqltext.Token) bool {
	return token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
