// Package proxy stands between a program and one database, and speaks
// PostgreSQL's protocol to both. It hands over what a client sends one call at a
// time, so that its user decides when each is sent, committed and answered.
package proxy

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// Host is the only address that a proxy listens on.
const Host = "127.0.0.1"

// Options says whom a proxy lets in, and where they lead.
type Options struct {
	Password string
	// Config reaches the database, whichever database and user a client names.
	Config *pgconn.Config
	// Rewrite, if set, changes the SQL of each query and prepared statement as it arrives.
	Rewrite func(sql string) string
	// Serve is given each connection, on a goroutine of its own. When it returns,
	// the connection is closed.
	Serve func(*Conn)
	// Fault hears of a connection that failed through no fault of the client.
	Fault func(error)
}

// Proxy is one listening port.
type Proxy struct {
	options  Options
	listener net.Listener
	cancel   context.CancelFunc
	group    sync.WaitGroup
	clients  atomic.Int64
	greeting atomic.Int64

	mutex sync.Mutex
	conns map[uint32]*Conn // by backend, for cancel requests
}

// Listen opens a proxy on a free port.
func Listen(options Options) (*Proxy, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(Host, "0"))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{options: options, listener: listener, cancel: cancel, conns: map[uint32]*Conn{}}
	p.group.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				if ctx.Err() == nil {
					options.Fault(err)
				}
				return
			}
			p.group.Go(func() { p.serve(ctx, client) })
		}
	})
	return p, nil
}

// Port is where the proxy listens.
func (p *Proxy) Port() int { return p.listener.Addr().(*net.TCPAddr).Port }

// Clients is how many are connected, or connecting.
func (p *Proxy) Clients() int { return int(p.clients.Load()) }

// Connecting reports whether a client has yet to be let in.
func (p *Proxy) Connecting() bool { return p.greeting.Load() > 0 }

// Close drops every client. When it returns their backends have gone, locks and
// all, except any that was in the middle of a statement.
func (p *Proxy) Close() {
	p.cancel()
	p.listener.Close()
	p.group.Wait()
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	p.clients.Add(1)
	defer p.clients.Add(-1)
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	p.greeting.Add(1)
	conn := p.greet(ctx, client)
	p.greeting.Add(-1)
	if conn == nil {
		return
	}
	conn.rewrite = p.options.Rewrite
	p.mutex.Lock()
	p.conns[conn.PID()] = conn
	p.mutex.Unlock()
	p.options.Serve(conn)
	conn.Close()
	p.mutex.Lock()
	delete(p.conns, conn.PID())
	p.mutex.Unlock()
}
