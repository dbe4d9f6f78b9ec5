package confine

import (
	"regexp"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// maxDepth bounds the nesting of code in strings.
const maxDepth = 16

// code confines what a statement holds as text, or loads from a library.
func (r *rewriter) code(statement tokens) {
	verb, object := statement[0], at(statement, 1)
	if object.Is("or") { // OR REPLACE
		object = at(statement, 3)
	}
	switch {
	case verb.Is("do"):
		r.body(statement, r.stored)
	case verb.Is("create") && object.Is("function", "procedure"):
		r.body(statement, true)
	case verb.Is("execute") && r.inBody && len(statement) > 1:
		r.execute(statement[1:])
	case verb.Is("create", "alter") && object.Is("extension") && !r.partial:
		if extension := at(skipIf(statement[2:]), 0); remoteLibrary.MatchString(extension.Value()) || sqltext.Has(statement, "cascade") {
			text := r.sql[verb.Offset:statement[len(statement)-1].End()]
			r.replace(statement, "DO "+dollarQuote("DECLARE command text; BEGIN "+text+"; "+disconnect+" END"))
		}
	}
}

// disconnect keeps an extension's objects, so that a dump loads, and makes each use of them fail.
var disconnect = `FOR command IN
	SELECT format('ALTER FOREIGN DATA WRAPPER %I NO HANDLER', fdwname) FROM pg_catalog.pg_foreign_data_wrapper WHERE fdwhandler <> 0
	UNION ALL
	SELECT format('CREATE OR REPLACE FUNCTION %s.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', pronamespace::regnamespace, proname,
		pg_get_function_arguments(oid), pg_get_function_result(oid), format(` + sqltext.Quote(raise("%s()")) + `, proname))
	FROM pg_catalog.pg_proc WHERE oid >= 16384 AND probin ~ ` + sqltext.Quote(remoteLibrary.String()) + ` AND probin !~ '_fdw'
	AND prorettype NOT IN ('fdw_handler'::regtype, 'language_handler'::regtype) AND proname !~ 'validator$'
LOOP EXECUTE command; END LOOP;`

// untrusted matches the languages whose functions can open files and sockets.
var untrusted = whole(`(plpython\d?u|plperlu|pltclu|plluau|pljavau|plsh|plr|plproxy)`)

// body confines the code of a DO block or a function.
func (r *rewriter) body(statement tokens, stored bool) {
	language, languageAt := "plpgsql", -1
	for i := range statement {
		isName := at(statement, i-1).Is("function", "returns", "setof", ".", "(", ",")
		if statement[i].Is("language") && i+1 < len(statement) && !isName && find(statement[:i+1], "language") >= 0 {
			language, languageAt = strings.ToLower(statement[i+1].Value()), i+1
		}
	}
	for i, token := range statement {
		if token.Kind != sqltext.String || i == languageAt || !statement[0].Is("do") && !statement[i-1].Is("as") {
			continue
		}
		switch {
		case untrusted.MatchString(language), language == "c" && remoteLibrary.MatchString(token.Value()):
			end := i + 1
			if at(statement, end).Is(",") { // the library's symbol
				end = min(end+2, len(statement))
			}
			r.replace(statement[i:end], dollarQuote(raise("code in the language "+language)))
			r.replace(statement[languageAt:languageAt+1], "plpgsql")
		case language == "plpgsql" || language == "sql":
			r.nested(token, rewriter{inBody: language == "plpgsql", stored: stored})
		}
	}
}

// nested confines the SQL in a string.
func (r *rewriter) nested(literal sqltext.Token, inner rewriter) {
	inner.Scope, inner.sql, inner.depth = r.Scope, literal.Value(), r.depth+1
	if inner.depth > maxDepth {
		r.replace(tokens{literal}, dollarQuote(raise("code that is nested this deep")))
	} else if confined := inner.rewrite(); confined != inner.sql {
		r.replace(tokens{literal}, " "+dollarQuote(confined))
	}
}

var (
	// plainCommand matches the start of a command that cannot reach outside, unless it names one of reaching.
	plainCommand = regexp.MustCompile(`(?i)^\s*(select|insert|update|delete|with|lock|truncate)\s`)
	reaching     = regexp.MustCompile(`(?i)pg_|lo_export|;`)
)

// execute confines PL/pgSQL's EXECUTE. A command that is put together at run time is checked then.
func (r *rewriter) execute(command tokens) {
	if end := find(command, "into", "using"); end > 0 {
		command = command[:end]
	}
	if len(command) == 1 && command[0].Kind == sqltext.String {
		r.nested(command[0], rewriter{stored: r.stored})
		return
	}
	text := r.sql[command[0].Offset:command[len(command)-1].End()]
	first := command[0]
	if first.Is("format") {
		first = at(command, 2)
	}
	if first.Kind == sqltext.String && plainCommand.MatchString(first.Value()) && !reaching.MatchString(text) {
		return
	}
	for i, token := range command {
		switch role, renamed := r.renamed(token); {
		case token.Kind != sqltext.String:
		case renamed && at(command, i-1).Is(",") && roleCommand.MatchString(text): // as in format('GRANT ... TO %I', 'app')
			r.replace(command[i:i+1], sqltext.Quote(role))
		default:
			r.nested(token, rewriter{stored: r.stored, partial: true})
		}
	}
	allowed := []string{
		`(alter|on)\s+database\s+"?` + r.database.Name() + `"?\s+(?=(set\s+(?!tablespace)|reset|owner|is|to|from))`,
		`(create|alter|drop)\s+user\s+mapping\M`,
		`(create|alter|drop)\s+(role|user|group)\s+(if\s+exists\s+)?"?[^\s",;]*` + r.database.RoleSuffix() + `"?(?!\s*,|\s+rename)`,
		`alter\s+(role|user)\s+\S+\s+in\s+database\s+"?` + r.database.Name() + `\M`,
		`(grant|revoke)\s+"?[^\s",;]*` + r.database.RoleSuffix() + `"?\s+(to|from)\M`,
	}
	if CreatesRoles(text) && r.database.ClaimComputedRoles() || r.claimsComputed {
		r.claimsComputed = true
		r.noteRoleChange()
		allowed = append(allowed, `(create|alter|drop)\s+(role|user|group)\M`, `(grant|revoke)\s+(?![^;]*\mon\M)`)
	}
	r.surround(command, "(SELECT CASE WHEN regexp_replace(regexp_replace(racedemo_sql, "+sqltext.Quote(comments)+", ' ', 'g'), "+
		sqltext.Quote(strings.Join(allowed, "|"))+", 'allowed ', 'gi') ~* "+sqltext.Quote(outsideCommand)+
		// An expression can raise an error only by failing, and this one then quotes its text.
		" THEN ("+sqltext.Quote(Refusal)+" || regexp_replace(racedemo_sql, '(?i)password.*', '') || "+sqltext.Quote(because)+
		")::int::text ELSE racedemo_sql END FROM (SELECT (", ")::text AS racedemo_sql OFFSET 0) racedemo_command)")
}

var roleCommand = regexp.MustCompile(`(?i)\b(to|from|role|user|authorization)\s+%I`)

const (
	comments = `--[^\n]*|/\*([^*]|\*+[^*/])*\*+/`
	// outsideCommand is the rule of outside.go as a pattern for PostgreSQL. It cannot rename, so it refuses more.
	outsideCommand = `(^|;|\m(begin|then|else|loop)\M|\mexecute\s+\S*['$])\s*(` +
		`(create|alter|drop|comment\s+on)\s+(database|system|tablespace|subscription|role|user|group)\M|(reassign|drop)\s+owned\M|` +
		`(grant|revoke)\s+((?![^;]*\mon\M)|[^;]*\mon\s+(database|tablespace|parameter)\M)|copy\s[^;]*\m(program|to)\M|` +
		`(create|alter)\s+(extension\s+(if\s+not\s+exists\s+)?"?` + remoteLibraries + `|foreign\s+data\s[^;]*\mhandler)\M)|` +
		`\m(update|into|delete\s+from)\s+(only\s+)?("?pg_catalog"?\.)?"?` + sharedCatalogs + `\M|` +
		`\m(` + serverFunctions + `|pg_(terminate|cancel)_backend)"?\s*\(|\mlanguage\s+.?(pl\w+u|plsh|plr)\M`
)
