package testbed

import (
	"context"

	"racedemo/db"
)

// A Template keeps what a slow setup built, so that a trial's later testbeds can
// be copies of it. It starts empty, and is for one goroutine.
type Template struct {
	database *db.Database
	tried    bool
}

// Close drops what the template holds.
func (t *Template) Close() {
	if t != nil && t.database != nil {
		t.database.Release()
		t.database = nil
	}
}

func (t *Template) filled() bool { return t != nil && t.database != nil }

// scratch gives the database for a new testbed.
func (t Trial) scratch(ctx context.Context) (*db.Database, error) {
	if t.Template.filled() {
		return t.Template.database.Copy(ctx)
	}
	return t.Server.Scratch(ctx)
}

// fillTemplate leaves the template empty if the database cannot be copied, which is only slower.
func (s *Testbed) fillTemplate(ctx context.Context, found survey) (err error) {
	if s.Template == nil || s.Template.tried || found.Configured {
		return nil
	}
	s.Template.tried = true
	db.HangUp(ctx, s.Conn)
	s.Template.database, _ = s.Database.Copy(ctx)
	s.Conn, err = s.Database.Connect(ctx, db.Settings{})
	return err
}
