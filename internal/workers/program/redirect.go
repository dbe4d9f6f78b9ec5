package program

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/workers/proxy"
)

// target is the proxy, as a connection string names it.
type target struct{ port, database, password string }

const targetUser = "racedemo"

var (
	urlForm  = regexp.MustCompile(`(?i)^((?:[\w-]+:)*(?:postgres|postgresql|pgsql|postgis|ecto)(?:\+\w+)?)://`)
	jdbcForm = regexp.MustCompile(`^(jdbc:(?:[\w-]+:)*?postgresql):`)
	// query passes over a ? in a password, which no NAME= follows.
	query = regexp.MustCompile(`\?[\w.%-]+=.*`)
	// pair is a keyword and its value, in libpq's form or PDO's.
	pair        = regexp.MustCompile(`(\w+)\s*=\s*('(?:\\.|[^'\\])*'|[^\s;]*)`)
	keywordForm = regexp.MustCompile(`^\s*(` + pair.String() + `\s*)+$`)
	// namesDatabase tells libpq's keywords from any other list of pairs.
	namesDatabase = regexp.MustCompile(`(^|\s)(dbname|sslmode)\s*=`)
	// addressOption matches the options that choose a server, or that the proxy cannot meet.
	addressOption = regexp.MustCompile(`(?i)^(host|hostaddr|port|dbname|database|user|username|password|passfile|service|` +
		`socket\w*|unix_?sock\w*|cloudSqlInstance|ssl\w*|requiressl|gssencmode|channel_?binding|require_?auth|replication)$`)
)

func (t target) url(scheme string) string {
	return fmt.Sprintf("%s://%s:%s@%s:%s/%s", scheme, targetUser, t.password, proxy.Host, t.port, t.database)
}

// redirect points a PostgreSQL connection string at the proxy, keeping its form
// and its options. It reports false for any other text.
func (t target) redirect(value string) (string, bool) {
	options := keepOptions(strings.Split(strings.TrimPrefix(query.FindString(value), "?"), "&"))
	login := []string{"user=" + targetUser, "password=" + t.password}
	address := []string{"host=" + proxy.Host, "port=" + t.port}
	if match := jdbcForm.FindStringSubmatch(value); match != nil {
		return fmt.Sprintf("%s://%s:%s/%s?%s", match[1], proxy.Host, t.port, t.database, strings.Join(append(login, options...), "&")), true
	}
	if match := urlForm.FindStringSubmatch(value); match != nil {
		return strings.TrimSuffix(t.url(match[1])+"?"+strings.Join(options, "&"), "?"), true
	}
	pairs := keepOptions(pair.FindAllString(value, -1))
	switch {
	case strings.HasPrefix(value, "pgsql:") && strings.Contains(value, "="):
		// Before PHP 8.4, the password that is passed to PDO outranks this one.
		return "pgsql:" + strings.Join(slices.Concat(address, []string{"dbname=" + t.password}, login, pairs), ";"), true
	case keywordForm.MatchString(value) && namesDatabase.MatchString(value):
		return strings.Join(slices.Concat(address, []string{"dbname=" + t.database}, login, pairs), " "), true
	}
	return value, false
}

func keepOptions(options []string) []string {
	var kept []string
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		name, _ = url.QueryUnescape(strings.TrimSpace(name))
		switch {
		case strings.EqualFold(name, "sslmode"): // without it, some drivers insist on TLS
			kept = append(kept, name+"=disable")
		case name != "" && !addressOption.MatchString(name):
			kept = append(kept, option)
		}
	}
	return kept
}

// dotenvFiles are read by most frameworks in development. A later one outranks an earlier one.
var dotenvFiles = []string{".env", ".env.development", ".env.local", ".env.development.local"}

var (
	dotenvLine      = regexp.MustCompile(`(?m)^\x{feff}?[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?[ \t\r]*$)`)
	dotenvReference = regexp.MustCompile(`\$\{\w+\}`)
)

// dotenv reads the variables of the current folder's .env files. It passes
// over lines that it does not understand, since each framework has its own dialect.
func dotenv() environment {
	variables := environment{}
	for _, name := range dotenvFiles {
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() { // a secrets manager's pipe would block
			continue
		}
		text, _ := os.ReadFile(name) // the program could not read it either
		for _, match := range dotenvLine.FindAllStringSubmatch(string(text), -1) {
			variables[match[1]] = match[3] + dotenvReference.ReplaceAllStringFunc(match[2]+match[4], func(reference string) string {
				name := strings.Trim(reference, "${}")
				return cmp.Or(os.Getenv(name), variables[name])
			})
		}
	}
	return variables
}
