//go:build unix

package examples_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// A grandchild holds a named pipe open, so the pipe ends when that process does.
func TestChildrenEndWithRacedemo(t *testing.T) {
	racedemo := build(t, "../cmd/racedemo")
	const child = `sleep 600 > "$PIPE" & wait`
	for signal, args := range map[syscall.Signal][]string{
		syscall.SIGKILL: {"--", "sh", "-c", child},
		syscall.SIGINT:  {"--serve", child, "--", "false", "$RACEDEMO_URL"},
		syscall.SIGTERM: {"--prepare", child, "--", "false"},
	} {
		path := filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(racedemo, append([]string{"check", "shop.sql"}, args...)...)
		command.Env = append(os.Environ(), "PIPE="+path)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		pipe, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		survived := time.AfterFunc(time.Minute, func() { pipe.Close() })
		if err := command.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(pipe); err != nil {
			t.Errorf("%s: the child lived on: %v", signal, err)
		}
		survived.Stop()
		pipe.Close()
		if err := command.Wait(); err == nil {
			t.Errorf("%s: racedemo exited with 0", signal)
		}
	}
}
