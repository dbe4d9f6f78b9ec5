package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"racedemo/db"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"racedemo": main, "sql": sqlClient})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, scripts(t, "testdata"))
}

// scripts runs the real program, with a temporary directory of each script's own.
func scripts(t *testing.T, dir string) testscript.Params {
	cache, err := db.CacheDir()
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir: dir, UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CACHE_HOME", filepath.Dir(cache))
			env.Setenv("RACEDEMO_PG_BIN", os.Getenv("RACEDEMO_PG_BIN"))
			// The race detector otherwise sleeps for a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("GOGC", os.Getenv("GOGC"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	}
}
