package db

import (
	"context"
	"errors"
)

// Copy makes a scratch database with the same contents, page for page, but not
// the same settings or privileges on the database itself. Only recycled connections may be open.
func (d *Database) Copy(ctx context.Context) (*Database, error) {
	s := d.server
	s.mu.Lock()
	hasRoles := len(d.roles) > 0 || d.computedRoles
	s.mu.Unlock()
	if hasRoles {
		return nil, errors.New("a database with roles of its own cannot be copied")
	}
	if s.Private() {
		if err := s.private.writeSystemDatabases(); err != nil {
			return nil, err
		}
	}
	d.CloseIdle(ctx)
	name, err := s.admin.create(ctx, d.name)
	if err != nil {
		return nil, s.Explain(err)
	}
	return &Database{server: s, name: name, idle: newIdle(), copied: true}, nil
}

// dropIfCopied spares a database that is worth copying from being emptied, which would take longer.
func (d *Database) dropIfCopied() bool {
	if d.copied {
		ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
		defer cancel()
		d.CloseIdle(ctx)
		_ = d.server.admin.drop(ctx, d.name) // Close tries again, and reports
	}
	return d.copied
}
