package confine

import (
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

func isRoleStatement(statement tokens) bool {
	return at(statement, 0).Is("create", "alter", "drop") && at(statement, 1).Is("role", "user", "group") &&
		(!at(statement, 2).Is("mapping") || !at(statement, 3).Is("for", "if"))
}

// CreatesRoles reports whether sql may create a role, also in a block or a function.
var CreatesRoles = regexp.MustCompile(`(?i)\bcreate\s+(role|user|group)\b`).MatchString

// roleStatement takes note of the roles that a statement makes, and reports whether it may run.
func (r *rewriter) roleStatement(statement tokens) bool {
	rest := skipIf(statement[2:])
	names := list(rest)
	r.noteRoleChange()
	if !statement[0].Is("alter") {
		// A role that is dropped is claimed too: it is never the user's role of that name that goes.
		if !r.partial || len(rest) > 1 && !rest[1].Is("%") { // or the next piece may continue the name
			r.claim(names...)
		}
		return true
	}
	switch action := rest[min(1, len(rest)):]; {
	case r.ownsRoles(names):
		if at(action, 0).Is("rename") {
			r.claim(name(at(action, 2)))
		}
		return true
	case r.partial:
		return false
	case at(action, 0).Is("set", "reset"): // the setting then goes with the database
		r.surround(rest[:1], "", " IN DATABASE "+r.database.Name())
		return true
	default:
		return at(action, 0).Is("in") && r.isDatabase(name(at(action, 2)))
	}
}

func (r *rewriter) noteRoleChange() { r.changesRoles = r.changesRoles || r.started || r.stored }

func (r *rewriter) claim(names ...string) {
	for _, name := range names {
		if name != "" && r.roles[name] == "" {
			r.roles[name] = r.database.ClaimRole(name)
		}
	}
}

func (r *rewriter) ownsRoles(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return r.roles[name] == "" && !strings.HasSuffix(name, r.database.RoleSuffix())
	})
}

// renamed returns the server's name for a role, if that differs.
func (r *rewriter) renamed(token sqltext.Token) (string, bool) {
	role, ok := r.roles[token.Value()]
	return role, ok && role != token.Value()
}

// roleWords returns the words after which a statement names roles. A schema or
// a table often has a role's name, so the name alone is not enough.
func roleWords(statement tokens) []string {
	verb, object := statement[0], at(statement, 1)
	switch {
	case isRoleStatement(statement):
		return []string{"role", "user", "group", "exists", "admin"}
	case verb.Is("grant", "revoke") && find(statement, "on") < 0:
		return []string{"grant", "revoke", "for", "to", "from", "by", "group"}
	case verb.Is("grant", "revoke"), verb.Is("alter") && object.Is("default"):
		return []string{"to", "from", "by", "group", "role", "user"}
	case object.Is("owned"):
		return []string{"by", "to"}
	case object.Is("policy") && !sqltext.Has(statement, "rename"):
		return []string{"to"}
	case object.Is("user"): // a mapping
		return []string{"for"}
	}
	return nil
}

// listStart is the index of the token before the list of which i is an item.
func listStart(statement tokens, i int) int {
	for at(statement, i-1).Is(",") {
		i -= 2
	}
	return i - 1
}

// isRolePlace reports whether the token at i stands where the grammar wants a role.
func isRolePlace(statement tokens, i int) bool {
	lead := listStart(statement, i)
	before, earlier := at(statement, lead), at(statement, lead-1)
	if before.Is("to", "=") && earlier.Is("role", "session_authorization") { // SET role = x
		return at(statement, lead-2).Is("set", "local", "session") && !sqltext.Classify(statement).In(sqltext.Write, sqltext.Query)
	}
	return before.Is(roleWords(statement)...) || before.Is("authorization") ||
		before.Is("to") && (earlier.Is("owner") && !sqltext.Has(statement, "rename") || earlier.Is("rename") && isRoleStatement(statement)) ||
		before.Is("role") && earlier.Is("set", "local", "session", "on")
}

func (r *rewriter) renameRoles(statement tokens) {
	if len(r.roles) == 0 {
		return
	}
	for i, token := range statement {
		role, ok := r.renamed(token)
		// The role "user" or "admin" is not the keyword.
		if ok && !token.Is("user", "group") && (isRolePlace(statement, i) || r.partial && listStart(statement, i) == 0 && statement[0].Is("to")) {
			r.replace(statement[i:i+1], `"`+strings.ReplaceAll(role, `"`, `""`)+`"`)
			if token.Kind != sqltext.String && i == 3 && statement[1].Is("schema") && statement[2].Is("authorization") {
				r.surround(statement[1:2], "", " "+token.Text) // the schema would be named after the role
			}
		}
	}
}

// namesRole reports whether a column or a function takes a role's name as text.
func namesRole(word string) bool {
	return slices.Contains([]string{"rolname", "usename", "groname", "grantee", "regrole", "to_regrole", "pg_has_role", "set_config"}, word) ||
		strings.HasPrefix(word, "has_") && strings.HasSuffix(word, "_privilege")
}

func isCurrentUser(token sqltext.Token) bool {
	return token.Is("current_user", "current_role", "session_user")
}

// roleExpression keeps a query from seeing that a role has another name on the server.
func (r *rewriter) roleExpression(statement tokens, i int) {
	token := statement[i]
	if len(r.roles) == 0 || token.Kind != sqltext.String && !isCurrentUser(token) || isRolePlace(statement, i) {
		return
	}
	lead := listStart(statement, i)
	for at(statement, lead).Is("(", "=", "<>", "in") {
		lead--
	}
	taker := name(at(statement, lead))
	wantsRole := namesRole(taker) || at(statement, i+1).Is("::") && at(statement, i+2).Is("regrole")
	switch { // of a function's arguments, only one is the role
	case taker == "set_config":
		wantsRole = strings.EqualFold(at(statement, i-2).Value(), "role")
	case strings.HasPrefix(taker, "has_"):
		wantsRole = wantsRole && at(statement, i-1).Is("(") && at(statement, i+3).Is(",")
	}
	role, renamed := r.renamed(token)
	switch suffix := r.database.RoleSuffix(); {
	case token.Kind == sqltext.String:
		if renamed && wantsRole {
			r.replace(statement[i:i+1], sqltext.Quote(role))
		}
	case wantsRole || at(statement, i-1).Is("as", ".") || !r.renamesRoles():
	case sqltext.Classify(statement) == sqltext.Query: // the column keeps its name
		r.replace(statement[i:i+1], "(SELECT replace("+token.Text+", '"+suffix+"', '')::name AS "+token.Text+")")
	default:
		r.replace(statement[i:i+1], "CAST(replace("+token.Text+", '"+suffix+"', '') AS name)")
	}
}

func (r *rewriter) renamesRoles() bool {
	for name, role := range r.roles {
		if name != role {
			return true
		}
	}
	return false
}
