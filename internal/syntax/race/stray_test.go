package race

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
)

func TestNothingIsDroppedInSilence(t *testing.T) {
	const ownLine = "a line of its own"
	for line, want := range map[string]string{
		"UPDATE t SET n = 1; -- @never an update is lost": ownLine,
		"INSERT INTO t VALUES (1); -- @catch 23505":       ownLine,
		"SELECT 1 --@Retry: 40001":                        ownLine,
		"SELECT 1; -- why -- @crash":                      ownLine,
		"/* a */ -- @never x":                             ownLine,
		`SELECT 1 \gset -- @catch 23505`:                  ownLine,
		`\fail it's wrong -- @session b`:                  ownLine,
		`\echo hello -- @crash`:                           ownLine,
		"-- @session b -- @retry 40001":                   ownLine,
		"-- @session b @retry 40001":                      ownLine,
		"-- @param a 1 -- @param b 2":                     ownLine,
		"-- ＠never x":                                     ownLine,
		"-- \u3164@never x":                               ownLine,
		"\u2060-- @never x":                               "U+2060",
		"\u200e-- @never x":                               "U+200E",
		"\u00ad-- @never x":                               "U+00AD",
		"\x01-- @never x":                                 "U+0001",
		"-- a note\u2028-- @never x":                      "U+2028",
		"-- @param who ‘Ann’":                             "U+2018",
		"-- @param who “Ann Lee”":                         "U+201C",
		"-- @param stock 10\u200b":                        "U+200B",
		"-- @check who=‘Ann’\n-- @param who Bob":          "U+2018",
		`\effect ‘mail’`:                                  "U+2018",
	} {
		_, err := Parse("race.sql", []byte("-- @session s\nSELECT 0;\n"+line+"\nSELECT 2;"), nil)
		if mistake, ok := errors.AsType[*Mistake](err); !ok || mistake.Pos.Line != 3 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want line 3: %s", line, err, want)
		}
	}

	files := fstest.MapFS{"rules.sql": {Data: []byte("-- @param x the id\n-- @never x\nSELECT 1;")}}
	if _, err := Parse("race.sql", []byte("-- @setup\n\\i rules.sql"), files); err == nil || !strings.HasPrefix(err.Error(), "rules.sql:2: ") {
		t.Errorf("a rule in an included file: %v", err)
	}
}

func TestWhatOnlyResemblesAStrayDirective(t *testing.T) {
	for line, rules := range map[string]int{
		"-- \u200b@never x":                      1,
		"-- -- @never x":                         0,
		"-- a rule is written -- @never x":       0,
		"SELECT 1; -- @ann asked, see @never":    0,
		"SELECT 1; -- @show.example.com":         0,
		"SELECT '-- @never x' AS می\u200cخواهم;": 0,
		"-- @param who O’Brien":                  0,
		"-- @param who '‘Ann’'":                  0,
	} {
		if got := mustParse(t, "-- @session s\nSELECT 0;\n"+line+"\nSELECT 2;").Strategies[0].Nevers; len(got) != rules {
			t.Errorf("%q has %d rules, want %d", line, len(got), rules)
		}
	}
}
