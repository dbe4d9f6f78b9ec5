package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// enforcer starts processes from one thread that has a seccomp filter, which they
// inherit whatever session or group they move to. It answers their calls to connect.
type enforcer struct {
	policy   policy
	listener int
	tasks    chan func() // for the filtered thread
	closing  chan struct{}
	wake     *os.File // closed to end serve
	serving  sync.WaitGroup
}

func enforce(s *Sandbox) (*enforcer, error) {
	// Most systems let a process read only its descendants' memory, so an orphan must remain one.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	woken, wake, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	e := &enforcer{policy: newPolicy(s), tasks: make(chan func()), closing: make(chan struct{}), wake: wake}
	go func() {
		runtime.LockOSThread() // and never unlocked, so no other goroutine gets the filter
		for {
			select {
			case task := <-e.tasks:
				task()
			case <-e.closing:
				return
			}
		}
	}()
	err = e.onThread(func() (err error) {
		e.listener, err = installFilter()
		return err
	})
	if err != nil {
		woken.Close()
	} else {
		e.serving.Go(func() { e.serve(woken) })
		err = e.onThread(selfTest)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// selfTest makes a call that the listener reads and lets through.
func selfTest() error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.Bind(socket, &unix.SockaddrUnix{}); err != nil {
		return fmt.Errorf("its seccomp listener does not work here; it needs Linux 5.5, /proc and process_vm_readv (%w)", err)
	}
	return nil
}

func (e *enforcer) onThread(task func() error) error {
	done := make(chan error)
	select {
	case e.tasks <- func() { done <- task() }:
		return <-done
	case <-e.closing:
		return errors.New("the sandbox has been closed")
	}
}

func (e *enforcer) start(command *exec.Cmd) error { return e.onThread(command.Start) }

func (e *enforcer) close() {
	close(e.closing)
	e.wake.Close()
	e.serving.Wait()
}

// serve answers until woken. Once the listener is closed, the kernel fails every filtered call.
func (e *enforcer) serve(woken *os.File) {
	defer woken.Close()
	defer unix.Close(e.listener)
	// From Linux 6.6, this runs the answer on the caller's processor, which is only quicker.
	_ = unix.IoctlSetInt(e.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	waits := []unix.PollFd{{Fd: int32(e.listener), Events: unix.POLLIN}, {Fd: int32(woken.Fd()), Events: unix.POLLIN}}
	for {
		switch _, err := unix.Poll(waits, -1); {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || waits[1].Revents != 0 || waits[0].Revents != unix.POLLIN:
			return
		}
		var call notification
		if ioctl(e.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &call) != 0 {
			continue // a signal has ended the call
		}
		answer := response{id: call.id, errno: -int32(e.decide(&call))}
		if answer.errno == 0 {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		if ioctl(e.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) == unix.EINVAL {
			return // before Linux 5.5
		}
	}
}

// decide returns the call's error, or 0 to let it through.
func (e *enforcer) decide(call *notification) unix.Errno {
	if call.arch != nativeArch {
		e.policy.refuse(unenforceable(errors.New("it runs a program for another processor, such as a 32-bit one")))
		return unix.ENOSYS
	}
	address, err := call.readAddress()
	var socket unix.Stat_t
	if err == nil {
		err = unix.Stat(call.socketPath(), &socket)
	}
	switch {
	case errors.Is(err, unix.EFAULT):
		return unix.EFAULT
	case errors.Is(err, unix.ESRCH), errors.Is(err, unix.ENOENT): // the caller is dead, or has no such socket
		return unix.EBADF
	case err != nil:
		// The files of a process that has just been killed are root's.
		if ioctl(e.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0 {
			e.policy.refuse(unenforceable(fmt.Errorf("the system does not let racedemo see where process %d connects (%w)", call.thread, err)))
		}
		return unix.EACCES
	}
	to, known := decode(address, call.thread)
	switch {
	case call.call == unix.SYS_BIND:
		e.policy.bind(to, socket.Ino)
		return 0
	case !known, to.path == "" && isDatagram(call.socketPath()):
		return 0
	}
	return e.policy.connect(to)
}

// isDatagram is true of UDP and ping. Name lookups use them, also to learn a route, and PostgreSQL cannot.
func isDatagram(socket string) bool {
	name := make([]byte, 32)
	n, err := unix.Getxattr(socket, "system.sockprotoname", name)
	return err == nil && (bytes.HasPrefix(name[:n], []byte("UDP")) || bytes.HasPrefix(name[:n], []byte("PING")))
}
