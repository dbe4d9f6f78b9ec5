// Package examples_test runs the examples as their comments say to.
package examples_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func build(t testing.TB, pkg string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.Command("go", "build", "-o", path, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// want runs racedemo on the shop, and checks its verdict.
func want(t testing.TB, verdict, racedemo, mode string, args ...string) {
	t.Helper()
	out, err := exec.Command(racedemo, append([]string{mode, "shop.sql", "--json"}, args...)...).Output()
	var report struct{ Results []struct{ Verdict string } }
	if json.Unmarshal(out, &report) != nil || report.Results[0].Verdict != verdict {
		if failure, ok := errors.AsType[*exec.ExitError](err); ok {
			out = append(out, failure.Stderr...)
		}
		t.Fatalf("%s %q: want %s, got %v\n%s", mode, args, verdict, err, out)
	}
}

func TestPgx(t *testing.T) {
	racedemo, shop, request := build(t, "../cmd/racedemo"), build(t, "./pgx"), build(t, "./request")
	want(t, "broken", racedemo, "check", "--serve", shop, "--", request, "$RACEDEMO_URL/naive")
	want(t, "safe", racedemo, "check", "--serve", shop, "--", request, "$RACEDEMO_URL/locked")
	want(t, "held", racedemo, "run", "--serve", shop, "--", request, "$RACEDEMO_URL/locked")
}
