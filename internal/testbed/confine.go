package testbed

import (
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

// Undo ends what workers have left on the server, outside the database's tables.
// It returns worker.ErrRestart if that takes a new testbed.
func (s *Testbed) Undo(ctx context.Context) error {
	switch {
	case s.scope.ChangesRoles():
		return worker.ErrRestart
	case !s.scope.Prepares():
		return nil
	}
	_, err := s.Database.RollBackPrepared(ctx)
	return err
}
