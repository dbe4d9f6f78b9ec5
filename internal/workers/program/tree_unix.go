//go:build unix

package program

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// tree is a process group with its watcher.
type tree struct {
	group   int
	watcher *exec.Cmd
	command *exec.Cmd
}

func shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

// startTree has a stand-in found the group, so that the watcher knows it before
// the command runs. Told afterwards, it would miss a SIGKILL that came in between.
func startTree(command *exec.Cmd, start func(*exec.Cmd) error) (*tree, error) {
	leader, err := startWaiter(":")
	if err != nil {
		return nil, err
	}
	defer stopWaiter(leader)
	f := &tree{group: leader.Process.Pid, command: command}
	if f.watcher, err = startWaiter(fmt.Sprintf("kill -s KILL -- -%d", f.group)); err != nil {
		return nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := start(command); err != nil {
		stopWaiter(f.watcher)
		return nil, err
	}
	return f, nil
}

// startWaiter starts a shell that runs line when its input closes, which even SIGKILL
// of racedemo brings about. In a group of its own, it does not get the terminal's Ctrl-C.
func startWaiter(line string) (*exec.Cmd, error) {
	waiter := shell("read -r line; " + line)
	waiter.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := waiter.StdinPipe(); err != nil {
		return nil, err
	}
	return waiter, waiter.Start()
}

func stopWaiter(waiter *exec.Cmd) {
	_ = waiter.Process.Kill()
	_ = waiter.Wait() // it reports the kill, and closes its input
}

// reap waits for the command's orphans, which the sandbox makes racedemo's own children.
func (f *tree) reap() {
	for {
		if _, err := syscall.Wait4(-f.group, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// alive reports whether any process of the tree is left.
func (f *tree) alive() bool { return syscall.Kill(-f.group, 0) == nil }

func (f *tree) kill() {
	_ = syscall.Kill(-f.group, syscall.SIGKILL) // none is left, or none is ours to kill
	_ = f.command.Process.Kill()                // in case it has left the group
	stopWaiter(f.watcher)
}
