package session

import (
	"regexp"

	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

var (
	placeholder    = regexp.MustCompile(`\$\d|[=<>(,]\s*(\?|%s|%\(\w+\)s)`)
	quotedVariable = regexp.MustCompile(`(?s)^\$.*[\s=(,]:[A-Za-z]`)
)

// hint names the likely cause of a syntax error, on a line of its own, if it is a common one.
func hint(s *race.Statement, sqlState string) string {
	const syntaxError, tooFewParameters = "42601", "08P01"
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
