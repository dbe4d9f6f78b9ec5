package footprint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/testbed/worker"
)

// Workers learn which rows they write from triggers that never fire. The WHEN of
// each sends the row to the client as a notice, which outlives a failure, and
// then says no. INFO is the one level that a client cannot turn off.
const traceFunction = `
CREATE SCHEMA IF NOT EXISTS racedemo_trace;
CREATE OR REPLACE FUNCTION racedemo_trace.report(text) RETURNS boolean LANGUAGE plpgsql
  AS 'BEGIN RAISE INFO USING ERRCODE = ''` + worker.ChangeCode + `'', MESSAGE = $1; RETURN false; END';
GRANT USAGE ON SCHEMA racedemo_trace TO PUBLIC;
GRANT EXECUTE ON FUNCTION racedemo_trace.report TO PUBLIC`

// The first letter of a notice.
const (
	proposed = 'p' // about to be inserted, unless a key is taken
	inserted = 'i'
	updated  = 'u'
	deleted  = 'd'
)

// traceTrigger's name starts with ~ so that it runs after the table's own BEFORE triggers.
func traceTrigger(r *Relation, kind rune, when, rows string) string {
	return fmt.Sprintf(`CREATE TRIGGER "~racedemo_trace_%c" %s ON %s FOR EACH ROW
		WHEN (racedemo_trace.report(pg_catalog.concat('%[1]c%[4]d', %s))) EXECUTE FUNCTION pg_catalog.suppress_redundant_updates_trigger();`,
		kind, when, r.Qualified, r.Position, rows)
}

// trace adds the triggers to the tables that the statements may write. Any other
// table, and one that the role may not alter, counts as written throughout.
func (a *Analyzer) trace(statements []*Statement) {
	actions := map[*Relation]action{}
	for _, s := range statements {
		for _, w := range s.writes {
			actions[w.table] |= w.action
		}
	}
	if len(actions) == 0 || !a.server.exec(traceFunction) {
		return
	}
	for _, r := range a.catalog.Relations {
		if actions[r] == 0 || r.traced || r.Kind != "r" {
			continue
		}
		sql := traceTrigger(r, inserted, "AFTER INSERT", "NEW.*") + traceTrigger(r, updated, "AFTER UPDATE", "OLD.*, NEW.*") +
			traceTrigger(r, deleted, "AFTER DELETE", "OLD.*")
		// A BEFORE trigger may not look at a row with generated columns.
		proposes := len(r.Keys) > 0 && !slices.ContainsFunc(r.Columns, func(column Column) bool { return column.Generated })
		if proposes {
			sql += traceTrigger(r, proposed, "BEFORE INSERT", "NEW.*")
		}
		r.updated = actions[r]&updates != 0
		r.traced = a.server.exec(sql)
		r.proposes = r.traced && proposes
	}
}

// report is what a statement's notices say.
type report struct {
	changes  []*change
	proposed []*row
}

// maxRows is how many rows of one statement are told apart. More count as the whole table.
const maxRows = 100

// readReport reports false if the notices do not tell all.
func (c *Catalog) readReport(notices worker.Changes) (report, bool) {
	var found report
	for _, message := range notices.Messages {
		start := strings.IndexByte(message, '(')
		if start < 2 {
			return report{}, false
		}
		position, err := strconv.Atoi(message[1:start])
		if err != nil || position < 0 || position >= len(c.Relations) {
			return report{}, false
		}
		table := c.Relations[position]
		first, rest := parseRow(table, message[start:])
		second, _ := parseRow(table, rest)
		switch kind := message[0]; {
		case first == nil, kind == updated && second == nil:
			return report{}, false
		case kind == proposed:
			found.proposed = append(found.proposed, first)
		case kind == inserted:
			found.changes = append(found.changes, &change{table: table, new: first})
		default:
			found.changes = append(found.changes, &change{table: table, old: first, new: second})
		}
	}
	if notices.TooMany || max(len(found.changes), len(found.proposed)) > maxRows {
		return report{}, false
	}
	return found, true
}

var itoa = strconv.Itoa
