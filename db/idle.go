package db

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// idle holds connections to one database for its next user. A new backend
// costs a process and has to read the catalog, which is most of a short trial.
type idle struct {
	mu    sync.Mutex
	conns map[*pgconn.PgConn]Settings
}

// Recycle closes conn, or clears its session and keeps it for a later Connect
// with the same settings, which may come after the database has been reused.
func (d *Database) Recycle(conn *pgconn.PgConn, settings Settings) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if conn.IsBusy() || conn.TxStatus() != 'I' || conn.Exec(ctx, "DISCARD ALL").Close() != nil {
		conn.Close(ctx)
		return
	}
	d.idle.mu.Lock()
	defer d.idle.mu.Unlock()
	d.idle.conns[conn] = settings
}

// CloseIdle closes the recycled connections that nobody has taken.
func (d *Database) CloseIdle(ctx context.Context) { d.idle.close(ctx) }

func newIdle() *idle { return &idle{conns: map[*pgconn.PgConn]Settings{}} }

// take returns a connection that works, or nil.
func (i *idle) take(ctx context.Context, settings Settings) *pgconn.PgConn {
	for conn := i.remove(settings); conn != nil; conn = i.remove(settings) {
		// The seed of random() outlasts DISCARD ALL. The PID shows that the answer is to this query.
		rows, err := query(ctx, conn, fmt.Sprintf("SELECT pg_catalog.pg_backend_pid(), pg_catalog.setseed(%v)", rand.Float64()))
		if err == nil && len(rows) == 1 && rows[0][0] == fmt.Sprint(conn.PID()) {
			return conn
		}
		conn.Close(ctx)
	}
	return nil
}

func (i *idle) remove(settings Settings) *pgconn.PgConn {
	i.mu.Lock()
	defer i.mu.Unlock()
	for conn, its := range i.conns {
		if its == settings {
			delete(i.conns, conn)
			return conn
		}
	}
	return nil
}

func (i *idle) close(ctx context.Context) {
	i.mu.Lock()
	defer i.mu.Unlock()
	var closing sync.WaitGroup
	for conn := range i.conns {
		closing.Go(func() { HangUp(ctx, conn) })
	}
	closing.Wait()
	clear(i.conns)
}

// pids lists the backends as the text of an SQL array.
func (i *idle) pids() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	list := "0"
	for conn := range i.conns {
		list += fmt.Sprint(",", conn.PID())
	}
	return "'{" + list + "}'"
}

// closeIdle closes the connections kept in released databases.
func (s *Server) closeIdle(ctx context.Context) {
	s.mu.Lock()
	released := slices.Clone(s.released)
	s.mu.Unlock()
	for _, d := range released {
		d.idle.close(ctx)
	}
}
