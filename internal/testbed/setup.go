package testbed

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

func (s *Testbed) setUp(ctx context.Context) error {
	if err := s.Exec(ctx, "SET synchronous_commit = off"); err != nil {
		return err
	}
	load, err := s.loader(ctx)
	if err != nil {
		return err
	}
	var began race.Pos
	for _, statement := range s.Strategy.Setup {
		if s.Conn.TxStatus() == 'I' {
			began = statement.Pos
		}
		sent := time.Now()
		if err := load(ctx, statement); err != nil {
			return worker.During(blame(statement.Pos, err), words.InSetup(statement.Source(), sqltext.Compact(statement.SQL)), sent)
		}
	}
	if s.Conn.TxStatus() != 'I' {
		return began.Errorf("@setup ends with this transaction still open")
	}
	if err := s.Exec(ctx, "RESET ROLE"); err != nil {
		return err
	}
	if err := s.endSetup(ctx, began); err != nil {
		return err
	}
	// The rules must see the database as the workers do, whatever the setup has set.
	return s.Exec(ctx, "DISCARD ALL")
}

func (s *Testbed) load(ctx context.Context, statement *race.Statement) error {
	sql, err := s.Inline(statement)
	switch {
	case err != nil:
		return err
	case statement.CopyData != nil:
		_, err = s.Conn.CopyFrom(ctx, bytes.NewReader(statement.CopyData), sql)
		return err
	case strings.Contains(sql, "pg_catalog.set_config('search_path', '', false)") && len(sql) < 100:
		// A dump names every schema, so it loads as well without this line, and
		// the statements after it can then say "orders".
		return nil
	}
	err = s.Exec(ctx, sql)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && statement.Included && harmless(sql, failure) {
		return nil
	}
	return err
}

// harmless reports whether a dump's statement failed only because it comes from another cluster.
func harmless(sql string, failure *pgconn.PgError) bool {
	const undefinedObject, duplicateSchema, notAllowed = "42704", "42P06", "42501"
	tokens := sqltext.Tokens(sql)
	switch {
	case len(tokens) < 2:
		return false
	case tokens[0].Is("set"), tokens[1].Is("policy"): // a newer server's setting; a role that is not here
		return failure.Code == undefinedObject
	case tokens[0].Is("comment"):
		return failure.Code == notAllowed
	}
	return tokens[1].Is("schema") && failure.Code == duplicateSchema
}

// Exec runs SQL on racedemo's own connection and discards any rows.
func (s *Testbed) Exec(ctx context.Context, sql string) error {
	return s.Conn.Exec(ctx, sql).Close()
}

// blame makes an SQL error a mistake in the file, unless the server is at fault.
func blame(pos race.Pos, err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && !db.IsFault(failure) {
		return pos.Errorf("%w", worker.Explain(failure))
	}
	return err
}
