//go:build unix

package program

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watcherScript is told a process group, and kills it when its input closes,
// which even SIGKILL of racedemo brings about.
const watcherScript = `read -r group && { read -r line; kill -s KILL -- "-$group"; }`

// family is a process group with its watcher.
type family struct {
	group   int
	watcher *exec.Cmd
	leash   io.WriteCloser
}

func shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

func startFamily(command *exec.Cmd) (*family, error) {
	f := &family{watcher: shell(watcherScript)}
	// In groups of their own, neither gets the terminal's Ctrl-C.
	f.watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if f.leash, err = f.watcher.StdinPipe(); err != nil {
		return nil, err
	}
	if err := f.watcher.Start(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		f.dismiss()
		return nil, err
	}
	f.group = command.Process.Pid
	_, _ = fmt.Fprintln(f.leash, f.group) // without a watcher, kill still does its work
	return f, nil
}

// alive reports whether any process of the family is left.
func (f *family) alive() bool { return syscall.Kill(-f.group, 0) == nil }

func (f *family) kill() {
	_ = syscall.Kill(-f.group, syscall.SIGKILL) // an error means that none is left
	f.dismiss()
}

func (f *family) dismiss() {
	_ = f.watcher.Process.Kill()
	_ = f.watcher.Wait() // it reports the kill, and closes the leash
}
