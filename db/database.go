package db

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Database is a scratch database, the caller's alone until Release.
type Database struct {
	server  *Server
	name    string
	uses    int
	idle    *idle
	copied  bool
	release sync.Once

	// The server's mu guards these.
	roles         []string
	computedRoles bool
}

// Settings are what differs between connections.
type Settings struct {
	Isolation       string        // such as "REPEATABLE READ"; empty is READ COMMITTED
	DeadlockTimeout time.Duration // 0 leaves it; ignored if the role may not set it
	Role            string        // to act as, in place of the one that logs in
}

// Name is the database's name, which needs no quoting.
func (d *Database) Name() string { return d.name }

// Connect opens a connection, or takes a recycled one. The error is
// ErrNoConnections when no slot is free.
func (d *Database) Connect(ctx context.Context, settings Settings) (*pgconn.PgConn, error) {
	if conn := d.idle.take(ctx, settings); conn != nil {
		return conn, nil
	}
	config := d.Config(settings)
	config.DialFunc = direct(config.DialFunc)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if sqlstate(err) == tooManyConnections {
		d.idle.close(ctx)
		d.server.closeIdle(ctx)
		conn, err = pgconn.ConnectConfig(ctx, config)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return conn, d.server.Explain(err)
}

// Config is what Connect uses. Settings travel as start-up parameters, which
// outrank those of the server, role and database, and survive RESET ALL.
func (d *Database) Config(settings Settings) *pgconn.Config {
	s := d.server
	config := s.config.Copy()
	config.Database = d.name
	params := config.RuntimeParams
	maps.Copy(params, fixedSettings(s.major))
	params["default_transaction_isolation"] = strings.ToLower(cmp.Or(settings.Isolation, "read committed"))
	if settings.DeadlockTimeout > 0 && s.setsDeadlockTimeout {
		params["deadlock_timeout"] = strconv.FormatInt(s.DeadlockTimeout(settings.DeadlockTimeout).Milliseconds(), 10)
	}
	if settings.Role != "" {
		params["role"] = settings.Role
	}
	return config
}

// fixedSettings make a verdict, and the text of a value, the same on every server.
func fixedSettings(major int) map[string]string {
	settings := map[string]string{
		"client_encoding":                     "UTF8",
		"datestyle":                           "ISO, MDY",
		"intervalstyle":                       "postgres",
		"bytea_output":                        "hex",
		"extra_float_digits":                  "3",
		"standard_conforming_strings":         "on",
		"jit":                                 "off",
		"search_path":                         `"$user", public`,
		"statement_timeout":                   "0",
		"lock_timeout":                        "0",
		"idle_in_transaction_session_timeout": "0",
		"default_transaction_read_only":       "off",
		"default_transaction_deferrable":      "off",
	}
	if major >= 14 {
		settings["idle_session_timeout"] = "0"
	}
	if major >= 17 {
		settings["transaction_timeout"] = "0"
	}
	return settings
}

// PsqlCommand is a line to paste into another terminal. It never holds a password.
func (d *Database) PsqlCommand() string {
	c := d.server.config
	args := []string{"-h", c.Host, "-p", strconv.Itoa(int(c.Port)), "-U", c.User, "-d", d.name}
	if p := d.server.private; p != nil {
		return commandLine(findPsql(p.binaries.dir), p.psqlArgs(args))
	}
	return commandLine(findPsql(""), args)
}

// Release gives the database back and ends the backends still in it.
// The caller has closed, recycled or abandoned its connections.
func (d *Database) Release() {
	d.release.Do(func() {
		if d.dropWithRoles() || d.dropIfCopied() {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		// Whatever survives this is ended before reuse, or by Close.
		if prepared, _ := d.inspect(ctx, terminateSQL+"; SELECT gid FROM pg_prepared_xacts WHERE database = current_database()"); prepared != "" {
			_, _ = d.RollBackPrepared(ctx)
		}
		d.server.mu.Lock()
		defer d.server.mu.Unlock()
		d.server.released = append(d.server.released, d)
	})
}
