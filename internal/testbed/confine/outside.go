package confine

import (
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// These patterns are read by Go and, for SQL that is put together at run time, by PostgreSQL.
const (
	sharedCatalogs = `pg_(?:database|authid|auth_members|db_role_setting|tablespace|subscription|parameter_acl|replication_origin|` +
		`shdepend|shdescription|shseclabel)`
	// serverFunctions write files, or act on the whole server.
	serverFunctions = `(?:lo_export|pg_file_(?:write|rename|unlink)|pg_(?:create|copy|drop)_\w*replication_slot|pg_replication_slot_advance|` +
		`pg_logical_slot_get_\w+|pg_replication_origin_(?:create|drop|advance)|pg_promote|pg_reload_conf|pg_rotate_logfile|` +
		`pg_(?:start|stop)_backup|pg_backup_(?:start|stop)|pg_create_restore_point|` +
		`pg_stat_reset_(?:shared|slru|replication_slot|subscription_stats)|pg_stat_statements_reset)`
	// remoteLibraries connect to other servers.
	remoteLibraries = `(?:dblink\w*|\w+_fdw|http|pg_net|plproxy|multicorn|wrappers|aws_\w+)`
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern + `$`) }

var (
	sharedCatalog  = whole(sharedCatalogs)
	serverFunction = whole(serverFunctions)
	remoteLibrary  = whole(`(?:.*/)?` + remoteLibraries + `(?:\.\w+)?`)
)

// outside names a statement that would change something outside the database, and is "" for any other.
func (r *rewriter) outside(statement tokens) string {
	verb, object := statement[0], at(statement, 1)
	opening := strings.ToUpper(verb.Text + " " + object.Text)
	rest := statement[min(2, len(statement)):]
	switch {
	case isRoleStatement(statement):
		return unless(r.roleStatement(statement), opening+" for a role that the race did not create")
	case verb.Is("alter") && object.Is("database"):
		return unless(r.isDatabase(name(at(rest, 0))) && at(rest, 1).Is("set", "reset", "owner") && !at(rest, 2).Is("tablespace"), opening)
	case verb.Is("create", "alter", "drop") && object.Is("database", "system", "tablespace", "subscription"):
		return opening
	case verb.Is("create", "alter") && object.Is("foreign") && at(rest, 0).Is("data"):
		handler := find(rest, "handler")
		return unless(handler < 0 || at(rest, handler-1).Is("no"), "a foreign-data wrapper's HANDLER")
	case verb.Is("reassign", "drop") && object.Is("owned"): // it takes in databases and tablespaces
		return unless(r.ownsRoles(list(after(rest, "by"))), opening+" for a role that the race did not create")
	case verb.Is("grant", "revoke"):
		return r.outsideGrant(statement)
	case verb.Is("comment", "security"):
		return unless(r.ownsObject(after(statement, "on")), strings.ToUpper(verb.Text)+" on an object of the whole server")
	case verb.Is("copy"):
		direction := find(statement, "to", "from")
		target := at(statement, direction+1)
		if target.Is("program") || at(statement, direction).Is("to") && !target.Is("stdout", "stdin") {
			return "COPY with a file or program on the server"
		}
	}
	for i, token := range statement {
		if catalog := name(token); sharedCatalog.MatchString(catalog) && isWritten(statement, i) {
			return "a write to " + catalog
		}
	}
	return ""
}

func unless(allowed bool, what string) string {
	if allowed {
		return ""
	}
	return what
}

func (r *rewriter) isDatabase(name string) bool { return name == r.database.Name() }

// ownsObject judges what follows ON.
func (r *rewriter) ownsObject(object tokens) bool {
	switch kind := at(object, 0); {
	case len(object) < 2 || object[1].Is("to", "from", ".", ",", "is"): // a table with such a name
		return true
	case kind.Is("database"):
		return !slices.ContainsFunc(list(object[1:]), func(name string) bool { return !r.isDatabase(name) })
	case kind.Is("role"):
		return r.ownsRoles(list(object[1:]))
	default:
		return !kind.Is("tablespace", "parameter")
	}
}

func (r *rewriter) outsideGrant(statement tokens) string {
	verb := strings.ToUpper(statement[0].Text)
	if object := after(statement, "on"); object != nil {
		return unless(r.ownsObject(object), verb+" on another database, a tablespace or a parameter")
	}
	granted := statement[1:]
	if at(granted, 1).Is("option") {
		granted = after(granted, "for")
	}
	// A membership goes when either of its roles does.
	r.noteRoleChange()
	return unless(r.ownsRoles(list(granted)) || r.ownsRoles(list(after(statement, "to", "from"))), verb+" between roles that the race did not create")
}

// isWritten reports whether the table named at i is the target of its statement.
func isWritten(statement tokens, i int) bool {
	if at(statement, i-1).Is(".") {
		if i -= 2; name(at(statement, i)) != "pg_catalog" {
			return false
		}
	}
	if at(statement, i-1).Is("only") {
		i--
	}
	before := at(statement, i-1)
	return before.Is("update", "into") || before.Is("from") && at(statement, i-2).Is("delete") || before.Is("copy") && !sqltext.Has(statement, "to")
}

// expressions confines the functions and views that a statement uses.
func (r *rewriter) expressions(statement tokens) {
	for i, token := range statement {
		start := i
		if at(statement, i-1).Is(".") && name(at(statement, i-2)) == "pg_catalog" {
			start -= 2
		}
		before := at(statement, start-1)
		calls := at(statement, i+1).Is("(") && !before.Is("function")
		switch word := name(token); {
		case calls && serverFunction.MatchString(word):
			r.replace(statement[i:i+1], `"`+Refusal+word+`"`) // there is no such function
		case calls && (word == "pg_terminate_backend" || word == "pg_cancel_backend"):
			if end := find(statement[i+2:], ",", ")"); end > 0 {
				r.surround(statement[i+2:i+2+end], "(SELECT racedemo_backend.pid FROM pg_catalog.pg_stat_get_activity(coalesce(",
					", 0)) racedemo_backend WHERE racedemo_backend.datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))")
			}
		case word == "pg_prepared_xacts" && before.Is("from", "join", ",") && !at(statement, i+1).Is("."):
			r.replace(statement[start:i+1], ownTransactions+defaultAlias(at(statement, i+1)))
		default:
			r.roleExpression(statement, i)
		}
	}
}

// The names of prepared transactions belong to the whole server, so each starts with its database's.
const ownTransactions = `(SELECT transaction, substr(gid, length(current_database()) + 2) AS gid, prepared, owner, database ` +
	`FROM pg_catalog.pg_prepared_xacts WHERE database = current_database())`

func defaultAlias(next sqltext.Token) string {
	if name(next) != "" && !next.Is("where", "order", "group", "having", "limit", "offset", "fetch", "join", "left", "right", "inner",
		"full", "cross", "natural", "on", "using", "union", "except", "intersect", "into", "loop", "for", "window") {
		return ""
	}
	return " pg_prepared_xacts"
}

func (r *rewriter) renameTransaction(statement tokens) {
	if id := at(statement, 2); sqltext.Classify(statement) == sqltext.TwoPhase && id.Kind == sqltext.String {
		r.prepares = true
		r.replace(statement[2:3], sqltext.Quote(r.database.Name()+" "+id.Value()))
	}
}
