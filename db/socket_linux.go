package db

import (
	"context"
	"net"
	"syscall"
	"unsafe"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"
)

// direct makes connections whose system calls bypass Go's scheduler.
//
// A write wakes the backend, and on a busy machine the kernel runs it in the
// writer's place. Go takes that for a blocked call and starts another thread,
// which costs bench about a tenth of its rate. These sockets never block.
func direct(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: conn}
		s.receive = func(fd uintptr) bool { return s.in.call(unix.SYS_RECVFROM, fd, 0) }
		s.send = func(fd uintptr) bool { return s.out.call(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) }
		s.raw, err = conn.(syscall.Conn).SyscallConn()
		return s, err
	}
}

// socket moves what it can directly. The rest, such as the end of the stream
// or an error, is left to the net.Conn, so that it reads as usual.
type socket struct {
	net.Conn
	raw           syscall.RawConn
	in, out       transfer
	receive, send func(fd uintptr) bool // made once: a closure for each call would allocate
}

type transfer struct {
	data  []byte
	moved int
}

// call reports false if the socket is not ready.
func (t *transfer) call(number, fd, flags uintptr) bool {
	n, _, errno := unix.RawSyscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.data))), uintptr(len(t.data)), flags, 0, 0)
	if errno == 0 {
		t.moved = int(n)
	}
	return errno != unix.EAGAIN
}

func (s *socket) Read(data []byte) (int, error) {
	s.in = transfer{data: data}
	if s.raw.Read(s.receive) == nil && s.in.moved > 0 {
		return s.in.moved, nil
	}
	return s.Conn.Read(data)
}

func (s *socket) Write(data []byte) (int, error) {
	s.out = transfer{data: data}
	if s.raw.Write(s.send) == nil && s.out.moved == len(data) {
		return len(data), nil
	}
	n, err := s.Conn.Write(data[s.out.moved:])
	return s.out.moved + n, err
}
