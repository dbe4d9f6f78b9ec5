// Package confine is the one rule that keeps SQL inside its scratch database,
// whether a setup, a rule, a session or a program sends it.
//
// What belongs to the whole server but can be given to one database, such as a
// role, is renamed. Anything else that reaches outside becomes an error that
// PostgreSQL raises, so that a function which is never called does no harm and still loads.
package confine

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"racedemo/internal/syntax/sqltext"
)

type tokens = []sqltext.Token

var at = sqltext.At

// Database is the scratch database, which names and later removes what is made for it.
type Database interface {
	Name() string
	// ClaimRole returns the name under which the database gets a role.
	ClaimRole(name string) string
	// ClaimComputedRoles reports whether it can also have roles whose names are known only at run time.
	ClaimComputedRoles() bool
	// RoleSuffix ends the name of each role that does not keep its own.
	RoleSuffix() string
}

// Scope confines SQL to one database. It is safe for concurrent use.
type Scope struct {
	database Database

	mu             sync.Mutex
	roles          map[string]string // the server's name for each role that the SQL creates
	started        bool
	changesRoles   bool
	prepares       bool
	claimsComputed bool // roles whose names are computed are the database's too
}

// New makes the scope of a database.
func New(database Database) *Scope { return &Scope{database: database, roles: map[string]string{}} }

// Confine returns what to send in place of sql, and whether one of its own statements is refused.
func (s *Scope) Confine(sql string) (confined string, refused bool) {
	if !Concerns(sql) {
		return sql, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		known := len(s.roles)
		r := &rewriter{Scope: s, sql: sql}
		// A role may be named before the statement that creates it.
		if confined = r.rewrite(); len(s.roles) == known {
			return confined, r.refused
		}
	}
}

// Start says that the setup is over, and the workers begin.
func (s *Scope) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
}

// ChangesRoles reports whether workers may change roles, which only a new database undoes.
func (s *Scope) ChangesRoles() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changesRoles
}

// Prepares reports whether there may be prepared transactions.
func (s *Scope) Prepares() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prepares
}

// Concerns is a quick test that is false only for SQL that Confine leaves as it is.
func Concerns(sql string) bool {
	first := true
	for token := range sqltext.NewScanner(sql).All() {
		switch token.Kind {
		case sqltext.Comment:
			continue
		case sqltext.Word, sqltext.QuotedName:
			if name := token.Value(); strings.HasPrefix(name, "pg_") && !strings.Contains(name, "advisory") ||
				name == "lo_export" || namesRole(name) || isCurrentUser(token) {
				return true
			}
		}
		if first && !token.Is(";") && !plainStarts(token) {
			return true
		}
		first = token.Is(";")
	}
	return false
}

func plainStarts(token sqltext.Token) bool {
	return sqltext.Classify(tokens{token}).In(sqltext.Query, sqltext.Write, sqltext.Begin, sqltext.Savepoint, sqltext.Lock, sqltext.Show)
}

// rewriter confines one text: a query, or the body of a function.
type rewriter struct {
	*Scope
	sql     string
	inBody  bool // statements may follow PL/pgSQL's own words
	stored  bool // it is a function's, and may run at any time
	partial bool // it is a piece of a statement, which is checked when it is whole
	depth   int

	edits   []edit
	refused bool
}

type edit struct {
	start, end int
	text       string
}

func (r *rewriter) replace(span tokens, text string) {
	r.edits = append(r.edits, edit{span[0].Offset, span[len(span)-1].End(), text})
}

func (r *rewriter) surround(span tokens, before, after string) {
	start, end := span[0].Offset, span[len(span)-1].End()
	r.edits = append(r.edits, edit{start, start, before}, edit{end, end, after})
}

func (r *rewriter) rewrite() string {
	for _, statement := range sqltext.Statements(r.sql) {
		if r.inBody {
			start := commandStart(statement)
			r.expressions(statement[:start])
			statement = statement[start:]
		}
		if len(statement) > 0 {
			r.statement(statement)
		}
	}
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	written := 0
	for _, e := range r.edits {
		if e.start >= written { // or it lies within what an earlier edit replaced
			out.WriteString(r.sql[written:e.start] + e.text)
			written = e.end
		}
	}
	return out.String() + r.sql[written:]
}

// commandStart passes over what PL/pgSQL puts before a command, such as IF ... THEN.
func commandStart(statement tokens) int {
	start, cases := 0, 0
	for i, token := range statement {
		switch {
		case i == start && (token.Is("execute") || sqltext.Classify(statement[i:]).In(sqltext.DDL, sqltext.Write, sqltext.Copy, sqltext.Query, sqltext.Do)):
			return start
		case token.Is("case") && i > start:
			cases++
		case token.Is("end") && cases > 0:
			cases--
		case token.Is("begin", "loop", "then", "else") && cases == 0:
			start = i + 1
		}
	}
	return start
}

func (r *rewriter) statement(statement tokens) {
	if what := r.outside(statement); what != "" && !r.partial {
		r.refused = true
		r.replace(statement, "DO "+dollarQuote(raise(what)))
		return
	}
	r.renameRoles(statement)
	r.renameTransaction(statement)
	r.expressions(statement)
	r.code(statement)
}

// Refusal begins the message of each error that this package has PostgreSQL raise.
const Refusal = "racedemo refuses "

const because = ", because it reaches outside the scratch database"

// raise is the body of a PL/pgSQL block that fails.
func raise(what string) string {
	return "BEGIN RAISE insufficient_privilege USING MESSAGE = " + sqltext.Quote(Refusal+what+because) + "; END"
}

func dollarQuote(text string) string {
	tag := "$racedemo$"
	for strings.Contains(text+"$", tag) {
		tag = tag[:len(tag)-1] + "_$"
	}
	return tag + text + tag
}

// name is what a word or a quoted name stands for, and "" for any other token.
func name(token sqltext.Token) string {
	if token.Kind != sqltext.Word && token.Kind != sqltext.QuotedName {
		return ""
	}
	return token.Value()
}

// find is the index of the first of the words outside parentheses, or -1.
func find(statement tokens, words ...string) int {
	depth := 0
	for i, token := range statement {
		switch {
		case depth == 0 && token.Is(words...):
			return i
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		}
	}
	return -1
}

// after is what follows the first of the words, or nothing.
func after(statement tokens, words ...string) tokens {
	if i := find(statement, words...); i >= 0 {
		return statement[i+1:]
	}
	return nil
}

// list is the names, with commas between, that the tokens start with.
func list(rest tokens) (names []string) {
	for i := 0; i < len(rest); i += 2 {
		if names = append(names, name(rest[i])); !at(rest, i+1).Is(",") {
			break
		}
	}
	return names
}

// skipIf passes over IF EXISTS and IF NOT EXISTS.
func skipIf(rest tokens) tokens {
	if at(rest, 0).Is("if") {
		return after(rest, "exists")
	}
	return rest
}
