package race

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMistakes(t *testing.T) {
	const session = "-- @session s\n"
	for _, c := range []struct {
		source string
		line   int
		want   string
	}{
		{"", 1, "no directives"},
		{"-- title\nSELECT 1;", 2, "outside any section"},
		{"-- @setup\n-- @strategy a\nSELECT 1;", 3, "outside any section"},
		{"-- @setup\n-- @sesion s", 2, "did you mean @session?"},
		{"-- @author me", 1, "the directives are"},
		{"@setup\n", 1, "start the line with -- @"},
		{"-- @setup CREATE TABLE t ();", 1, "takes nothing"},
		{session + "COMMIT; -- @session b", 2, "a line of its own"},
		{session + `\until true`, 2, "needs a statement just before it"},
		{session + "SELECT 1 AS a \\gset\n\\until", 3, "needs an expression"},
		{session + "SELECT 1 AS a \\gset\n\\until :b", 3, "unknown variable :b"},
		{session + `\wait 'a b'`, 2, "one channel's name"},
		{"-- @setup\nSELECT\n'a;\n", 3, "string that starts here"},
		{"-- @setup\nDO $$ x", 2, "never closed"},
		{"-- @setup\n/* /* */", 2, "comment that starts here"},
		{"-- @setup\nSELECT (1;\nSELECT 2;\n" + session, 2, "( that is never closed"},
		{"-- @setup\nCREATE FUNCTION f() BEGIN ATOMIC SELECT 1;", 2, "without its END"},
		{"-- @setup\nCOPY t FROM stdin;\n1\n" + session, 2, "never end"},
		{"-- @setup\nCOPY t FROM stdin; SELECT 1;\n\\.", 2, "nothing may follow"},
		{session + "COPY t FROM stdin;\n\\.", 2, "belongs under -- @setup"},
		{"-- @setup\n\n\xe9", 3, "not valid UTF-8"},
		{"-- @setup\n\x00", 2, "NUL"},
		{"-- @setup\nSELECT ‘a’", 2, "U+2018"},
		{"-- @setup\n\u00a0-- @session s", 2, "U+00A0"},
		{"-- @setup\n\\connect prod", 2, "not allowed"},
		{"-- @setup\nSELECT 1 \\gset", 2, "belongs under a -- @session"},
		{"-- @setup\n\\i gone.sql", 2, "cannot read gone.sql"},
		{"-- @setup\nSELECT :worker", 2, "no value here"},
		{"-- @param stock 1\n-- @never x\nSELECT\n:stok", 4, "did you mean :stock?"},
		{"-- @never\nSELECT 1", 1, "what must never happen"},
		{"-- @never x\n" + session, 1, "needs a query"},
		{"-- @never x\nSELECT 1;\nSELECT 2;", 3, "already has its query"},
		{"-- @never x\nDELETE FROM t", 2, "needs a query"},
		{"-- @show\nSELECT 1\n-- @show", 3, "already a @show"},
		{"-- @param a", 1, "a name and a default"},
		{"-- @param a 'open", 1, "a name and a default"},
		{"-- @param a \"b c\"", 1, "single quotes"},
		{"-- @param a-b 1", 1, "letters, digits"},
		{"-- @param workers 1", 1, "built in"},
		{"-- @param a 1\n-- @param a 2", 2, "already a param"},
		{"-- @check workers=0", 1, "from 1 to 10000"},
		{"-- @check workers=2 workers=3", 1, "twice"},
		{"-- @check 2", 1, "KEY=VALUE"},
		{"-- @check worker=2", 1, "did you mean workers?"},
		{"-- @bench a=many\n-- @param a 1", 1, "must be a number"},
		{"-- @strategy a\n-- @check workers=2", 2, "above the first @strategy"},
		{"-- @strategy", 1, "needs a name"},
		{"-- @strategy a,b", 1, "one word"},
		{"-- @strategy a\n-- @strategy a", 2, "already a strategy"},
		{"-- @expect fine", 1, "broken or safe"},
		{"-- @expect safe\n-- @expect broken", 2, "already an @expect"},
		{session, 1, "does nothing"},
		{session + "END;\n" + session, 3, "already a session"},
		{session + "END;\n-- @strategy a\n" + session + "END;", 1, "never runs"},
		{session + "-- @retry", 2, "at least one"},
		{session + "-- @retry 4001", 2, "not the SQLSTATE"},
		{session + "-- @catch error", 2, "not the SQLSTATE"},
		{session + "-- @retry 40001\n-- @catch 40001", 3, "both"},
		{session + "END;\n-- @show\nSELECT 1;\n-- @retry 40001", 5, "under a @session"},
		{session + "\\if true\n-- @session b\n\\endif", 2, `no \endif`},
		{session + "\\endif", 2, `no \if`},
		{session + "\\if true\n\\else\n\\elif true", 4, `cannot follow the \else`},
		{session + "\\if true\n\\else if false", 3, "takes nothing"},
		{session + "\\if", 2, "needs an expression"},
		{session + "\\if 'a\n'", 2, "never closed"},
		{session + strings.Repeat("\\if true\n", 65), 66, "nested more than 64"},
		{session + "\\elsif true", 2, `did you mean \elif?`},
		{session + "\\i a.sql", 2, "belongs under -- @setup"},
		{session + "SELECT 1 \\gset\n\\gset", 3, "needs a statement"},
		{session + "SELECT 1 \\gset SELECT 2", 2, "only a prefix"},
		{session + "\\set a = 1", 2, "a name and then an expression"},
		{session + "\\set worker 1", 2, "built in"},
		{session + "\\sleep 5 minutes", 2, "us, ms or s"},
		{session + "\\sleep -1", 2, "not negative"},
		{session + "\\fail", 2, "needs some text"},
		{session + "\\effect :worker", 2, "fixed name"},
		{session + "SELECT count(*) AS held FROM t \\gset\n\\if :hled > 0\n\\endif", 3, "did you mean :held?"},
		{session + "SELECT * FROM t \\gset t_\nSELECT :id", 3, "unknown variable :id"},
		{session + "SELECT :row_count", 2, "did you mean :ROW_COUNT?"},
	} {
		_, err := Parse("race.sql", []byte(c.source), nil)
		mistake, ok := errors.AsType[*Mistake](err)
		if !ok || mistake.Pos != (Pos{"race.sql", c.line}) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q\n got %v\nwant line %d: %s", c.source, err, c.line, c.want)
		}
	}
}

func TestVariablesThatMightBeSetAreAccepted(t *testing.T) {
	for query, variable := range map[string]string{
		"SELECT * FROM t": "id", "SELECT t.* FROM t": "id", "SELECT DISTINCT ON (a) * FROM t": "id",
		"UPDATE t SET a = 1 RETURNING *": "id", "WITH x AS (SELECT 1) TABLE t": "id", "CALL p(NULL)": "id",
		"SELECT COUNT(*)": "count", "SELECT 1::int": "int4", `SELECT 1 "Id"`: "Id", "VALUES (1)": "column1",
	} {
		file := mustParse(t, fmt.Sprintf("-- @session s\n%s \\gset p_\nSELECT :p_%s", query, variable))
		if !file.Strategies[0].Sessions[0].Reads("p_" + variable) {
			t.Errorf("%s: :p_%s is not read", query, variable)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(layered)
	f.Add("/* a */\n-- @setup\nCOPY t FROM stdin;\n1\n\\.\n-- Name: a; Type: b; Schema: c\nALTER TABLE a OWNER TO b;")
	f.Add("-- @session s\n\\if on \\fail it's \\else \\sleep 1ms \\endif \\\\ SELECT 1")
	f.Fuzz(func(t *testing.T, source string) {
		file, err := Parse("race.sql", []byte(source), nil)
		if err != nil {
			if mistake, ok := errors.AsType[*Mistake](err); !ok || mistake.Pos.Line < 1 || mistake.Pos.Line > len(source)+1 {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		if len(file.Strategies) == 0 {
			t.Fatal("no strategy")
		}
		if strings.ContainsAny(source, "\r\x00") || source[0] >= 0xfe {
			return
		}
		if diff := treeDiff(file, mustParse(t, strings.ReplaceAll(source, "\n", "\r\n"))); diff != "" {
			t.Fatalf("CRLF differs:\n%s", diff)
		}
	})
}
