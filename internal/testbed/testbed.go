// Package testbed prepares a scratch database for one strategy, and judges what
// the workers leave in it.
package testbed

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/db/snapshot"
	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/confine"
	"racedemo/internal/testbed/worker"
)

// Trial is one strategy under one set of conditions.
type Trial struct {
	Server    *db.Server
	Strategy  *race.Strategy
	Params    map[string]expr.Value
	Workers   int
	Isolation result.Isolation
	// Serializable means that a worker is known to use that level. Open sets it if the SQL shows so.
	Serializable bool
	// Prepare, if set, builds the schema before the strategy's setup runs.
	Prepare func(context.Context, *Testbed) error
	// Template, if set, spares all but its first testbed from running the setup.
	Template *Template
	// NewGroup provides the workers.
	NewGroup func(context.Context, *Testbed) (worker.Group, error)
}

// Values is what every section can read: the params and :workers.
func (t Trial) Values() map[string]expr.Value {
	values := map[string]expr.Value{"workers": expr.Int(int64(t.Workers))}
	maps.Copy(values, t.Params)
	return values
}

// Testbed is a scratch database in a trial's starting state, with its workers.
type Testbed struct {
	Trial
	Database *db.Database
	// Settings is how workers connect.
	Settings db.Settings
	// Conn is racedemo's own connection, on which no worker runs.
	Conn  *pgconn.PgConn
	Group worker.Group
	// SingleUse means that DISCARD ALL may not make a worker's connection like a new
	// one, as when a session or function sets a custom setting.
	SingleUse bool
	// SetupTook includes Prepare.
	SetupTook time.Duration
	// DeadlockTimeout, if set, overrides that of Settings for sessions from their next Reset on.
	DeadlockTimeout time.Duration

	scope      *confine.Scope
	roles      string // a sum of them after the setup, if its functions can change them
	rules      *rules
	code       []string // the SQL of the sessions, functions and views
	configured bool     // the role or database has settings of its own
}

// Open builds a testbed. Workers' deadlocks are noticed after deadlockTimeout, if
// the server allows that to be set.
func Open(ctx context.Context, trial Trial, deadlockTimeout time.Duration) (*Testbed, error) {
	database, err := trial.scratch(ctx)
	if err != nil {
		return nil, err
	}
	s := &Testbed{Trial: trial, Database: database, scope: confine.New(database), Settings: db.Settings{
		Isolation:       trial.Isolation.SQL(),
		DeadlockTimeout: trial.Server.DeadlockTimeout(deadlockTimeout),
	}}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Testbed) open(ctx context.Context) (err error) {
	if s.Conn, err = s.Database.Connect(ctx, db.Settings{}); err != nil {
		return err
	}
	began := time.Now()
	if err := s.build(ctx); err != nil {
		return err
	}
	s.SetupTook = time.Since(began)
	found, err := s.takeSurvey(ctx)
	if err != nil {
		return err
	}
	if err := s.fillTemplate(ctx, found); err != nil {
		return err
	}
	s.code = found.Code
	if err := s.secure(ctx, found); err != nil {
		return err
	}
	s.Serializable = s.Serializable || namesSerializable(s.Settings.Isolation) || slices.ContainsFunc(found.Code, namesSerializable)
	// Before the releases of November 2024, DISCARD ALL also undoes the role.
	s.SingleUse = s.Settings.Role != "" || slices.ContainsFunc(found.Code, sqltext.DefinesSetting)
	if s.configured = found.Configured; s.configured {
		s.Database.CloseIdle(ctx)
	}
	if s.rules, err = s.prepareRules(ctx, len(s.Strategy.Sessions) == 0 || found.changesSchema()); err != nil {
		return err
	}
	if _, err := s.Conn.Prepare(ctx, waitsName, waitsQuery, nil); err != nil {
		return err
	}
	group, err := s.NewGroup(ctx, s)
	if err == nil {
		s.Group = group
	}
	s.Database.CloseIdle(ctx)
	return err
}

// build brings the database to its starting state.
func (s *Testbed) build(ctx context.Context) error {
	if s.Template.filled() {
		return s.endSetup(ctx, race.Pos{})
	}
	s.claimRoles()
	if s.Prepare != nil {
		if err := s.Prepare(ctx, s); err != nil {
			return err
		}
	}
	return s.setUp(ctx)
}

// Connect opens a connection such as workers use.
func (s *Testbed) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	return s.Database.Connect(ctx, s.Settings)
}

// Disconnect closes a connection from Connect, or keeps it for a later trial.
func (s *Testbed) Disconnect(conn *pgconn.PgConn) {
	if s.SingleUse || s.configured {
		conn.Close(context.Background())
		return
	}
	s.Database.Recycle(conn, s.Settings)
}

// Snapshot saves the database's present state, as exactly as the workers could tell.
func (s *Testbed) Snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	if s.Serializable {
		return snapshot.TakeExact(ctx, s.Conn)
	}
	return snapshot.Take(ctx, s.Conn)
}

func namesSerializable(sql string) bool { return sqltext.LevelIn(sql) == sqltext.Serializable }

// Close gives the database back.
func (s *Testbed) Close() {
	if s.Group != nil {
		s.Group.Close()
	}
	if s.Conn != nil {
		s.Database.Recycle(s.Conn, db.Settings{})
	}
	s.Database.Release()
}

// inline is what to send for a statement of the setup or a rule.
// Inline writes the params into a statement of the setup or the rules.
func (s *Testbed) Inline(statement *race.Statement) (string, error) {
	sql, err := statement.Inline(func(name string) (expr.Value, bool) {
		value, ok := s.Values()[name]
		return value, ok
	})
	sql, refused := s.scope.Confine(sql)
	if refused && statement.Included && statement.CopyData == nil {
		return "", err // it is about the server that the dump came from
	}
	return sql, err
}
