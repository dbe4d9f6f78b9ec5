package session

import (
	"regexp"

	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

var (
	placeholder    = regexp.MustCompile(`\$\d|[=<>(,]\s*(\?|%s|%\(\w+\)s)`)
	lockedCount    = regexp.MustCompile(`(?is)\b(count|sum|min|max)\s*\(.*\bfor\s+(update|share|no\s+key|key)\b`)
	quotedVariable = regexp.MustCompile(`(?s)^\$.*[\s=(,]:[A-Za-z]`)
)

// LockedCountHint follows the error for count(*) ... FOR UPDATE.
const LockedCountHint = "\na count cannot be locked, and locking the counted rows would not stop a new one from being added\n" +
	"lock a row that every writer needs, such as the parent, and count in the next statement"

// hint names the likely cause of an error, on a line of its own, if it is a common one.
func hint(s *race.Statement, sqlState string) string {
	const syntaxError, tooFewParameters, unsupported = "42601", "08P01", "0A000"
	if sqlState == unsupported && lockedCount.MatchString(s.SQL) {
		return LockedCountHint
	}
	if sqlState != syntaxError && sqlState != tooFewParameters {
		return ""
	}
	for _, token := range sqltext.Tokens(s.SQL) {
		if token.Kind == sqltext.String && quotedVariable.MatchString(token.Text) {
			return "\nvariables are not filled in between $$ and $$; make it a function, and pass them as arguments"
		}
	}
	if placeholder.MatchString(s.SQL) {
		return "\nreplace a driver's placeholder, such as $1, ? or %s, with a value or a :variable"
	}
	return ""
}
