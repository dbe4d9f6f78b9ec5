package db

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrNoConnections means that the server, role or database has no free connection slot.
var ErrNoConnections = errors.New("the server has too few free connections")

const tooManyConnections = "53300"

// fault is one clear line in place of its cause's own text.
type fault struct {
	text  string
	cause error
}

func (f *fault) Error() string { return f.text }
func (f *fault) Unwrap() error { return f.cause }

func noConnections(refusal *pgconn.PgError, cause error) error {
	return &fault{ErrNoConnections.Error() + ": " + refusal.Message, errors.Join(ErrNoConnections, cause)}
}

// IsFault reports whether the server failed, rather than the SQL sent to it.
func IsFault(err *pgconn.PgError) bool {
	switch err.Code {
	case "08P01", "58P01", "XX000":
		// SQL alone causes these: too few parameters, a missing file, "tuple concurrently updated".
		return err.SeverityUnlocalized == "FATAL" || err.SeverityUnlocalized == "PANIC"
	}
	for _, class := range []string{"08", "53", "57P", "58", "F0", "XX"} {
		if strings.HasPrefix(err.Code, class) {
			return true
		}
	}
	return false
}

// Explain turns a fault of the server into one line that names the cause and
// wraps err. Any other error, or nil, comes back unchanged.
func (s *Server) Explain(err error) error {
	if _, explained := errors.AsType[*fault](err); explained || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	pgErr, answered := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case answered && pgErr.Code == tooManyConnections:
		return noConnections(pgErr, err)
	case answered && pgErr.Code == "53100":
		return s.diskFull(pgErr.Message, err)
	case answered && pgErr.Code == "53200":
		return &fault{strings.TrimSpace("the server ran out of memory: " + pgErr.Message + ". " + pgErr.Hint), err}
	case answered && !IsFault(pgErr) && !connecting, !answered && !connecting && !lostConnection(err):
		return err
	}
	if s.Private() {
		if why := s.private.postmaster.whyStopped(); why != "" {
			return &fault{"the private server stopped: " + why, err}
		}
	}
	switch {
	case connecting:
		return explainConnect(err, "the server")
	case !answered:
		return &fault{"the connection to the server was lost: the server stopped, or the connection was terminated", err}
	case strings.HasPrefix(pgErr.Code, "57P"):
		return &fault{"the server terminated a connection: " + pgErr.Message, err}
	}
	return &fault{"the server failed: " + pgErr.Message, err}
}

func (s *Server) diskFull(message string, cause error) error {
	if s.Private() {
		return &fault{"the disk that holds " + s.private.dir + " is full; free some space or set TMPDIR", cause}
	}
	return &fault{"the server's disk is full: " + message, cause}
}

func lostConnection(err error) bool {
	if pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) {
		return false // the caller's own deadline
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, syscall.ECONNRESET)
}

// sqlstate is the code of the server's error in err, or "".
func sqlstate(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
