// Package db provides a real PostgreSQL server and empty scratch databases on it.
// The server is either private, started and removed here, or the user's own.
package db

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// oldestMajor is the first release with DROP DATABASE ... WITH (FORCE).
const oldestMajor = 13

// Options choose and size a server.
type Options struct {
	DSN         string            // the user's server; empty starts a private one
	Connections int               // wanted at once; sizes a private server
	Progress    func(text string) // told of slow first-run work; may be nil
}

// Server is an open PostgreSQL server. It is safe for concurrent use.
type Server struct {
	config *pgconn.Config
	traits
	private *private // nil on the user's server
	admin   *admin

	mu          sync.Mutex
	closed      bool
	released    []*Database
	roleKeeper  *Database // the one whose roles keep their names
	fingerprint string    // of an empty database; "" until one has been created

	closeOnce sync.Once
	closeErr  error
}

// traits are what differs between servers and roles.
type traits struct {
	version             string
	major               int
	superuser           bool
	deadlockTimeout     time.Duration
	setsDeadlockTimeout bool
}

// Open connects to the server in the DSN, or starts a private one when there is none.
func Open(ctx context.Context, o Options) (*Server, error) {
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	open := openPrivate
	if o.DSN != "" {
		open = openDSN
	}
	s, err := open(ctx, o)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return s, err
}

// Close removes every scratch database, in use or not, and a private server with them.
// It has its own deadline, so it works after an interrupt.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		s.closeIdle(ctx)
		if s.Private() {
			s.closeErr = s.private.stop()
			s.admin.close()
			return
		}
		defer s.admin.close()
		if err := s.admin.dropAll(); err != nil {
			s.closeErr = fmt.Errorf("cannot drop the scratch databases or their roles: %w\nthe next run on this server drops them", s.Explain(err))
		}
	})
	return s.closeErr
}

// Version is the PostgreSQL release, such as "15.18".
func (s *Server) Version() string { return s.version }

// Private reports whether racedemo started the server.
func (s *Server) Private() bool { return s.private != nil }

// Superuser reports whether connections have superuser rights.
func (s *Server) Superuser() bool { return s.superuser }

// DeadlockTimeout is the deadlock_timeout of a connection that asks for wanted.
func (s *Server) DeadlockTimeout(wanted time.Duration) time.Duration {
	if wanted <= 0 || !s.setsDeadlockTimeout {
		return s.deadlockTimeout
	}
	return max(wanted.Truncate(time.Millisecond), time.Millisecond)
}

// Config reaches the server's own database, which is no scratch database, as the server's role.
func (s *Server) Config() (*pgconn.Config, error) {
	if s.Private() {
		if err := s.private.writeSystemDatabases(); err != nil {
			return nil, err
		}
	}
	return s.config.Copy(), nil
}

var errClosed = errors.New("the server has been closed")

// Scratch returns an empty database, by the quickest way that is open.
func (s *Server) Scratch(ctx context.Context) (*Database, error) {
	d, err := s.scratch(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("cannot create a scratch database: %w", s.Explain(err))
	}
	return d, nil
}

func (s *Server) scratch(ctx context.Context) (*Database, error) {
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	old, fingerprint := s.takeReleased()
	if old != nil {
		if old.uses < maxUses && old.empty(ctx, fingerprint) {
			return &Database{server: s, name: old.name, uses: old.uses + 1, idle: old.idle}, nil
		}
		old.CloseIdle(ctx)
	}
	if s.Private() {
		if name, err := s.private.takeSpare(); err != nil {
			return nil, err
		} else if name != "" {
			return s.adopt(ctx, name), nil
		}
		if err := s.private.writeSystemDatabases(); err != nil {
			return nil, err
		}
	}
	if old != nil {
		// A database that resists is tried again, and reported, by Close.
		_ = s.admin.drop(ctx, old.name)
	}
	name, err := s.admin.create(ctx, "template0")
	if err != nil {
		return nil, err
	}
	return s.adopt(ctx, name), nil
}

// takeReleased returns a database to reuse and the fingerprint it must have, or nil.
func (s *Server) takeReleased() (*Database, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.released) == 0 || s.fingerprint == "" {
		return nil, ""
	}
	d := s.released[len(s.released)-1]
	s.released = s.released[:len(s.released)-1]
	return d, s.fingerprint
}

// adopt takes a new database into use.
func (s *Server) adopt(ctx context.Context, name string) *Database {
	d := &Database{server: s, name: name, idle: newIdle()}
	s.mu.Lock()
	known := s.fingerprint != ""
	s.mu.Unlock()
	if !known {
		// Without a fingerprint nothing is reused, which is only slower.
		if fingerprint, err := d.inspect(ctx, fingerprintSQL); err == nil {
			s.mu.Lock()
			s.fingerprint = fingerprint
			s.mu.Unlock()
		}
	}
	return d
}
