//go:build orm

package fix

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/result"
)

const products = `
CREATE TABLE products (id serial PRIMARY KEY, sku text NOT NULL, stock int NOT NULL DEFAULT 0);
INSERT INTO products (sku, stock) VALUES ('taken', 2), ('other', 2);
CREATE SEQUENCE attempts;
CREATE FUNCTION fail(code text, message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION USING ERRCODE = code, MESSAGE = message; END $$`

// inTransaction is a statement that fails except in a transaction at a level.
func inTransaction(level result.Isolation) string {
	return fmt.Sprintf("SAVEPOINT s'); SEND('SELECT 1 / (current_setting($$transaction_isolation$$) = lower($$%s$$))::int", level.SQL())
}

func TestSpellingsSendWhatTheySay(t *testing.T) {
	const fine = ".* thrown=$"
	type example struct {
		spelling result.Spelling
		body     string // the SQL that stands for ...
		want     string
	}
	examples := []example{
		{spellTransaction, inTransaction(result.ReadCommitted), "SAVEPOINT" + fine},
		{spellLevel(result.RepeatableRead), inTransaction(result.RepeatableRead), "SAVEPOINT" + fine},
		{spellLevel(result.Serializable), inTransaction(result.Serializable), "SAVEPOINT" + fine},
		{spellLevel(result.ReadCommitted), inTransaction(result.ReadCommitted), "SAVEPOINT" + fine},
		{spellForUpdate, "", `where "products"."id" = .* for update` + fine},
		{spellNoKeyUpdate, "", `where "products"."id" = .* for no key update` + fine},
		{spellOrderedLock, "", `"id" in \(.* order by [^,]*"id" asc for update` + fine},
		{spellSorted, "SELECT 1", "SELECT 1; SELECT 1" + fine},
		{spellRelative, "", `set "stock" = [^,]*"stock"(, 0\))? - .* where` + fine},
		{spellConditional, "", `set "stock" = [^,]*"stock"(, 0\))? - .* where .*"stock" >= .* rows=1 thrown=$`},
		{spellConditional, "", `rows=0 thrown=$`},
		{spellUniqueIndex, "", `unique .*\("sku"\)` + fine},
		{spellInsertOrIgnore, "", `on conflict +do nothing.* rows=(0|unset) thrown=$`},
		{spellRaw(`SELECT pg_advisory_xact_lock(7), 'it''s \ "x"'`), "", `pg_advisory_xact_lock\(7\), 'it''s \\ "x"'` + fine},
	}
	for _, framework := range []struct {
		command []string
		send    string
		of      func(result.Spelling) string
		// exception finds, in the spelling of a retry, the words that name what to catch.
		exception string
	}{
		{[]string{"php", "testdata/orm/laravel.php"}, "send", func(s result.Spelling) string { return s.Laravel }, `(QueryException).*'(.*)'`},
		{[]string{"ruby", "testdata/orm/rails.rb"}, "send_sql", func(s result.Spelling) string { return s.Rails }, `rescue (\S+)`},
		{[]string{"/usr/bin/python3", "testdata/orm/django_orm.py"}, "send", func(s result.Spelling) string { return s.Django }, `except (\S+)`},
	} {
		t.Run(framework.command[0], func(t *testing.T) {
			var snippets, wants []string
			add := func(code, body, want string) {
				call := strings.ReplaceAll("SEND('"+body+"')", "SEND", framework.send) + ";"
				if strings.Contains(code, "select_for_update") {
					code = "with transaction.atomic(): " + code
				}
				snippets, wants = append(snippets, strings.Replace(code, " ...", " "+call, 1)), append(wants, want)
			}
			for _, e := range examples {
				add(framework.of(e.spelling), e.body, e.want)
			}
			for code := range retryable {
				fail := fmt.Sprintf("SELECT fail($$%s$$, $$%s$$)", code, map[string]string{deadlock: "deadlock detected"}[code])
				text := framework.of(spellRetry(code))
				if match := regexp.MustCompile(framework.exception).FindStringSubmatch(text); match != nil {
					add(framework.of(spellTransaction), fail, "thrown=.*"+strings.Join(match[1:], " "))
				} else { // it retries by itself
					add(text, fail+" WHERE nextval($$attempts$$) % 3 <> 0", "SELECT fail"+fine)
				}
			}
			for i, got := range runSnippets(t, framework.command, snippets) {
				if !regexp.MustCompile("(?is)" + wants[i]).MatchString(got) {
					t.Errorf("%s\n gives %s\n want %s", snippets[i], got, wants[i])
				}
			}
		})
	}
}

func runSnippets(t *testing.T, words, snippets []string) (sent []string) {
	database := dbtest.Scratch(t)
	conn, err := database.Connect(t.Context(), db.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), products).Close(); err != nil {
		t.Fatal(err)
	}
	c := database.Config(db.Settings{})
	input, _ := json.Marshal(snippets)
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Env = append(os.Environ(), "PGHOST="+c.Host, fmt.Sprint("PGPORT=", c.Port), "PGUSER="+c.User, "PGPASSWORD="+c.Password, "PGDATABASE="+c.Database)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil || json.Unmarshal(output, &sent) != nil || len(sent) != len(snippets) {
		t.Fatalf("%v\n%s", err, output)
	}
	return sent
}
