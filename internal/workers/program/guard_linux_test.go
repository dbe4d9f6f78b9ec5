package program_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/result"
	"racedemo/internal/workers/program"
)

func TestAProgramCannotReachItsRealDatabase(t *testing.T) {
	standIn := dbtest.Scratch(t)
	conn, err := standIn.Connect(t.Context(), db.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), "CREATE TABLE products AS SELECT 0 AS stock").Close(); err != nil {
		t.Fatal(err)
	}
	untouched := func() bool {
		return len(conn.ExecParams(t.Context(), "SELECT FROM products WHERE stock = 0", nil, nil, nil, nil).Read().Rows) == 1
	}
	config := standIn.Config(db.Settings{})
	socket := fmt.Sprintf("%s/.s.PGSQL.%d", config.Host, config.Port)
	own := fmt.Sprintf("host=%s&port=%d&user=%s&dbname=%s", config.Host, config.Port, config.User, config.Database)
	restock := shellescape.QuoteCommand([]string{os.Args[0], "do", "restock", own})
	// It reads through DATABASE_URL, writes through its own configuration, and hides the failure.
	both := program.Spec{Commands: [][]string{{"sh", "-c", shellescape.Quote(os.Args[0]) + " do locked; " + restock + "; true"}}}
	prepare := do("ping")
	prepare.Prepare = restock

	for name, spec := range map[string]program.Spec{"command": both, "--prepare": prepare, "--serve": served("restock", "plain", own)} {
		_, err := try(t, check(spec), "")
		for _, want := range []string{"connect to " + socket, "DATABASE_URL", "--allow " + socket} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q in it", name, err, want)
			}
		}
		if !untouched() {
			t.Fatalf("%s reached the other database", name)
		}
	}

	both.Allow = []string{socket}
	request := check(both)
	request.Mode, request.Workers = result.Run, []int{1}
	if want(t, request, "", result.Held, ""); untouched() {
		t.Error("--allow did not let the program through")
	}
}
