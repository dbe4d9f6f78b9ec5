package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const subjectVariable = "SANDBOX_TEST_SUBJECT"

func TestMain(m *testing.M) {
	if os.Getenv(subjectVariable) != "" {
		subject(os.Args[1:])
		syscall.Exit(0) // the race detector would otherwise sleep
	}
	os.Exit(m.Run())
}

// subject carries out "ACTION NETWORK ADDRESS" triples, and prints how each went.
func subject(args []string) {
	for ; len(args) > 0; args = args[3:] {
		var err error
		switch action, network, address := args[0], args[1], args[2]; action {
		case "dial":
			_, err = net.Dial(network, address)
		case "listen":
			var listener net.Listener
			if listener, err = net.Listen(network, address); err == nil {
				defer listener.Close()
			}
		case "fastopen":
			to := netip.MustParseAddrPort(address)
			socket, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
			target := &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
			if err = unix.Sendto(socket, []byte("x"), unix.MSG_FASTOPEN, target); err != nil {
				err = unix.Sendmsg(socket, []byte("x"), nil, target, unix.MSG_FASTOPEN)
			}
		case "uring":
			_, _, err = unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0)
		case "await":
			_, err = io.ReadAll(os.Stdin)
		}
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			fmt.Println(unix.ErrnoName(errno))
		} else {
			fmt.Println(err)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// standIn is a server outside the sandbox.
type standIn struct{ net.Listener }

func listen(t *testing.T, network, address string) standIn {
	listener, err := net.Listen(network, address)
	if err != nil && network == "tcp6" {
		t.Skip("this system has no IPv6")
	}
	t.Cleanup(func() { listener.Close() })
	return standIn{must(listener, err)}
}

func (s standIn) address() string { return s.Addr().String() }
func (s standIn) port() string    { return fmt.Sprint(s.Addr().(*net.TCPAddr).Port) }

// reached reports whether a connection awaits Accept.
func (s standIn) reached() (reached bool) {
	_ = must(s.Listener.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) {
		for n := -1; n < 0; reached = n > 0 {
			n, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		}
	})
	return reached
}

// unused reserves a port on which nothing listens, though the subject may.
func unused(t testing.TB) string {
	socket := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { unix.Close(socket) })
	must(0, unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	must(0, unix.Bind(socket, &unix.SockaddrInet4{Addr: loopback.As4()}))
	return fmt.Sprint("127.0.0.1:", must(unix.Getsockname(socket)).(*unix.SockaddrInet4).Port)
}

func command(dir, script, actions string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, must(os.Executable())}, strings.Fields(actions)...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), subjectVariable+"=1")
	return cmd
}

// try runs the subject as a shell's child, and compares what it prints and what is refused.
func try(t *testing.T, dir string, allow []string, actions, printed, refused string) {
	t.Helper()
	s := must(Open(allow))
	defer s.Close()
	var out strings.Builder
	cmd := command(dir, `"$0" "$@"; :`, actions)
	cmd.Stdout = &out
	err := s.Run(t.Context(), func(context.Context) error { return errors.Join(s.Start(cmd), cmd.Wait()) })
	got := ""
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		got = refusal.Address
	} else if err != nil {
		t.Fatal(err)
	}
	if outcome := strings.Join(strings.Fields(out.String()), " "); outcome != printed || got != refused {
		t.Errorf("%s: printed %q and refused %q, want %q and %q", actions, outcome, got, printed, refused)
	}
}

func TestOtherServersAreRefusedUnlessAllowed(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	must(0, os.Symlink("db.sock", filepath.Join(dir, "link")))
	for _, c := range []struct{ network, listen, dial string }{
		{"tcp", "127.0.0.1:0", ""},
		{"tcp6", "[::1]:0", ""},
		{"unix", filepath.Join(dir, "db.sock"), "link"},
		{"unix", "@" + dir, ""},
	} {
		t.Run(c.network, func(t *testing.T) {
			server := listen(t, c.network, c.listen)
			if c.dial == "" {
				c.dial = server.address()
			}
			// A failed attempt to take the address over does not make it the subject's own.
			try(t, dir, nil, fmt.Sprintf("listen %s %s dial %[1]s %[2]s", c.network, c.dial), "EADDRINUSE ECONNREFUSED", server.address())
			if server.reached() {
				t.Error("the server was reached")
			}
			try(t, dir, []string{server.address()}, "dial "+c.network+" "+c.dial, "<nil>", "")
			try(t, dir, []string{All}, "dial "+c.network+" "+c.dial, "<nil>", "")
			if !server.reached() {
				t.Error("the allowed server was not reached")
			}
		})
	}
}

func TestNoOtherWayLeadsToAServer(t *testing.T) {
	server := listen(t, "tcp", "127.0.0.1:0")
	port := server.port()
	try(t, "", nil, "dial tcp 0.0.0.0:"+port, "ECONNREFUSED", "0.0.0.0:"+port)
	try(t, "", nil, "listen tcp 127.0.0.2:"+port+" dial tcp "+server.address(), "<nil> ECONNREFUSED", server.address())
	try(t, "", []string{"127.0.0.2:" + port, unused(t)}, "dial tcp "+server.address(), "ECONNREFUSED", server.address())
	try(t, "", nil, "fastopen tcp "+server.address()+" uring - -", "ENOTSUP ENOSYS", "")
	if server.reached() {
		t.Error("the server was reached")
	}
	try(t, "", []string{"localhost:" + port}, "dial tcp "+server.address(), "<nil>", "")

	revoke := Permit(netip.MustParseAddrPort(server.address()).Port())
	try(t, "", nil, "dial tcp "+server.address(), "<nil>", "")
	revoke()
	try(t, "", nil, "dial tcp "+server.address(), "ECONNREFUSED", server.address())
}

func TestAProgramReachesItsOwnServers(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	for _, at := range []string{"tcp " + unused(t), "unix own.sock", "unix @" + dir} {
		early := "ECONNREFUSED"
		if at == "unix own.sock" {
			early = "ENOENT"
		}
		try(t, dir, nil, fmt.Sprintf("dial %s listen %[1]s dial %[1]s", at), early+" <nil> <nil>", "")
	}
	down := unused(t)
	try(t, dir, nil, "dial tcp "+down, "ECONNREFUSED", down)
	try(t, dir, nil, "dial unix down.sock", "ENOENT", filepath.Join(dir, "down.sock"))

	datagrams := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer datagrams.Close()
	try(t, dir, nil, "dial udp "+datagrams.LocalAddr().String(), "<nil>", "")
}

func TestADaemonStaysGuarded(t *testing.T) {
	server := listen(t, "tcp", "127.0.0.1:0")
	for want, closes := range map[string]bool{"ECONNREFUSED": false, "ENOSYS": true} {
		s := must(Open(nil))
		cmd := command("", `exec 3<&0; setsid "$0" "$@" <&3 &`, "await - - dial tcp "+server.address())
		input, release, _ := os.Pipe()
		output, writer, _ := os.Pipe()
		cmd.Stdin, cmd.Stdout = input, writer
		must(0, errors.Join(s.Start(cmd), cmd.Wait(), input.Close(), writer.Close()))
		if closes {
			s.Close()
		}
		release.Close()
		if printed := string(must(io.ReadAll(output))); printed != "<nil>\n"+want+"\n" || server.reached() {
			t.Errorf("the daemon printed %q, want %s", printed, want)
		}
		if output.Close(); !closes {
			s.Close()
		}
	}
}

// These addresses are only judged. Nothing connects to them.
func TestDistantHostsAndSystemSockets(t *testing.T) {
	p := newPolicy(must(Open([]string{All, "203.0.113.7:6379"})))
	mapped := append([]byte{unix.AF_INET6, 0, 0x18, 0xeb, 0, 0, 0, 0}, netip.MustParseAddr("::ffff:203.0.113.7").AsSlice()...)
	allowed, _ := decode(mapped, 0)
	if allowed.String() != "203.0.113.7:6379" || p.judgeTCP(allowed) != welcome || p.judgeTCP(endpoint{host: allowed.host, port: 443}) != stranger {
		t.Errorf("%s is misjudged", allowed)
	}
	if p.judgeUnix(endpoint{path: realPath("/var/run/nscd/socket")}) != welcome || p.judgeUnix(endpoint{path: "/run/nscd-other"}) == welcome {
		t.Error("the name service is misjudged")
	}
}

func TestAllowRefusesWhatIsNoAddress(t *testing.T) {
	for _, text := range []string{"", "6379", "redis", ":6379", "redis:0", "redis:70000", "redis://:hunter2@host:6379"} {
		if err := Vet([]string{text}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// rerun runs tests of this package in another process.
func rerun(pattern string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", "-test.run="+pattern)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestWithoutAListenerNothingStarts(t *testing.T) {
	const nested = "SANDBOX_TEST_NESTED"
	if os.Getenv(nested) != "" {
		if _, err := Open(nil); err == nil || !strings.Contains(err.Error(), "--allow all") {
			t.Errorf("got %v", err)
		}
		must(Open([]string{All})).Close()
		return
	}
	s := must(Open(nil)) // it takes the one listener that Linux allows
	defer s.Close()
	cmd := rerun(t.Name())
	cmd.Env, cmd.Stdout = append(cmd.Env, nested+"=1"), t.Output()
	if err := errors.Join(s.Start(cmd), cmd.Wait()); err != nil {
		t.Error(err)
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // the other tests have just shown it
	}
	dir := must(os.MkdirTemp("", "sandbox"))
	defer os.RemoveAll(dir)
	cmd := rerun("Servers|Daemon|OtherWay")
	cmd.Path = filepath.Join(dir, "test")
	must(0, errors.Join(os.WriteFile(cmd.Path, must(os.ReadFile("/proc/self/exe")), 0o700), os.Chmod(cmd.Path, 0o755), os.Chmod(dir, 0o777)))
	cmd.Env = append(cmd.Env, "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
