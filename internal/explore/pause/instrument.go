package pause

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
)

// The first halves of racedemo's own advisory keys, far from any that people choose.
const (
	pointKey = -1_918_985_061
	siteKey  = 1_918_985_061
)

// pauseFunction counts the points that a statement passes, and at each asks for
// a lock that is free unless the controller has chosen that point. Meanwhile it holds
// a second lock, which tells the controller the site. It returns false, so that a
// trigger that calls it from WHEN is never queued.
var pauseFunction = fmt.Sprintf(`
CREATE SCHEMA racedemo_pause;
GRANT USAGE ON SCHEMA racedemo_pause TO PUBLIC;
CREATE FUNCTION racedemo_pause.pause(site int) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
  statement text := extract(epoch FROM statement_timestamp());
  passed text := current_setting('racedemo.passed', true);
  point int := CASE WHEN split_part(passed, ' ', 1) = statement THEN split_part(passed, ' ', 2)::int + 1 ELSE 1 END;
BEGIN
  passed := set_config('racedemo.passed', statement || ' ' || point, false);
  IF NOT pg_try_advisory_lock_shared(%[1]d - point, pg_backend_pid()) THEN
    PERFORM pg_advisory_lock_shared(%[2]d, site), pg_advisory_lock_shared(%[1]d - point, pg_backend_pid()),
            pg_advisory_unlock_shared(%[2]d, site);
  END IF;
  RETURN NOT pg_advisory_unlock_shared(%[1]d - point, pg_backend_pid());
END $$;
CREATE FUNCTION racedemo_pause.start() RETURNS boolean LANGUAGE sql SET lock_timeout = 0 AS $$
  SELECT pg_advisory_lock_shared(%[1]d, pg_backend_pid());
  SELECT NOT pg_advisory_unlock_shared(%[1]d, pg_backend_pid())
$$;
CREATE FUNCTION racedemo_pause.nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA racedemo_pause TO PUBLIC`, pointKey, siteKey)

// Instrumented reports whether s has all its pause points.
func (c *Controller) Instrumented(s *footprint.Statement) bool {
	return c.installed && !slices.ContainsFunc(s.Written, func(r *footprint.Relation) bool { return !c.instrumented[r.OID] }) &&
		!slices.ContainsFunc(s.Functions, func(f *footprint.Function) bool { return !c.instrumented[f.OID] })
}

// Instrument gives s pause points: at the start of a write, after each row written,
// and before each statement of its functions. No worker may be at work.
func (c *Controller) Instrument(ctx context.Context, s *footprint.Statement) error {
	if !c.installed {
		if _, err := c.query(ctx, pauseFunction); err != nil {
			return err
		}
		c.installed = true
	}
	for _, table := range s.Written {
		if err := c.instrumentTable(ctx, table); err != nil {
			return err
		}
	}
	for _, function := range s.Functions {
		if err := c.instrumentFunction(ctx, function); err != nil {
			return err
		}
	}
	return nil
}

// WithPoints gives a query the points that a write gets from triggers: Start, and
// one after each row. The OFFSET is 0. It is worked out before any row is read, and
// it keeps the WHERE from being moved inside, ahead of the query's locks.
func WithPoints(query string) string {
	tokens := sqltext.Statements(query)[0]
	return "SELECT * FROM (SELECT * FROM (" + query[:tokens[len(tokens)-1].End()] +
		") AS racedemo OFFSET racedemo_pause.start()::int) AS racedemo WHERE NOT racedemo_pause.pause(0)"
}

func (c *Controller) site(name string) string {
	c.sites = append(c.sites, name)
	return fmt.Sprintf("racedemo_pause.pause(%d)", len(c.sites)-1)
}

// instrumentTable uses the WHEN of an AFTER trigger. That runs as soon as the row is
// written, and unlike a BEFORE trigger it takes no lock and cannot alter the row.
func (c *Controller) instrumentTable(ctx context.Context, table *footprint.Relation) error {
	done := c.instrumented[table.OID]
	if c.instrumented[table.OID] = true; done || table.Kind != "r" && table.Kind != "p" {
		return nil
	}
	const trigger = "CREATE TRIGGER %s INSERT OR UPDATE OR DELETE ON %s FOR EACH %s WHEN (%s) EXECUTE FUNCTION racedemo_pause.nothing();"
	sql := fmt.Sprintf(trigger, "racedemo_start BEFORE", table.Qualified, "STATEMENT", "racedemo_pause.start()")
	if table.Kind == "r" {
		sql += fmt.Sprintf(trigger, "racedemo_pause AFTER", table.Qualified, "ROW", c.site(words.AfterWrite(table.Name)))
	}
	_, err := c.query(ctx, sql)
	return unlessRefused(err)
}

func (c *Controller) instrumentFunction(ctx context.Context, function *footprint.Function) error {
	if c.instrumented[function.OID] {
		return nil
	}
	c.instrumented[function.OID] = true
	rows, err := c.query(ctx, fmt.Sprintf("SELECT pg_get_functiondef(%d)", function.OID))
	if err != nil {
		return err
	}
	definition := string(rows[0][0])
	start := strings.LastIndex(definition, function.Body)
	if body := c.withPoints(function); start >= 0 && body != function.Body {
		_, err = c.query(ctx, definition[:start]+body+definition[start+len(function.Body):])
	}
	return unlessRefused(err)
}

// unlessRefused leaves as it is what the role may not change, such as an extension's function.
func unlessRefused(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && !db.IsFault(failure) {
		return nil
	}
	return err
}
