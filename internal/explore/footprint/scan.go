package footprint

import (
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/syntax/usage"
)

// scan follows every name in a piece of SQL. It does not parse: a column that
// shares a table's name counts as that table, which is safe. In a function's
// body, statements follow one another.
func (a *analysis) scan(tokens []sqltext.Token, body bool) {
	if len(tokens) == 0 {
		return
	}
	assigned := []string{}
	for _, statement := range sqltext.Split(tokens) {
		used := usage.Of(statement, a.nested)
		a.addUses(used, body)
		for _, name := range used.Assigned {
			assigned = append(assigned, key(name))
		}
	}
	a.defaults = a.defaults || len(assigned) > 0 && sqltext.Has(tokens, "default")
	var mentioned []*Relation
	var lock lockMode
	selects, advisories, inserted := 0, 0, -1
	for i, token := range tokens {
		before, after := at(tokens, i-1), at(tokens, i+1)
		starts := i == 0 || body && before.Is(";", "begin", "atomic", "then", "else", "loop")
		a.setting(token)
		a.mention(tokens, i)
		switch {
		case token.Kind == sqltext.String:
			if a.useSequences(token.Value()); token.Value() == "now" {
				a.order = a.order.Union(clockOrder)
			}
			continue
		case token.Kind != sqltext.Word && token.Kind != sqltext.QuotedName:
			continue
		case token.Is("select"):
			selects++
		case token.Is("update", "share") && before.Is("for", "key"):
			named := lockNamed(tokens, i)
			lock, a.Shares = max(lock, named), a.Shares || named <= forShare
		case token.Is("collate") && !a.filling:
			a.misplanned = true // EXPLAIN leaves it out
		case token.Is("offset", "join"):
			a.manyTables = true
		case token.Is("nowait"), token.Is("skip") && after.Is("locked"):
			a.Skips = true
		case token.Is("into") && before.Is("insert"):
			inserted = a.insert(tokens, i+1, assigned)
		case token.Is("into") && before.Is("merge"):
			a.target(tokens, i+1, inserts|updates|deletes, assigned)
		case token.Is("into") && !body:
			a.Unknown = true // SELECT INTO makes a table
		case token.Is("update") && !before.Is("do", "on") && !after.Is("set"):
			a.target(tokens, i+1, updates, assigned)
		case token.Is("from") && before.Is("delete"):
			a.target(tokens, i+1, deletes, assigned)
		case starts && token.Is("lock"):
			a.everything, a.untraced, a.asksLocks, a.Holds = true, true, true, true
		case starts && token.Is("commit", "rollback"):
			a.Releases = true
		case token.Is("exception") && after.Is("when"):
			a.catches = true
		case starts && token.Is("listen", "unlisten", "notify"):
			a.useChannels(token.Is("notify"))
		case body && token.Is("execute"), starts && sqltext.Classify(tokens[i:]).In(sqltext.DDL, sqltext.Copy, sqltext.Discard) && !a.filling:
			a.reshape(tokens[i:])
		case token.Is("nextval", "setval", "currval", "lastval") && after.Is("(") && !a.useSequences(at(tokens, i+2).Value()):
			for _, relation := range a.catalog.Relations {
				a.useSequence(relation)
			}
		}
		name := key(token.Value())
		// Turned into text it is a token, and no two workers would really draw the same.
		a.Random = a.Random || name == "random" && after.Is("(") && !a.filling && !at(tokens, i+3).Is("::", "as", "||")
		if a.builtIn(name) {
			advisories, a.advisoryCalls = advisories+1, a.advisoryCalls+1
		}
		for _, relation := range a.catalog.relations[name] {
			if mentioned = include(mentioned, relation); i != inserted {
				a.read(relation)
			}
			// Which of several schemas is meant depends on the worker's search_path.
			a.misplanned = a.misplanned || relation != a.catalog.relations[name][0] && !before.Is(".")
		}
		for _, function := range a.catalog.functions[name] {
			a.call(function)
		}
	}
	if lock != 0 {
		a.Unknown = a.Unknown || len(mentioned) == 0
		for _, relation := range mentioned {
			a.write(relation, locksOnly, nil, lock)
		}
	}
	a.asksLocks = a.asksLocks || lock != 0
	a.manyTables = a.manyTables || len(mentioned) > 1 || advisories > 1 || selects > 1 || advisories > 0 && sqltext.Has(tokens, "from")
}

// lockNamed is the mode of the FOR UPDATE or FOR SHARE clause that ends at i.
func lockNamed(tokens []sqltext.Token, i int) lockMode {
	switch key := at(tokens, i-1).Is("key"); {
	case tokens[i].Is("share") && key:
		return forKeyShare
	case tokens[i].Is("share"):
		return forShare
	case key:
		return forNoKeyUpdate
	}
	return forUpdate
}

// useChannels accounts for LISTEN and NOTIFY, which take effect at the commit.
// Only the order of one against the other matters.
func (a *analysis) useChannels(notifies bool) {
	a.Local, a.Holds = false, true
	a.notifies, a.listens = a.notifies || notifies, a.listens || !notifies
}

var skipLocked = regexp.MustCompile(`skip\s+locked`)

// dynamic notices how text that may be run as SQL asks for locks.
func (a *analysis) dynamic(text string) {
	text = strings.ToLower(text)
	a.Skips = a.Skips || strings.Contains(text, "nowait") || skipLocked.MatchString(text)
	a.Tries = a.Tries || strings.Contains(text, "pg_try_")
	a.Shares = a.Shares || strings.Contains(text, "share")
}

// reshape accounts for a statement that may change the schema.
func (a *analysis) reshape(tokens []sqltext.Token) {
	if !a.nested && a.define(tokens) {
		return
	}
	a.Unknown = true
	a.disguise(tokens)
	if tokens[0].Is("create") && at(tokens, 1).Is("temp", "temporary") && at(tokens, 2).Is("table") {
		name := at(tokens, 3)
		if name.Is("if") {
			name = at(tokens, 6)
		}
		a.catalog.temporary[key(name.Value())] = true
	}
}

// setting notices SET, set_config and BEGIN changing how later statements behave.
func (a *analysis) setting(token sqltext.Token) {
	const longestSetting = 40
	if len(token.Text) > longestSetting {
		return
	}
	value := strings.ToLower(token.Value())
	a.level = max(a.level, sqltext.LevelIn(value))
	a.Timed = a.Timed || value == "lock_timeout" || value == "statement_timeout"
	a.setsLevel = a.setsLevel || strings.HasSuffix(value, "transaction_isolation")
	// The first turns off the triggers that report rows. The second changes how they spell dates.
	a.untraced = a.untraced || value == "session_replication_role" || value == "datestyle"
}

// builtIn accounts for PostgreSQL's own functions and views, and reports whether
// the name takes or releases an advisory lock.
func (a *analysis) builtIn(name string) bool {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch function, advisory := sqltext.AdvisoryFunction(name); {
	case advisory:
		a.Advisory, a.hiddenAdvisory = true, a.hiddenAdvisory || a.scope != outer
		a.asksLocks = a.asksLocks || !function.Unlocks
		a.Holds, a.Tries, a.Shares = a.Holds || function.Xact, a.Tries || function.Tries, a.Shares || function.Shared
		return true
	case usage.IsClock(name):
		a.order = a.order.Union(clockOrder)
	case name == "pg_notify":
		a.useChannels(true)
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

// insert accounts for an INSERT whose table's name starts at i, and returns where that name ends.
func (a *analysis) insert(tokens []sqltext.Token, i int, assigned []string) int {
	act := inserts
	for j := i; j < len(tokens) && !tokens[j].Is(";"); j++ {
		if a.upserts = a.upserts || tokens[j].Is("conflict"); tokens[j].Is("update") && tokens[j-1].Is("do") {
			act |= updates | byKey
		}
		// DO UPDATE locks even the rows that its WHERE turns down, and counts none of them.
		a.asksLocks = a.asksLocks || act&updates != 0 && tokens[j].Is("where")
	}
	return a.target(tokens, i, act, assigned)
}

// target accounts for a change to the relation whose name starts at i, and returns where that name ends.
func (a *analysis) target(tokens []sqltext.Token, i int, act action, assigned []string) int {
	for at(tokens, i).Is("only", "(") {
		i++
	}
	for at(tokens, i+1).Is(".") {
		i += 2
	}
	name := key(at(tokens, i).Value())
	switch {
	case a.catalog.relations[name] != nil, a.catalog.temporary[name]:
	case strings.HasPrefix(name, "pg_"):
		a.Unknown = true
	default:
		a.fills = append(a.fills, name) // a table that a worker creates
	}
	for _, relation := range a.catalog.relations[name] {
		a.write(relation, act, assigned, 0)
	}
	return i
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
