package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif: a system call that waits for an answer.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	call   int32
	arch   uint32
	_      uint64
	args   [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32 // negative
	flags uint32
}

// nativeArch is 0 for a processor that is big-endian, or that can also connect through socketcall.
var nativeArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM,
	"riscv64": unix.AUDIT_ARCH_RISCV64, "loong64": unix.AUDIT_ARCH_LOONGARCH64,
}[runtime.GOARCH]

// x32 marks the calls of x86-64's second numbering.
const x32 = 0x40000000

// filter hands connect and bind to racedemo, and closes the other ways to open a
// connection. Those fail as they do on a kernel without them, so libraries fall back to connect.
func filter() []unix.SockFilter {
	const callAt, archAt, argsAt = 0, 4, 16 // in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	test := func(kind uint16, value uint32, skipIf, skipUnless uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | kind | unix.BPF_K, K: value, Jt: skipIf, Jf: skipUnless}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	notify, allow := answer(unix.SECCOMP_RET_USER_NOTIF), answer(unix.SECCOMP_RET_ALLOW)
	absent := answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
	program := []unix.SockFilter{
		load(archAt), test(unix.BPF_JEQ, nativeArch, 1, 0), notify,
		load(callAt), test(unix.BPF_JGE, x32, 0, 1), absent,
		test(unix.BPF_JEQ, unix.SYS_CONNECT, 0, 1), notify,
		test(unix.BPF_JEQ, unix.SYS_BIND, 0, 1), notify,
		test(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, 0, 1), absent,
	}
	for _, send := range []struct{ call, flagsArg uint32 }{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
		program = append(program,
			test(unix.BPF_JEQ, send.call, 0, 4), load(argsAt+8*send.flagsArg),
			test(unix.BPF_JSET, unix.MSG_FASTOPEN, 0, 1), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EOPNOTSUPP)), allow)
	}
	return append(program, allow)
}

// installFilter filters the calling thread and whatever it starts, and returns the listener.
func installFilter() (int, error) {
	if nativeArch == 0 {
		return 0, fmt.Errorf("racedemo has no seccomp filter for %s", runtime.GOARCH)
	}
	instructions := filter()
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	// Before Linux 5.16, a filter without SPEC_ALLOW slows the whole process.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	for unprivileged := false; ; {
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		switch {
		case errno == 0:
			return int(listener), nil
		case errno == unix.EINVAL && flags&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0: // before Linux 5.19
			flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		case errno == unix.EACCES && !unprivileged:
			if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
				return 0, err
			}
			unprivileged = true
		case errno == unix.EBUSY:
			return 0, errors.New("a container or sandbox around racedemo already has the one seccomp listener that Linux allows")
		default:
			return 0, fmt.Errorf("this system has no seccomp listener, which came with Linux 5.5 (%w)", errno)
		}
	}
}

func ioctl[T notification | response | uint64](listener int, request uintptr, argument *T) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(unsafe.Pointer(argument))); errno != unix.EINTR {
			return errno
		}
	}
}

// readAddress copies the socket address of a connect or a bind out of the caller's memory.
func (n *notification) readAddress() ([]byte, error) {
	address := make([]byte, min(uint32(n.args[2]), unix.SizeofSockaddrAny))
	if len(address) == 0 {
		return nil, nil
	}
	local := unix.Iovec{Base: &address[0]}
	local.SetLen(len(address))
	read, err := unix.ProcessVMReadv(int(n.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(n.args[1]), Len: len(address)}}, 0)
	if err == nil && read < len(address) {
		err = unix.EFAULT
	}
	return address, err
}

// socketPath leads to the socket of a connect or a bind.
func (n *notification) socketPath() string {
	return fmt.Sprintf("/proc/%d/fd/%d", n.thread, int32(n.args[0]))
}
