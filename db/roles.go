package db

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Roles belong to the whole server. So that runs, and the databases of one run,
// do not share or keep any, a role gets a suffix that names its database. Only
// on a private server do the roles of one database at a time keep their names.

// roleSuffix ends with a checksum of itself, which proves who made the role.
func roleSuffix(database string) string {
	sum := sha256.Sum256([]byte(database))
	return withChecksum(fmt.Sprintf("_racedemo_%x", sum[:4]))
}

var suffixedRole = regexp.MustCompile(`(_racedemo_[0-9a-f]{8})_[0-9a-f]{8}$`)

// RoleSuffix ends the name of each role of the database that does not keep its own.
func (d *Database) RoleSuffix() string { return roleSuffix(d.name) }

// ClaimRole returns the name under which to create a role. The role is dropped with the database.
func (d *Database) ClaimRole(name string) string {
	const maxName = 63
	s := d.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if !d.keepsRoleNames() {
		if room := maxName - len(d.RoleSuffix()); len(name) > room {
			sum := sha256.Sum256([]byte(name))
			name = fmt.Sprintf("%s%x", strings.ToValidUTF8(name[:room-4], ""), sum[:2])
		}
		name += d.RoleSuffix()
	}
	d.roles = append(d.roles, name)
	return name
}

// ClaimComputedRoles reports whether the database may create roles of any name.
// If so, every role that has no suffix is dropped with it.
func (d *Database) ClaimComputedRoles() bool {
	d.server.mu.Lock()
	defer d.server.mu.Unlock()
	d.computedRoles = d.keepsRoleNames()
	return d.computedRoles
}

// keepsRoleNames decides at the database's first role. The caller holds the server's mu.
func (d *Database) keepsRoleNames() bool {
	s := d.server
	if s.Private() && s.roleKeeper == nil && len(d.roles) == 0 {
		s.roleKeeper = d
	}
	return s.roleKeeper == d
}

// dropWithRoles drops the database if it has roles, and then them, which own nothing by then.
func (d *Database) dropWithRoles() (dropped bool) {
	s := d.server
	s.mu.Lock()
	roles, computed := slices.Clone(d.roles), d.computedRoles
	s.mu.Unlock()
	if len(roles) == 0 && !computed {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
	defer cancel()
	d.CloseIdle(ctx)
	// What fails here is tried again, and reported, by Close.
	if (!s.Private() || s.private.writeSystemDatabases() == nil) && s.admin.drop(ctx, d.name) == nil {
		_ = s.admin.dropRoles(ctx, func(role string, _ []string) bool {
			return slices.Contains(roles, role) || strings.HasSuffix(role, d.RoleSuffix()) || computed && !suffixedRole.MatchString(role)
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.roleKeeper == d {
		s.roleKeeper = nil
	}
	return true
}

// orphaned reports whether racedemo made a role for a database that is gone.
func orphaned(role string, databases []string) bool {
	match := suffixedRole.FindStringSubmatch(role)
	return match != nil && withChecksum(match[1]) == match[0] &&
		!slices.ContainsFunc(databases, func(database string) bool { return roleSuffix(database) == match[0] })
}

// dropRoles drops the chosen roles. Choose also gets the scratch databases that exist.
func (a *admin) dropRoles(ctx context.Context, choose func(role string, databases []string) bool) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	rows, err := a.exec(ctx, `SELECT rolname, (SELECT string_agg(datname, ' ') FROM pg_database WHERE starts_with(datname, 'racedemo_'))
		FROM pg_roles WHERE oid >= 16384 ORDER BY oid DESC`)
	for _, row := range rows {
		if choose(row[0], strings.Fields(row[1])) {
			_, dropErr := a.exec(ctx, "DROP ROLE IF EXISTS "+pgx.Identifier{row[0]}.Sanitize())
			err = errors.Join(err, dropErr)
		}
	}
	return err
}
