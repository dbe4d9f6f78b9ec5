package race

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"racedemo/internal/syntax/expr"
)

func write(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// setup returns the SQL that the first strategy's setup sends, with 1 for every param.
func setup(t *testing.T, file *File, err error) string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var sent strings.Builder
	for _, statement := range file.Strategies[0].Setup {
		sql, err := statement.Inline(func(string) (expr.Value, bool) { return expr.Int(1), true })
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&sent, "%s;\n%s", sql, statement.CopyData)
	}
	return sent.String()
}

func TestIncludesAreFound(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, map[string]string{
		"my dir/race.sql":    "-- @param p 5\n-- @setup\n\\i a.sql\n\\ir a.sql; -- note\n\\i sub/b c.sql\n\\ir 'sub/b c.sql'",
		"a.sql":              "SELECT :p, a[:n]",
		"my dir/a.sql":       "-- @session comment\nSELECT 'beside';",
		"my dir/sub/b c.sql": "\\ir ../a.sql",
	})
	file, err := Load("my dir/race.sql")
	if got := setup(t, file, err); got != "SELECT 1, a[:n];\n"+strings.Repeat("SELECT 'beside';\n", 3) {
		t.Errorf("got\n%s", got)
	}
	if got := file.Strategies[0].Setup[1]; !got.Included || got.Pos != (Pos{"my dir/a.sql", 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{
		"large.sql": strings.Repeat(" ", maxFileBytes+1), "huge.sql": "", "dir/a.sql": `\ir ../dir/a.sql`,
		"deep66": "", "wide20": "",
	}
	for i := 1; i < 66; i++ {
		files[fmt.Sprint("deep", i)] = fmt.Sprintf(`\i deep%d`, i+1)
	}
	for i := range 20 {
		files[fmt.Sprint("wide", i)] = strings.Repeat(fmt.Sprintf("\\i wide%d\n", i+1), 2)
	}
	write(t, files)
	if err := os.Truncate("huge.sql", maxIncludedBytes+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"large.sql": "at most 1 MiB", "dir": "directory", os.DevNull: "not a regular file"} {
		_, err := Load(name)
		wantError(t, err, want)
	}
	for name, want := range map[string]string{
		"huge.sql": "at most 256 MiB", "dir": "directory", os.DevNull: "not a regular file", "race.sql": "cycle",
		"dir/a.sql": "cycle", "deep2": "more than 64 deep", "wide0": "more than 10000 files",
	} {
		write(t, map[string]string{"race.sql": "-- @setup\n\\i " + name})
		_, err := Load("race.sql")
		wantError(t, err, want)
	}
}

func TestDumpsReadTheSameIncludedOrPasted(t *testing.T) {
	for _, name := range []string{"pg13-clean-inserts.dump", "pg15-plain.dump", "pg18-create.dump"} {
		source, dumps := []byte("-- @setup\n\\i "+name+"\n"), os.DirFS("testdata")
		file, err := Parse("race.sql", source, dumps)
		included := setup(t, file, err)
		if kept := regexp.MustCompile(`\bapp\b|OWNER|GRANT|REVOKE|DATABASE|DROP|SUBSCRIPTION|tablespace|lo_unlink`).FindString(included); kept != "" {
			t.Errorf("%s keeps %s", name, kept)
		}
		for _, want := range []string{"$$ :worker /*", "tags[:", "ADD CONSTRAINT empty_id_fkey", "CREATE RULE", "CREATE TRIGGER"} {
			if !strings.Contains(included, want) {
				t.Errorf("%s loses %s", name, want)
			}
		}

		dump, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		file, err = Parse("race.sql", fmt.Appendf(nil, "-- @setup\n%sGRANT mine;", dump), nil)
		if pasted := setup(t, file, err); pasted != included+"GRANT mine;\n" {
			t.Errorf("%s, pasted:\n%s", name, pasted)
		}
		standalone, err := Standalone(source, dumps)
		if err != nil {
			t.Fatal(err)
		}
		file, err = Parse("race.sql", standalone, nil)
		if got := setup(t, file, err); got != included {
			t.Errorf("%s, standalone:\n%s", name, got)
		}
	}
}

func TestIncludedStatements(t *testing.T) {
	const unchanged = "="
	for sql, want := range map[string]string{
		"alter table t owner to app":          "",
		"ALTER INDEX i SET TABLESPACE fast":   "",
		"SET ROLE app":                        "",
		"ALTER ROLE app PASSWORD 'x'":         "",
		"ALTER TABLE t ADD a int, OWNER TO b": "ALTER TABLE t ADD a int;\n",
		"CREATE SCHEMA public":                "CREATE SCHEMA IF NOT EXISTS public;\n",
		"COPY t FROM stdin;\r\na;'\r\n\\.":    "COPY t FROM stdin;\na;'\n",

		"ALTER TABLE t RENAME COLUMN owner TO author": unchanged,
		"CREATE TABLE role (begin int, \"end\" int)":  unchanged,
		"DROP TABLE t": unchanged,
		"CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)":                      unchanged,
		"CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN t.end THEN 1 END; END":      unchanged,
		"CREATE FUNCTION begin() RETURN CASE WHEN true THEN 1 END;\nSELECT 1 AS stdin": unchanged,
	} {
		if want == unchanged {
			want = sql + ";\n"
		}
		file, err := Parse("race", []byte("-- @setup\n\\i s.sql"), fstest.MapFS{"s.sql": {Data: []byte(sql)}})
		if got := setup(t, file, err); got != want {
			t.Errorf("%s\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestStandalone(t *testing.T) {
	schema := fstest.MapFS{"s.sql": {Data: []byte("-- @author me\nSELECT\n-- @x\n1 -- one")}}
	got, err := Standalone([]byte("-- @setup\n\\i s.sql\nSELECT 2"), schema)
	if want := "-- @setup\n-- -- @author me\nSELECT\n-- -- @x\n1; -- one\nSELECT 2"; string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
