package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/footprint"
	"racedemo/internal/sqltext"
)

// The first halves of racedemo's own advisory keys, far from any that people choose.
const (
	pointKey = -1_918_985_061
	siteKey  = 1_918_985_061
)

// pauseFunction counts the points that a statement passes, and at each asks for
// a lock that is free unless the keeper has chosen that point. Meanwhile it holds
// a second lock, which tells the keeper the site. It returns false, so that a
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
CREATE FUNCTION racedemo_pause.nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`, pointKey, siteKey)

// Equipped reports whether s has all its pause points.
func (k *Keeper) Equipped(s *footprint.Statement) bool {
	return !slices.ContainsFunc(s.Written, func(r *footprint.Relation) bool { return !k.equipped[r.OID] }) &&
		!slices.ContainsFunc(s.Functions, func(f *footprint.Function) bool { return !k.equipped[f.OID] })
}

// Equip gives s pause points: after each row written to its tables, and before
// each statement of its functions. No worker may be at work.
func (k *Keeper) Equip(ctx context.Context, s *footprint.Statement) error {
	if len(k.equipped) == 0 {
		if _, err := k.query(ctx, pauseFunction); err != nil {
			return err
		}
	}
	for _, table := range s.Written {
		if err := k.equipTable(ctx, table); err != nil {
			return err
		}
	}
	for _, function := range s.Functions {
		if err := k.equipFunction(ctx, function); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) site(name string) string {
	k.sites = append(k.sites, name)
	return fmt.Sprintf("racedemo_pause.pause(%d)", len(k.sites)-1)
}

// equipTable uses the WHEN of an AFTER trigger. That runs as soon as the row is
// written, and unlike a BEFORE trigger it takes no lock and cannot alter the row.
func (k *Keeper) equipTable(ctx context.Context, table *footprint.Relation) error {
	done := k.equipped[table.OID]
	if k.equipped[table.OID] = true; done || table.Kind != "r" {
		return nil
	}
	_, err := k.query(ctx, fmt.Sprintf(
		"CREATE TRIGGER racedemo_pause AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION racedemo_pause.nothing()",
		table.Qualified, k.site("after writing a row of "+table.Name)))
	return unlessRefused(err)
}

func (k *Keeper) equipFunction(ctx context.Context, function *footprint.Function) error {
	if k.equipped[function.OID] {
		return nil
	}
	k.equipped[function.OID] = true
	rows, err := k.query(ctx, fmt.Sprintf("SELECT pg_get_functiondef(%d)", function.OID))
	if err != nil {
		return err
	}
	definition := string(rows[0][0])
	start := strings.LastIndex(definition, function.Body)
	if body := k.withPoints(function); start >= 0 && body != function.Body {
		_, err = k.query(ctx, definition[:start]+body+definition[start+len(function.Body):])
	}
	return unlessRefused(err)
}

// withPoints puts a pause before each of the body's statements that can run SQL.
// In PL/pgSQL it is an empty IF, which leaves FOUND and ROW_COUNT as they were.
func (k *Keeper) withPoints(function *footprint.Function) string {
	var out strings.Builder
	tokens := sqltext.Tokens(function.Body)
	copied, merging, begun := 0, false, function.Language == "sql"
	for i, token := range tokens {
		var before sqltext.Token
		if i > 0 {
			before = tokens[i-1]
		}
		merging = (merging || before.Is("merge")) && !before.Is(";")
		begun = (begun || before.Is("begin")) && !before.Is("declare")
		starts := before.Is(";", "begin", "loop") || before.Is("then", "else") && !merging && !inExpression(tokens[:i])
		// A lone SELECT with no table may be inlined, and a second statement would stop that.
		starts = starts || i == 0 && slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is("from", "into", "update") })
		if !begun || !starts || !k.runsSQL(tokens[i:]) {
			continue
		}
		pause := k.site(fmt.Sprintf("in %s(), before %s", function.Name, opening(function.Body[token.Offset:])))
		out.WriteString(function.Body[copied:token.Offset])
		if function.Language == "sql" {
			out.WriteString("SELECT " + pause + "; ")
		} else {
			out.WriteString("IF " + pause + " THEN END IF; ")
		}
		copied = token.Offset
	}
	return out.String() + function.Body[copied:]
}

// inExpression reports whether the THEN or ELSE that ends tokens belongs to a
// CASE expression rather than to an IF or a CASE statement.
func inExpression(tokens []sqltext.Token) bool {
	open := 0
	for i := len(tokens) - 1; i > 0 && !tokens[i].Is(";"); i-- {
		switch {
		case tokens[i].Is("end"):
			open--
		case tokens[i].Is("case") && (open < 0 || !tokens[i-1].Is(";", "begin", "loop", "then", "else")):
			if open++; open > 0 {
				return true
			}
		}
	}
	return false
}

// runsSQL reports whether the statement that starts tokens can read or lock anything.
func (k *Keeper) runsSQL(tokens []sqltext.Token) bool {
	if tokens[0].Is("else", "elsif", "elseif", "when", "end", "exception", "begin", "declare", "loop", "<<") {
		return false
	}
	for i, token := range tokens {
		switch {
		case k.catalog.RunsSQL(token):
			return true
		case token.Is(";"), token.Is("then", "loop") && !inExpression(tokens[:i+1]):
			return false
		}
	}
	return false
}

// opening is the start of a statement, for naming it.
func opening(sql string) string {
	const words = 6
	statement, _, _ := strings.Cut(sql, ";")
	fields := strings.Fields(statement)
	if len(fields) > words {
		fields = append(fields[:words], "…")
	}
	return strings.Join(fields, " ")
}

// unlessRefused leaves as it is what the role may not change, such as an extension's function.
func unlessRefused(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && !db.IsFault(failure) {
		return nil
	}
	return err
}
