package race

import (
	"fmt"
	"strings"
	"testing"

	"racedemo/internal/syntax/expr"
)

// outline writes commands in one line.
func outline(body []Command) string {
	var parts []string
	for _, command := range body {
		text := "retry"
		switch c := command.(type) {
		case *Statement:
			if text = c.SQL; c.Gset {
				text += " -> " + c.Prefix + "*"
			}
		case *If:
			text = "if"
			for _, branch := range c.Branches {
				text += fmt.Sprintf(" %v {%s}", branch.Condition, outline(branch.Body))
			}
		case *Set:
			text = fmt.Sprintf("%s := %v", c.Name, c.Value)
		case *Sleep:
			text = fmt.Sprintf("sleep %v x %v", c.Amount, c.Unit)
		case *Fail:
			text = "fail " + c.Text
		case *Effect:
			text = "effect " + c.Name
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " | ")
}

func TestSessions(t *testing.T) {
	for source, want := range map[string]string{
		"begin; ;select 1;commit -- done":                       "begin | select 1 | commit",
		"SELECT '\n-- @x;', $$\n-- @y\n$$ /*\n-- @z\n*/;":       "SELECT '\n-- @x;', $$\n-- @y\n$$",
		"SELECT 1; -- @nevermind":                               "SELECT 1",
		"SELECT 1; -- one\n\\gset p_ -- it's\nSELECT 2\\GSET":   "SELECT 1 -> p_* | SELECT 2 -> *",
		`SELECT 1 \gset \\ SELECT 2`:                            "SELECT 1 -> * | SELECT 2",
		`\if :ERROR \fail it's off \elif 1 \else \retry \endif`: "if :ERROR {fail it's off} 1 {} <nil> {retry}",
		"\\if(1)\n\\if 2\nEND\n\\endif\nEND\n\\endif\nEND":      "if (1) {if 2 {END} | END} | END",
		`\set a '--\' /* why */ || 1 -- it's`:                   `a := '--\' || 1`,
		"\\sleep 5ms\n\\sleep 0.5\n\\sleep :worker US":          "sleep 5 x 1ms | sleep 0.5 x 1s | sleep :worker x 1µs",
		"\\fail 'it''s' -- why\n\\fail a -- b":                  "fail it's | fail a -- b",
		"\\effect 'a b'\n\\effect send-mail -- why":             "effect a b | effect send-mail",
		"\\echo it's\n\\set ON_ERROR_STOP on\nEND":              "END",
	} {
		if got := outline(mustParse(t, "-- @session s\n"+source).Strategies[0].Sessions[0].Body); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

const layered = `-- Title
--
-- One
--   two

-- Three
-- @check workers=3, note='a b' -- small
-- @param stock 10  items on the shelf
-- @param note = 'it''s'
-- @expect broken
-- @retry 40001, 40p01
-- @setup
-- Not prose.
SELECT 1;
-- @never shared
SELECT 2;
-- @show
SELECT 3;
-- @session shared
SELECT 4;

-- @strategy a
-- Why,
-- @catch 40001
--
-- and how.
-- @crash
-- @setup
SELECT 5;

-- @strategy b
-- @show
SELECT 6;
-- @never own
SELECT 7;
-- @session own
\set x random(1, :stock)
-- @catch 23505
-- @expect safe
`

func TestStrategiesInherit(t *testing.T) {
	file := mustParse(t, layered)
	got := fmt.Sprintf("%q %q %v %v\n", file.Title, file.Description, file.Params, file.Check)
	for _, s := range file.Strategies {
		session := s.Sessions[0]
		got += fmt.Sprintf("%s %q %s crash=%v setup=%d nevers=%d %s %s retry=%v catch=%v random=%v stock=%v\n",
			s.Name, s.About, s.Expect, s.Crash, len(s.Setup), len(s.Nevers), s.Show.SQL,
			session.Name, session.Retry, session.Catch, session.Random(nil), session.Reads("stock"))
	}
	want := `"Title" "One\n  two\n\nThree" [{stock {2 10 0} items on the shelf} {note {3 it's 0} }] {3 map[note:{3 a b 0}]}
a "Why,\n\nand how." broken crash=true setup=2 nevers=1 SELECT 3 shared retry=[40P01] catch=[40001] random=false stock=false
b "" safe crash=false setup=1 nevers=2 SELECT 6 own retry=[40001 40P01] catch=[23505] random=true stock=true
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if only := mustParse(t, "-- @setup").Strategies; len(only) != 1 || only[0].Name != "default" {
		t.Errorf("a file with no strategy has %+v", only)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestChoices(t *testing.T) {
	file := mustParse(t, layered)
	if got, _ := file.Select([]string{"b", "a", "b"}); len(got) != 2 || got[0].Name != "b" {
		t.Errorf("selected %+v", got)
	}
	_, err := file.Select([]string{"c"})
	wantError(t, err, "choose from: a, b")

	if got, _ := file.Values(file.Check, nil); got["stock"] != expr.Int(10) || got["note"] != expr.String("a b") {
		t.Errorf("at the check size: %v", got)
	}
	if got, _ := file.Values(file.Check, map[string]string{"note": "1e3"}); got["note"] != expr.String("1e3") {
		t.Errorf("text that looks like a number: %v", got)
	}
	for name, want := range map[string]string{"stock": "must be a number", "x": "choose from: stock, note", "workers": "--workers"} {
		_, err := file.Values(Size{}, map[string]string{name: "1; DROP"})
		wantError(t, err, want)
	}
}

func TestInline(t *testing.T) {
	file := mustParse(t, "-- @session s\nSELECT a, text, nothing \\gset\nSELECT 1-:a, :'a', :text::text, :'nothing', ':a' LIMIT:nothing")
	statement := file.Strategies[0].Sessions[0].Body[1].(*Statement)
	values := map[string]expr.Value{"a": expr.Int(-1), "text": expr.String(`'; \`), "nothing": {}}
	lookup := func(name string) (expr.Value, bool) { value, ok := values[name]; return value, ok }
	got, err := statement.Inline(lookup)
	if want := `SELECT 1-(-1), '-1', E'''; \\'::text, NULL, ':a' LIMIT NULL`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	delete(values, "text")
	_, err = statement.Inline(lookup)
	wantError(t, err, "race.sql:3: unknown variable :text")
}

func BenchmarkOneLongLine(b *testing.B) {
	source := "-- @session s\n" + strings.Repeat(`\if 1 \fail a \else \retry \endif `, 30_000)
	for b.Loop() {
		mustParse(b, source)
	}
}

func TestADrawWithOneValueIsNotRandom(t *testing.T) {
	file, err := Parse("test.sql", []byte("-- @param rows 1\n-- @session a\n\\set id random(1, :rows)\nSELECT :id;"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for rows, want := range map[string]bool{"1": false, "2": true} {
		params, _ := file.Values(file.Check, map[string]string{"rows": rows})
		if got := file.Strategies[0].Sessions[0].Random(params); got != want {
			t.Errorf("with %s rows: got %v", rows, got)
		}
	}
}
