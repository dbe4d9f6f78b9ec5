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
	busy     atomic.Int64
	served   atomic.Int64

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

// Activity counts what the proxy has done without being paced: letting clients in, and passing
// calls on. Busy means that a client is waiting for such a thing now.
func (p *Proxy) Activity() (count int64, busy bool) {
	busy = p.busy.Load() > 0
	return p.served.Load(), busy
}

func (p *Proxy) occupy() (release func()) {
	p.busy.Add(1)
	return func() {
		p.served.Add(1)
		p.busy.Add(-1)
	}
}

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
	release := p.occupy()
	conn := p.greet(ctx, client)
	release()
	if conn == nil {
		return
	}
	p.mutex.Lock()
	p.conns[conn.PID()] = conn
	p.mutex.Unlock()
	p.options.Serve(conn)
	conn.Close()
	p.mutex.Lock()
	delete(p.conns, conn.PID())
	p.mutex.Unlock()
}
