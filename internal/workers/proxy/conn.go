package proxy

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// idle is the status of a backend that is in no transaction.
const idle = 'I'

// exitTimeout is how long a backend gets to exit.
const exitTimeout = 5 * time.Second

// Conn is a client with its backend. Only PID and InTransaction may be called
// while another method of it, or of its call, is running.
type Conn struct {
	// Settings is what the client set as it connected, by lower-case name.
	Settings map[string]string

	ctx                    context.Context
	client                 net.Conn
	server                 *pgconn.HijackedConn
	fromClient, fromServer <-chan frame
	stop                   chan struct{}
	closing                sync.Once

	rewrite    func(sql string) string
	statements map[string]*statement
	portals    map[string]*portal
	open       atomic.Bool // a transaction is open
	busy       bool        // the server has yet to answer
	skipping   bool        // after an error, the server ignores everything up to a Sync
}

func newConn(ctx context.Context, client net.Conn, server *pgconn.HijackedConn, settings map[string]string) *Conn {
	stop := make(chan struct{})
	return &Conn{
		Settings: settings, ctx: ctx, client: client, server: server, stop: stop,
		fromClient: frames(client, stop), fromServer: frames(server.Conn, stop),
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
}

// PID is the backend's process id.
func (c *Conn) PID() uint32 { return c.server.PID }

// InTransaction reports whether the backend has a transaction open.
func (c *Conn) InTransaction() bool { return c.open.Load() }

// Next waits for the client's next call. Any error means that the connection is over.
func (c *Conn) Next() (*Call, error) {
	call := &Call{conn: c}
	for {
		select {
		case f, ok := <-c.fromServer: // a notification, or the backend's last words
			if !ok {
				return nil, io.ErrUnexpectedEOF
			}
			_, _ = c.client.Write(f.bytes) // a client that has left is noticed below
		case f, ok := <-c.fromClient:
			if !ok || f.kind() == terminate {
				return nil, io.EOF
			}
			if call.add(f.rewritten(c.rewrite)) {
				call.name()
				return call, nil
			}
		}
	}
}

// Refuse tells the client why its connection is about to end.
func (c *Conn) Refuse(reason string) {
	const notAllowed = "42501"
	refuse(c.client, notAllowed, reason)
}

// Close ends the backend without ending its transaction, as a killed client
// does. The server closes its end last of all, so by then the locks are free.
// A backend in the middle of a statement would not notice, and is not waited for.
func (c *Conn) Close() {
	c.closing.Do(func() {
		if !c.busy {
			_ = c.server.Conn.SetDeadline(time.Now().Add(exitTimeout))
			_, _ = c.server.Conn.Write(encode(&pgproto3.Terminate{})) // an error means that it has gone already
			for range c.fromServer {
			}
		}
		c.open.Store(false)
		close(c.stop)
		c.server.Conn.Close()
		c.client.Close()
	})
}
