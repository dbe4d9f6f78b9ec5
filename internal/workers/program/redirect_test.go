package program

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRedirectKeepsFormAndOptions(t *testing.T) {
	spell := strings.NewReplacer("URL", "racedemo:pw@127.0.0.1:7/s", "JDBC", "127.0.0.1:7/s?user=racedemo&password=pw")
	for value, want := range map[string]string{
		"postgresql+asyncpg://me:x@db/app?ssl=require":               "postgresql+asyncpg://URL",
		"postgres://me:a?b@a,b/app?options=-c%20x%3D1&sslmode=allow": "postgres://URL?options=-c%20x%3D1&sslmode=disable",
		"postgres:///app?host=/run/db&schema=shop&port=1":            "postgres://URL?schema=shop",
		"r2dbc:pool:postgresql://db/app":                             "r2dbc:pool:postgresql://URL",
		"jdbc:postgresql://db/app?user=me&currentSchema=a&ssl=true":  "jdbc:postgresql://JDBC&currentSchema=a",
		"jdbc:p6spy:postgresql:app":                                  "jdbc:p6spy:postgresql://JDBC",
		"pgsql:host=db;dbname=app;options='-c x=1'":                  "pgsql:host=127.0.0.1;port=7;dbname=pw;user=racedemo;password=pw;options='-c x=1'",
		"host=db password='a b' dbname = app TimeZone=UTC":           "host=127.0.0.1 port=7 dbname=s user=racedemo password=pw TimeZone=UTC",

		"redis://cache/0": "", "mysql:host=db;dbname=app": "", "host=mail port=25": "", "pgsql": "", "jdbc:mysql://db/postgresql": "",
	} {
		if got, ok := (target{"7", "s", "pw"}).redirect(value); ok != (want != "") || ok && got != spell.Replace(want) {
			t.Errorf("%s became %s, %v", value, got, ok)
		}
	}
}

func TestDotenv(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		".env":       "\ufeffA=1\r\nexport B = \"x ${A}\" # note\r\n# C=no\r\nnonsense\r\nD='${A}'\r\nE=a#b # note\r\nF=\r\nG=old",
		".env.local": "G=new\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(environment{"A": "1", "B": "x 1", "D": "${A}", "E": "a#b", "F": "", "G": "new"}, dotenv()); diff != "" {
		t.Error(diff)
	}
}
