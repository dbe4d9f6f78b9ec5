package footprint

import (
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// scan follows every name in a piece of SQL. It does not parse: a column that
// shares a table's name counts as that table, which is safe. In a function's
// body, statements follow one another.
func (a *analysis) scan(tokens []sqltext.Token, body bool) {
	var mentioned []*Relation
	lockRows, selects, advisories := false, 0, 0
	for i, token := range tokens {
		before, after := at(tokens, i-1), at(tokens, i+1)
		starts := i == 0 || body && before.Is(";", "begin", "atomic", "then", "else", "loop")
		a.setting(token)
		switch {
		case token.Kind == sqltext.String:
			a.useSequences(token.Value())
			continue
		case token.Kind != sqltext.Word && token.Kind != sqltext.QuotedName:
			continue
		case token.Is("select"):
			selects++
		case token.Is("update", "share") && before.Is("for", "key"):
			lockRows, a.Shares = true, a.Shares || token.Is("share")
		case token.Is("offset", "join"):
			a.manyTables = true
		case token.Is("nowait"), token.Is("skip") && after.Is("locked"):
			a.Skips = true
		case token.Is("into") && before.Is("insert"):
			a.insert(tokens, i+1)
		case token.Is("into") && before.Is("merge"):
			a.target(tokens, i+1, inserts|updates|deletes)
		case token.Is("into") && !body:
			a.Unknown = true // SELECT INTO makes a table
		case token.Is("update") && !before.Is("do", "on") && !after.Is("set"):
			a.target(tokens, i+1, updates)
		case token.Is("from") && before.Is("delete"):
			a.target(tokens, i+1, deletes)
		case starts && token.Is("lock"):
			a.everything, a.asksLocks, a.Holds = true, true, true
		case starts && token.Is("commit", "rollback"):
			a.commits = true
		case body && token.Is("execute"), starts && token.Is(schemaWords...):
			a.reshape(tokens[i:])
		case token.Is("nextval", "setval", "currval") && after.Is("(") && !a.useSequences(at(tokens, i+2).Value()):
			for _, relation := range a.catalog.Relations {
				a.useSequence(relation)
			}
		}
		name := key(token.Value())
		a.timely = a.timely || slices.Contains(a.catalog.TimeColumns, name)
		// Turned into text it is a token, and no two workers would really draw the same.
		a.Random = a.Random || name == "random" && after.Is("(") && !a.filling && !at(tokens, i+3).Is("::", "as", "||")
		if a.builtIn(name) {
			advisories++
		}
		for _, relation := range a.catalog.relations[name] {
			if a.read(relation); !slices.Contains(mentioned, relation) {
				mentioned = append(mentioned, relation)
			}
		}
		for _, function := range a.catalog.functions[name] {
			a.call(function)
		}
	}
	if lockRows {
		a.Unknown = a.Unknown || len(mentioned) == 0
		for _, relation := range mentioned {
			a.write(relation, locksOnly, nil)
		}
	}
	a.asksLocks = a.asksLocks || lockRows
	a.manyTables = a.manyTables || len(mentioned) > 1 || advisories > 1 || selects > 1 || advisories > 0 && sqltext.Has(tokens, "from")
}

var skipLocked = regexp.MustCompile(`skip\s+locked`)

// dynamic notices how text that may be run as SQL asks for locks.
func (a *analysis) dynamic(text string) {
	text = strings.ToLower(text)
	a.Skips = a.Skips || strings.Contains(text, "nowait") || skipLocked.MatchString(text)
	a.Tries = a.Tries || strings.Contains(text, "pg_try_")
	a.Shares = a.Shares || strings.Contains(text, "share")
}

// reshape accounts for a statement that cannot be followed, and may change the schema.
func (a *analysis) reshape(tokens []sqltext.Token) {
	a.Unknown = true
	if tokens[0].Is("create") && at(tokens, 1).Is("temp", "temporary") && at(tokens, 2).Is("table") {
		name := at(tokens, 3)
		if name.Is("if") {
			name = at(tokens, 6)
		}
		a.catalog.temporary[key(name.Value())] = true
	}
}

// schemaWords start statements that change more than rows.
var schemaWords = []string{
	"create", "alter", "drop", "truncate", "refresh", "grant", "revoke", "comment",
	"analyze", "cluster", "reindex", "copy", "import", "security", "reassign", "discard",
}

// setting notices SET, set_config and BEGIN changing how later statements behave.
func (a *analysis) setting(token sqltext.Token) {
	const longestSetting = 40
	if len(token.Text) > longestSetting {
		return
	}
	value := strings.ToLower(token.Value())
	a.level = max(a.level, levelIn(value))
	a.Timed = a.Timed || value == "lock_timeout" || value == "statement_timeout"
}

// builtIn accounts for PostgreSQL's own functions and views, and reports whether
// the name takes or releases an advisory lock.
func (a *analysis) builtIn(name string) bool {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch {
	case starts("pg_advisory_", "pg_try_advisory_"):
		a.useAdvisory()
		a.asksLocks = a.asksLocks || !strings.Contains(name, "unlock")
		a.Holds = a.Holds || strings.Contains(name, "_xact_")
		a.Tries = a.Tries || starts("pg_try_")
		a.Shares = a.Shares || strings.HasSuffix(name, "_shared")
		return true
	case name == "now", starts("current_time", "localtime", "transaction_timestamp", "statement_timestamp", "clock_timestamp"):
		a.clock, a.timely = true, a.timely || !a.filling
	case starts("pg_locks", "pg_stat", "pg_blocking_pids"):
		a.everything, a.ReadsLocks = true, true
	case name == "xmin", name == "xmax", name == "ctid",
		starts("txid_", "pg_current_", "pg_xact_", "pg_sequence", "pg_terminate_", "pg_cancel_", "pg_export_snapshot"):
		a.everything = true
	case starts("lo_", "lowrite", "loread", "dblink", "query_to_xml", "table_to_xml", "crosstab", "ts_stat"):
		a.Unknown = true
	}
	return false
}

func (a *analysis) insert(tokens []sqltext.Token, i int) {
	change := inserts
	for j := i; j < len(tokens) && !tokens[j].Is(";"); j++ {
		if tokens[j].Is("update") && tokens[j-1].Is("do") {
			change |= updates
		}
		// DO UPDATE locks even the rows that its WHERE turns down, and counts none of them.
		if change&updates != 0 && tokens[j].Is("where") {
			a.asksLocks = true
		}
	}
	a.target(tokens, i, change)
}

// target accounts for a change to the relation whose name starts at i.
func (a *analysis) target(tokens []sqltext.Token, i int, change change) {
	for at(tokens, i).Is("only", "(") {
		i++
	}
	for at(tokens, i+1).Is(".") {
		i += 2
	}
	name := key(at(tokens, i).Value())
	// A name that the setup did not make is of a system catalogue, or of a table that a worker creates.
	a.Unknown = a.Unknown || a.catalog.relations[name] == nil && !a.catalog.temporary[name]
	for _, relation := range a.catalog.relations[name] {
		a.write(relation, change, assigned(tokens[i:]))
	}
}

// assigned lists the names that could be on the left of a SET.
func assigned(tokens []sqltext.Token) []string {
	names := []string{}
	for i, token := range tokens {
		if at(tokens, i-1).Is("set", ",", "(") {
			names = append(names, key(token.Value()))
		}
	}
	return names
}

// useSequences accounts for a string such as 'public.orders_id_seq', and reports
// whether it names a sequence.
func (a *analysis) useSequences(text string) bool {
	const longestQualifiedName = 140
	if len(text) > longestQualifiedName {
		return false
	}
	tokens := sqltext.Tokens(text)
	found := false
	for _, relation := range a.catalog.relations[key(at(tokens, len(tokens)-1).Value())] {
		found = a.useSequence(relation) || found
	}
	return found
}
