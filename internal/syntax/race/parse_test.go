package race

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"racedemo/internal/syntax/expr"
)

// cases returns the sample race files by path.
func cases(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir("../../../testdata/cases", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".sql" {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = string(text)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d cases: %v", len(files), err)
	}
	return files
}

func mustParse(t testing.TB, source string) *File {
	t.Helper()
	file, err := Parse("race.sql", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func treeDiff(want, got *File) string {
	source := cmp.Transformer("source", func(e *expr.Expr) string {
		if e == nil {
			return ""
		}
		return e.String()
	})
	return cmp.Diff(want, got, cmpopts.IgnoreUnexported(File{}), cmp.AllowUnexported(Statement{}), source, cmp.Comparer(slices.Equal[[]Part]),
		byIndex[*Strategy](), byIndex[*Session](), byIndex[Command](), byIndex[*Statement]())
}

// byIndex spares cmp from aligning two slices, which doubles its work at each level of a tree.
func byIndex[T any]() cmp.Option {
	return cmp.Transformer("index", func(list []T) map[int]T { return maps.Collect(slices.All(list)) })
}

func TestCasesReadTheSameHoweverSaved(t *testing.T) {
	replace := func(pattern, with string) func(string) string {
		compiled := regexp.MustCompile(pattern)
		return func(s string) string { return compiled.ReplaceAllString(s, with) }
	}
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return encoded
		}
	}
	variants := map[string]func(string) string{
		"CRLF":              replace(`\n`, "\r\n"),
		"CR":                replace(`\n`, "\r"),
		"byte-order mark":   replace(`^`, "\ufeff"),
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
		"no final newline":  replace(`;?\n$`, ""),
		"indented":          replace(`(?m)^-- @`, " \t-- @"),
		"tight":             replace(`(?m)^-- @setup`, "--@Setup"),
		"no-break space":    replace(`(?m)^-- @(\w+) `, "--\u00a0@$1\u00a0"),
		"colon":             replace(`(?m)^-- @\w+`, "$0:"),
		"trailing spaces":   replace(`(?m)^(--|\s*\\).*$`, "$0 \t"),
		"trailing comments": replace(`(?m)^(-- @(se|st|sh|ex|c|re)|.*\\(gset|if|e|s|retry)).*$`, "$0 -- it's a note"),
		"gset after ;":      replace(` \\gset`, `; \gset`),
		"; after commands":  replace(`(?m)^.*\\(gset|endif|set|effect|fail).*$`, "$0;"),
		"no ; before \\":    replace(`;(\n\s*(\\|-- @))`, "$1"),
	}
	for path, source := range cases(t) {
		if strings.Contains(source, `\i `) || strings.Contains(source, `\ir `) {
			continue
		}
		want := mustParse(t, source)
		for name, vary := range variants {
			got, err := Parse("race.sql", []byte(vary(source)), nil)
			if err != nil {
				t.Errorf("%s, %s: %v", path, name, err)
			} else if diff := treeDiff(want, got); diff != "" {
				t.Errorf("%s, %s:\n%s", path, name, diff)
			}
		}
		for _, strategy := range mustParse(t, replace(`(?m)^-- @expect.*\n`, "")(source)).Strategies {
			if strategy.Expect != "" || len(strategy.Sessions) == 0 {
				t.Errorf("%s without @expect: %+v", path, strategy)
			}
		}
	}
}

func TestTheManualsExampleParses(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/race-file.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(manual)[1]
	if file := mustParse(t, string(example)); len(file.Strategies) != 2 {
		t.Errorf("got %d strategies", len(file.Strategies))
	}
}
