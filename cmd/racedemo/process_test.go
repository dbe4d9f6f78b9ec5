//go:build unix

package main

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
)

// TestAnInterruptCleansUp interrupts a second race, once the first has shown that the server is up.
func TestAnInterruptCleansUp(t *testing.T) {
	slow := filepath.Join(t.TempDir(), "slow.sql")
	if err := os.WriteFile(slow, []byte("-- @session a\nSELECT pg_sleep(600);"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, signal := range map[string]syscall.Signal{"check": syscall.SIGINT, "run": syscall.SIGTERM} {
		// A server run by root has to reach this directory as another user.
		temp, err := os.MkdirTemp("/tmp", "interrupt")
		if err = errors.Join(err, os.Chmod(temp, 0o777)); err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(temp)
		command := exec.Command("racedemo", name, "oversell", slow, "--workers", "2", "--json")
		command.Env = append(os.Environ(), "TMPDIR="+temp, "RACEDEMO_DSN=")
		// As at a terminal, the signal goes to the whole process group.
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		out, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(out).ReadString('\n')
		during, _ := os.ReadDir(temp)
		_ = syscall.Kill(-command.Process.Pid, signal)
		_ = command.Wait()
		after, _ := os.ReadDir(temp)
		if code := command.ProcessState.ExitCode(); code != 130 || line == "" || len(during) == 0 || len(after) > 0 {
			t.Errorf("%s: exit %d, with %v during and %v after", name, code, during, after)
		}
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	root, err := rootCommand(&terminal{})
	if err != nil {
		t.Fatal(err)
	}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		path := command.CommandPath()
		if command.Hidden { // a shortcut, whose examples spell it out
			path = "racedemo workshop " + command.Name()
		}
		if !command.IsAdditionalHelpTopicCommand() && !strings.Contains(command.Example, path) {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(root)
}
