package testbed

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed/confine"
	"racedemo/internal/testbed/worker"
)

// Confine returns what to send in place of a user's SQL, so that it changes nothing outside the scratch database.
func (s *Testbed) Confine(sql string) string {
	confined, _ := s.scope.Confine(sql)
	return confined
}

// CreatesRoles reports whether the setup may create roles. They keep their names in only one database at a time.
func (t Trial) CreatesRoles() bool { return slices.ContainsFunc(t.Strategy.Setup, createsRoles) }

func createsRoles(statement *race.Statement) bool {
	// A dump may have millions of these.
	return !strings.HasPrefix(statement.SQL, "INSERT") && confine.CreatesRoles(statement.SQL) && confine.Concerns(statement.SQL)
}

// claimRoles comes before the setup, which may name a role in a policy or function before it creates it.
func (s *Testbed) claimRoles() {
	for _, statement := range s.Strategy.Setup {
		if createsRoles(statement) {
			_, _ = s.Inline(statement) // an error comes again when the statement is run
		}
	}
}

// rolesQuery sums up the roles, without those of other scratch databases.
const rolesQuery = `SELECT md5(concat(array_agg(concat(r, ARRAY(SELECT m::text FROM pg_auth_members m WHERE r.oid = member ORDER BY 1)) ORDER BY oid)))
	FROM pg_roles r WHERE rolname !~ '_racedemo_' OR strpos(rolname, $1) > 0`

func (s *Testbed) readRoles(ctx context.Context) (string, error) {
	answer := s.Conn.ExecParams(ctx, rolesQuery, [][]byte{[]byte(s.Database.RoleSuffix())}, nil, nil, nil).Read()
	if answer.Err != nil {
		return "", answer.Err
	}
	return string(answer.Rows[0][0]), nil
}

// endSetup takes note of what Undo must find again. Last is where the setup's last transaction began.
func (s *Testbed) endSetup(ctx context.Context, last race.Pos) (err error) {
	if s.scope.Start(); s.scope.Prepares() {
		if left, err := s.Database.RollBackPrepared(ctx); err != nil || left > 0 {
			return cmp.Or(err, last.Errorf("@setup ends with a transaction still prepared"))
		}
	}
	if s.scope.ChangesRoles() {
		s.roles, err = s.readRoles(ctx)
	}
	return err
}

// Undo ends what workers have left on the server, outside the database's tables.
// It returns worker.ErrRestart if that takes a new testbed.
func (s *Testbed) Undo(ctx context.Context) error {
	if s.scope.ChangesRoles() {
		if roles, err := s.readRoles(ctx); err != nil || roles != s.roles {
			return cmp.Or(err, worker.ErrRestart)
		}
	}
	if !s.scope.Prepares() {
		return nil
	}
	_, err := s.Database.RollBackPrepared(ctx)
	return err
}
