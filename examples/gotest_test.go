//go:build apps

package examples_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsGoTest(t *testing.T) {
	page, err := os.ReadFile("../docs/ci.md")
	if err != nil {
		t.Fatal(err)
	}
	const counter = "-- @setup\nCREATE TABLE t AS SELECT 0 AS n;\n-- @never an update is lost\nSELECT FROM t WHERE n <> 2;\n-- @session a\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"races_test.go":             string(regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(page)[1]),
		"testdata/races/atomic.sql": counter + "UPDATE t SET n = n + 1;",
		"testdata/races/naive.sql":  counter + "SELECT n FROM t \\gset\nUPDATE t SET n = :n + 1;",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Dir(build(t, "../cmd/racedemo")) + string(os.PathListSeparator) + os.Getenv("PATH")
	test := exec.Command("go", "test", "-v", "races_test.go")
	test.Dir, test.Env = dir, append(os.Environ(), "PATH="+path)
	out, _ := test.CombinedOutput()
	for _, want := range []string{"PASS: TestRaces/atomic.sql", "FAIL: TestRaces/naive.sql", "an update is lost"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
}
