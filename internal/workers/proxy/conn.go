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

// Conn is a client with its backend. Only PID, InTransaction, Exec and those
// about notifications may be called
// while another method of it, or of its call, is running.
type Conn struct {
	// Settings is what the client set as it connected, by lower-case name.
	Settings map[string]string

	ctx                    context.Context
	proxy                  *Proxy
	client                 net.Conn
	server                 *pgconn.HijackedConn
	fromClient, fromServer <-chan frame
	stop                   chan struct{}
	errands                chan func() // run between calls
	closing                sync.Once

	statements map[string]*statement
	portals    map[string]*portal
	open       atomic.Bool // a transaction is open
	explicit   bool        // it is a transaction block
	busy       bool        // the server has yet to answer
	skipping   bool        // after an error, the server ignores everything up to a Sync

	cancelled atomic.Bool
	withholds atomic.Bool
	withheld  []byte // notifications that came between calls
}

func (p *Proxy) newConn(ctx context.Context, client net.Conn, server *pgconn.HijackedConn, settings map[string]string) *Conn {
	stop := make(chan struct{})
	return &Conn{
		Settings: settings, ctx: ctx, proxy: p, errands: make(chan func()), client: client, server: server, stop: stop,
		fromClient: frames(client, stop), fromServer: frames(server.Conn, stop),
		statements: map[string]*statement{}, portals: map[string]*portal{},
	}
}

// PID is the backend's process id.
func (c *Conn) PID() uint32 { return c.server.PID }

// InTransaction reports whether the backend has a transaction open.
func (c *Conn) InTransaction() bool { return c.open.Load() }

// Cancelled reports whether the client has ever asked for a statement to be cancelled.
func (c *Conn) Cancelled() bool { return c.cancelled.Load() }

// Next waits for the client's next call. Any error means that the connection is over.
func (c *Conn) Next() (*Call, error) {
	var messages []frame
	for {
		select {
		case errand := <-c.errands:
			errand()
		case f, ok := <-c.fromServer: // a notification, or the backend's last words
			if !ok {
				return nil, io.ErrUnexpectedEOF
			}
			if c.withheld = append(c.withheld, f.bytes...); f.kind() != notification || !c.withholds.Load() {
				c.write(nil)
			}
		case f, ok := <-c.fromClient:
			if !ok || f.kind() == terminate {
				c.client.Close() // it may wait for this, while its backend is kept for Close
				return nil, io.EOF
			}
			switch kind := f.kind(); kind {
			case copyData, copyDone, copyFail: // left over from a COPY that failed
			default:
				messages = append(messages, f.rewritten(c.proxy.options.Rewrite))
				if kind == query || kind == functionCall || kind == syncPoint || kind == flush && !f.more {
					return newCall(c, messages), nil
				}
			}
		}
	}
}

// write sends the client some messages, after any that were withheld.
func (c *Conn) write(bytes []byte) {
	if len(c.withheld) > 0 {
		bytes, c.withheld = append(c.withheld, bytes...), nil
	}
	_, _ = c.client.Write(bytes) // a client that has left is noticed by Next
}

// between runs an errand while Next waits, unless the connection ends first.
func (c *Conn) between(ctx context.Context, errand func() error) error {
	done := make(chan error, 1)
	select {
	case c.errands <- func() { done <- errand() }:
		return <-done
	case <-c.stop:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Exec runs some statements between the client's calls, and tells the client nothing, not even of an error.
// Nothing else uses the connection while statements is called.
func (c *Conn) Exec(ctx context.Context, statements func() []string) error {
	return c.between(ctx, func() error {
		for _, sql := range statements() {
			c.withheld = nil
			if err := (&Call{conn: c}).sendOwn(ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

// WithholdNotifications says whether those that come between calls wait for the next answer, or for Notifications.
func (c *Conn) WithholdNotifications(withhold bool) { c.withholds.Store(withhold) }

// Notifications returns a function that delivers the notifications sent so far, or nil if there are none.
// A notifier signals the listeners before its commit returns, so an empty query brings them all in.
func (c *Conn) Notifications(ctx context.Context) (deliver func(), err error) {
	err = c.between(ctx, func() error {
		ping := &Call{conn: c}
		err := ping.sendOwn(ctx, "")
		if pending := append(c.withheld, ping.kept...); len(pending) > 0 {
			c.withheld, deliver = nil, func() { _, _ = c.client.Write(pending) }
		}
		return err
	})
	return deliver, err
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
