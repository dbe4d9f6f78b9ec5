//go:build unix

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

const slowRace = `-- @setup
CREATE TABLE t (n int);
-- @never there are two rows
SELECT FROM t HAVING count(*) > 1;
-- @strategy quick
-- @session writer
INSERT INTO t VALUES (1);
-- @strategy slow
-- @session writer
SELECT pg_sleep(3600);
-- @strategy fatal
-- @session writer
SELECT pg_terminate_backend(pg_backend_pid());
`

// TestLiveCommandsRestoreTheTerminal runs the real program on a real pseudo-terminal.
func TestLiveCommandsRestoreTheTerminal(t *testing.T) {
	const sigterm = "SIGTERM"
	for name, c := range map[string]struct {
		args string
		// dialogue is what to wait for on the screen, then what to press, in turn.
		dialogue []string
		exit     int
	}{
		"won":            {"play", []string{"q quit", "12", "Broken", "q", "racedemo replay race.sql --strategy quick --schedule 1,2"}, 0},
		"signal":         {"play", []string{"q quit", sigterm}, 130},
		"slow statement": {"play -s slow", []string{"q quit", "1", "Waiting", "\x03"}, 130},
		"server fault":   {"play -s fatal", []string{"q quit", "1", "racedemo: "}, 2},
		"psql":           {"psql", []string{"not happening", "q"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			keyboard, tty, err := pty.Open()
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			must(err)
			defer keyboard.Close()
			defer tty.Close()
			must(pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 80}))
			before, err := term.GetState(int(tty.Fd()))
			must(err)

			program := exec.CommandContext(ctx, "racedemo", append(strings.Fields(c.args), "race.sql")...)
			program.Dir, program.Stdin, program.Stdout, program.Stderr = t.TempDir(), tty, tty, tty
			program.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=1", "RACEDEMO_DSN=", "GORACE=atexit_sleep_ms=0")
			must(os.WriteFile(filepath.Join(program.Dir, "race.sql"), []byte(slowRace), 0o600))
			must(program.Start())
			context.AfterFunc(ctx, func() { tty.Close() }) // so that a read cannot wait for ever

			var shown []byte
			await := func(text string) {
				t.Helper()
				for chunk := make([]byte, 4096); !bytes.Contains(shown, []byte(text)); {
					n, err := keyboard.Read(chunk)
					if shown = append(shown, chunk[:n]...); err != nil {
						t.Fatalf("no %q in %q", text, shown)
					}
				}
			}
			for i, text := range c.dialogue {
				switch {
				case i%2 == 0:
					await(text)
				case text == sigterm:
					must(program.Process.Signal(syscall.SIGTERM))
				default:
					_, err := keyboard.WriteString(text)
					must(err)
				}
			}
			const showCursor, leaveAlternateScreen = "\x1b[?25h", "\x1b[?1049l"
			if await(showCursor); c.args != "psql" {
				await(leaveAlternateScreen)
			}
			if _ = program.Wait(); program.ProcessState.ExitCode() != c.exit {
				t.Errorf("%v, want exit %d\n%q", program.ProcessState, c.exit, shown)
			}
			if after, err := term.GetState(int(tty.Fd())); err != nil || *after != *before {
				t.Errorf("the terminal's modes were not restored (%v)", err)
			}
		})
	}
}
