//go:build unix

package program

import (
	"fmt"
	"os/exec"
	"syscall"
)

// family is a process group with its watcher.
type family struct {
	group   int
	watcher *exec.Cmd
	command *exec.Cmd
}

func shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

// startFamily has a stand-in found the group, so that the watcher knows it before
// the command runs. Told afterwards, it would miss a SIGKILL that came in between.
func startFamily(command *exec.Cmd) (*family, error) {
	founder, err := leashed(":")
	if err != nil {
		return nil, err
	}
	defer dismiss(founder)
	f := &family{group: founder.Process.Pid, command: command}
	if f.watcher, err = leashed(fmt.Sprintf("kill -s KILL -- -%d", f.group)); err != nil {
		return nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := command.Start(); err != nil {
		dismiss(f.watcher)
		return nil, err
	}
	return f, nil
}

// leashed starts a shell that runs line when its input closes, which even SIGKILL
// of racedemo brings about. In a group of its own, it does not get the terminal's Ctrl-C.
func leashed(line string) (*exec.Cmd, error) {
	waiter := shell("read -r line; " + line)
	waiter.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := waiter.StdinPipe(); err != nil {
		return nil, err
	}
	return waiter, waiter.Start()
}

func dismiss(waiter *exec.Cmd) {
	_ = waiter.Process.Kill()
	_ = waiter.Wait() // it reports the kill, and closes the leash
}

// alive reports whether any process of the family is left.
func (f *family) alive() bool { return syscall.Kill(-f.group, 0) == nil }

func (f *family) kill() {
	_ = syscall.Kill(-f.group, syscall.SIGKILL) // none is left, or none is ours to kill
	_ = f.command.Process.Kill()                // in case it has left the group
	dismiss(f.watcher)
}
