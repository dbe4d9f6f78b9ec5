package program

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strconv"
	"strings"

	"racedemo/internal/testbed"
	"racedemo/internal/workers/proxy"
)

// environment is the variables that a process is given, by name.
type environment map[string]string

var (
	// databaseVariable matches such names as DB_READ_HOST and POSTGRES_PASSWORD.
	databaseVariable = regexp.MustCompile(`^(?:DB|DATABASE|POSTGRES|POSTGRESQL|PG)_(?:\w+_)?([A-Z]+)$`)
	// givenVariable matches the variables that are filled in where a command names them.
	givenVariable = regexp.MustCompile(`\$(?:(RACEDEMO_\w+|PORT)\b|\{(RACEDEMO_\w+|PORT)\})`)
)

// environment is racedemo's own, with everything that could lead to another
// database pointed at the proxy. A variable is overridden rather than removed
// where it can be, or a .env file or a default would take its place.
func (p *Program) environment(s *testbed.Testbed, listener *proxy.Proxy) environment {
	user, database, port := s.Database.Config(s.Settings).User, s.Database.Name(), strconv.Itoa(listener.Port())
	to := target{port, database, p.password}
	url := to.url("postgresql")
	parts := map[string]string{
		"HOST": proxy.Host, "HOSTNAME": proxy.Host, "PORT": port, "SOCKET": "", "URL": url, "DSN": url,
		"DATABASE": database, "NAME": database, "DB": database,
		"USER": user, "USERNAME": user, "PASSWORD": p.password, "PASS": p.password,
	}
	redirect := func(name, value string) (string, bool) {
		if redirected, ok := to.redirect(value); ok {
			return redirected, true
		}
		if match := databaseVariable.FindStringSubmatch(name); match != nil {
			part, ok := parts[match[1]]
			return part, ok
		}
		return "", false
	}
	env := environment{"DATABASE_URL": url, "DB_URL": url}
	for name, value := range dotenv() { // a variable that is set outranks the file, in nearly every framework
		if redirected, ok := redirect(name, value); ok && !strings.HasPrefix(name, "RACEDEMO_") {
			env[name] = redirected
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch redirected, ok := redirect(name, value); {
		case strings.HasPrefix(name, "RACEDEMO_"):
		case ok:
			env[name] = redirected
		case !strings.HasPrefix(name, "PG"):
			env[name] = value
		}
	}
	for _, name := range []string{"HOST", "PORT", "DATABASE", "USER", "PASSWORD"} {
		env["PG"+name], env["DB_"+name] = parts[name], parts[name]
	}
	for name, value := range s.Params {
		env["RACEDEMO_PARAM_"+strings.ToUpper(name)] = value.Text
	}
	direct := strings.TrimPrefix(env["no_proxy"]+",localhost,"+proxy.Host, ",")
	maps.Copy(env, environment{
		"PGSSLMODE": "disable", "no_proxy": direct,
		"PYTHONUNBUFFERED": "1", // or its effects would all come at its exit
		"DB_CONNECTION":    "pgsql", "DB_USERNAME": user, "DB_NAME": database,
	})
	return env
}

func (e environment) list() []string {
	var variables []string
	for name, value := range e {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// fill writes racedemo's variables into a command, which no shell reads.
func (e environment) fill(command []string) []string {
	filled := make([]string, len(command))
	for i, word := range command {
		filled[i] = givenVariable.ReplaceAllStringFunc(word, func(reference string) string {
			if value, ok := e[strings.Trim(reference, "${}")]; ok {
				return value
			}
			return reference
		})
	}
	return filled
}

const readVariables = "have it read DATABASE_URL; or PGHOST, PGPORT, PGUSER, PGPASSWORD and PGDATABASE;\n" +
	"or DB_HOST, DB_PORT, DB_USERNAME, DB_PASSWORD and DB_DATABASE"

func neverConnected(who, output string) error {
	return fmt.Errorf("%s never reached racedemo's database\n%s%s", who, readVariables, quoted(output))
}
