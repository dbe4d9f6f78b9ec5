package testbed

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/syntax/race"
)

// boundRole is what workers act as when policies would not bind the server's own
// role. Every server has it, so nothing is created outside the scratch database.
const boundRole = "pg_monitor"

// exemptSQL lets racedemo's own connection past every policy, with no lock on the
// table. The function is declared immutable so that the planner folds it away:
// a worker's plan is then the one that the user's policies alone would give.
const exemptSQL = `SET racedemo.exempt = on; DO $do$
DECLARE command text;
BEGIN
	IF to_regnamespace('racedemo') IS NULL THEN
		CREATE SCHEMA racedemo;
		CREATE FUNCTION racedemo.exempt() RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
			AS $$ SELECT coalesce(current_setting('racedemo.exempt', true), '') = 'on' $$;
		GRANT EXECUTE ON FUNCTION racedemo.exempt TO PUBLIC;
	END IF;
	FOR command IN
		WITH secured AS (SELECT oid::regclass AS name FROM pg_class c WHERE relrowsecurity AND pg_has_role(relowner, 'USAGE'))
		SELECT format('CREATE POLICY racedemo ON %s USING (racedemo.exempt())', name) FROM secured
		WHERE NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = name AND polname = 'racedemo')
		UNION ALL
		SELECT format('ALTER POLICY %I ON %s USING (racedemo.exempt() OR %s)', polname, name, qual)
		FROM secured JOIN pg_policy ON polrelid = name, pg_get_expr(polqual, polrelid) qual
		WHERE NOT polpermissive AND NOT starts_with(qual, '(racedemo.exempt()')
	LOOP
		EXECUTE command;
	END LOOP;
END $do$`

// admitSQL lets boundRole create things, and keeps that role's other members out of the database.
const admitSQL = `DO $$ BEGIN
	EXECUTE format('REVOKE CONNECT ON DATABASE %1$I FROM PUBLIC; GRANT CREATE ON DATABASE %1$I TO ` + boundRole + `', current_database());
	IF to_regnamespace('public') IS NOT NULL THEN GRANT ALL ON SCHEMA public TO ` + boundRole + `; END IF;
END $$;`

// handOverSQL makes boundRole the owner of what the setup made, as an ordinary role would be.
const handOverSQL = admitSQL + `DO $$
DECLARE
	me oid := (SELECT oid FROM pg_roles WHERE rolname = current_user);
	command text;
BEGIN
	FOR command IN
		SELECT format('ALTER %s %s OWNER TO ` + boundRole + `', replace(o.type, 'composite ', ''), o.identity)
		FROM (
			SELECT tableoid, oid, relowner FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'c', 'S')
			UNION ALL SELECT tableoid, oid, proowner FROM pg_proc
			UNION ALL SELECT tableoid, oid, typowner FROM pg_type WHERE typtype IN ('d', 'e', 'r')
			UNION ALL SELECT tableoid, oid, nspowner FROM pg_namespace WHERE NOT starts_with(nspname, 'pg_')
		) made (catalog, id, owner), pg_identify_object(catalog, id, 0) o
		WHERE id >= 16384 AND owner = me AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid) = (catalog, id, 0)
			AND (deptype IN ('i', 'e') OR deptype = 'a' AND o.type = 'sequence')) -- these follow their owner
		UNION ALL
		SELECT format('GRANT ALL ON %s %s TO ` + boundRole + `', objects, oid::regnamespace)
		FROM pg_namespace, unnest('{SCHEMA, ALL TABLES IN SCHEMA, ALL SEQUENCES IN SCHEMA, ALL ROUTINES IN SCHEMA}'::text[]) objects
		WHERE NOT starts_with(nspname, 'pg_') AND nspname <> 'information_schema'
		UNION ALL
		SELECT format('ALTER POLICY %I ON %s TO ` + boundRole + `, %s', polname, polrelid::regclass, array_to_string(polroles::regrole[], ', '))
		FROM pg_policy WHERE me = ANY (polroles)
	LOOP
		EXECUTE command;
	END LOOP;
END $$`

// secure makes row security bind the workers as it binds the tables' owner on any
// server, and makes it hide nothing from racedemo's own connection.
func (s *Testbed) secure(ctx context.Context, found survey) error {
	if !found.RowSecurity {
		return nil
	}
	if err := s.Exec(ctx, exemptSQL); err != nil {
		return fmt.Errorf("cannot let the rules see past row security: %w", err)
	}
	if !found.Bypasses || !found.Forced {
		return nil
	}
	if !s.Server.Superuser() {
		return errors.New("the setup forces row security, but the role in the DSN has BYPASSRLS, so no policy would apply\n" +
			"use a role without it, or leave --dsn out")
	}
	s.Settings.Role = boundRole
	return s.Exec(ctx, handOverSQL)
}

var (
	forces    = regexp.MustCompile(`force\s+row\s+level`)
	namesRole = regexp.MustCompile(`current_(user|role)`)
)

// loader gives the way to run the setup's statements. Where policies may compare
// current_user with a name that the setup stores, that is as the workers' role.
func (s *Testbed) loader(ctx context.Context) (func(context.Context, *race.Statement) error, error) {
	has := func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(s.Strategy.Setup, func(statement *race.Statement) bool {
			return pattern.MatchString(strings.ToLower(statement.SQL))
		})
	}
	if !s.Server.Superuser() || !has(forces) || !has(namesRole) {
		return s.load, nil
	}
	return s.loadAsWorker, s.Exec(ctx, admitSQL)
}

// loadAsWorker leaves to the superuser what only a superuser may do.
func (s *Testbed) loadAsWorker(ctx context.Context, statement *race.Statement) error {
	const notAllowed = "42501"
	if s.Conn.TxStatus() != 'I' {
		return s.load(ctx, statement)
	}
	if err := s.Exec(ctx, "SELECT set_config('role', '"+boundRole+"', false) WHERE current_user = session_user"); err != nil {
		return err
	}
	err := s.load(ctx, statement)
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != notAllowed {
		return err
	}
	if err := s.Exec(ctx, "SELECT set_config('role', 'none', false) WHERE current_user = '"+boundRole+"'"); err != nil {
		return err
	}
	return s.load(ctx, statement)
}
