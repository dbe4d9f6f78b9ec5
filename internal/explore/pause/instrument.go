package pause

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
)

// The first halves of racedemo's own advisory keys, far from any that people choose.
const (
	nthKey  = -1_918_985_061 // less the point's number
	siteKey = 1_918_985_061
)

// key is the first half of the lock that arms a counted kind other than Nth.
func (k Kind) key() int { return siteKey + int(k) }

//go:embed functions.sql
var functions string

const grantFunctions = "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA racedemo_pause TO PUBLIC;"

// Instrumented reports whether s has its points of that kind, as far as it can.
func (c *Controller) Instrumented(kind Kind, s Statement) bool {
	switch {
	case !kind.Counted():
		return true
	case kind.InIndex():
		return !slices.ContainsFunc(s.Written, func(r *footprint.Relation) bool { return !c.reindexed[r.OID] })
	}
	return c.installed && !slices.ContainsFunc(objects(s), func(oid uint32) bool { return !c.instrumented[oid] })
}

// objects lists the tables and functions in which s can have points.
func objects(s Statement) []uint32 {
	var oids []uint32
	for _, table := range s.Written {
		oids = append(oids, table.OID)
	}
	for _, function := range s.Functions {
		oids = append(oids, function.OID)
	}
	return oids
}

// Refused reports whether s lacks some points, because the server would not let them be added.
func (c *Controller) Refused(s Statement) bool {
	return slices.ContainsFunc(s.called(), func(f *footprint.Function) bool { return c.refused[f.OID] }) ||
		!s.Unknown && slices.ContainsFunc(s.Written, func(r *footprint.Relation) bool { return c.refused[r.OID] })
}

// Instrument gives s its points of a counted kind. No worker may be at work.
func (c *Controller) Instrument(ctx context.Context, kind Kind, s Statement) error {
	if !c.installed {
		keys := strings.NewReplacer("{siteKey}", strconv.Itoa(siteKey), "{nthKey}", strconv.Itoa(nthKey),
			"{controller}", fmt.Sprint(c.conn.PID()), "{fineKey}", strconv.Itoa(Fine.key()), "{entriesKey}", strconv.Itoa(Entries.key()))
		if _, err := c.query(ctx, keys.Replace(functions)+c.wrappers()+grantFunctions); err != nil {
			return err
		}
		c.installed = true
	}
	if kind.InIndex() {
		return c.reindex(ctx, s.Written)
	}
	for _, table := range s.Written {
		if err := c.once(c.instrumented, table.OID, func() error { return c.instrumentTable(ctx, table) }); err != nil {
			return err
		}
	}
	for _, function := range s.Functions {
		if err := c.once(c.instrumented, function.OID, func() error { return c.instrumentFunction(ctx, function) }); err != nil {
			return err
		}
	}
	return nil
}

// once changes an object unless that is done. What the role may not change, such
// as an extension's function, stays as it is and is remembered for the verdict.
func (c *Controller) once(done map[uint32]bool, oid uint32, change func() error) error {
	if done[oid] {
		return nil
	}
	done[oid] = true
	err := change()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && !db.IsFault(failure) {
		c.refused[oid] = true
		return nil
	}
	return err
}

// instrumentTable uses the WHEN of an AFTER trigger. That runs as soon as the row is
// written, and unlike a BEFORE trigger it takes no lock and cannot alter the row.
func (c *Controller) instrumentTable(ctx context.Context, table *footprint.Relation) error {
	if table.Kind != "r" && table.Kind != "p" {
		return nil
	}
	const trigger = "CREATE TRIGGER %s INSERT OR UPDATE OR DELETE ON %s FOR EACH %s WHEN (%s) EXECUTE FUNCTION racedemo_pause.nothing();"
	sql := fmt.Sprintf(trigger, "racedemo_start BEFORE", table.Qualified, "STATEMENT", "racedemo_pause.start()")
	if table.Kind == "r" {
		sql += fmt.Sprintf(trigger, "racedemo_pause AFTER", table.Qualified, "ROW", c.call("pause", words.AfterWrite(table.Name)))
	}
	_, err := c.query(ctx, sql)
	return err
}

// call is SQL that passes a point, by one of the functions that take only a site.
func (c *Controller) call(function, where string) string {
	return fmt.Sprintf("racedemo_pause.%s(%d)", function, c.site(where))
}

func (c *Controller) instrumentFunction(ctx context.Context, function *footprint.Function) error {
	rows, err := c.query(ctx, fmt.Sprintf("SELECT pg_get_functiondef(%d)", function.OID))
	if err != nil {
		return err
	}
	definition := string(rows[0][0])
	start := strings.LastIndex(definition, function.Body)
	body := c.rewriteBody(function, func(statement string) string {
		return c.call("pause", words.InFunction(function.Name, statement))
	})
	if start >= 0 && body != function.Body {
		_, err = c.query(ctx, definition[:start]+body+definition[start+len(function.Body):])
	}
	return err
}
