package snapshot

import (
	"context"
	"fmt"
	"strings"
)

// refill truncates the tables and loads their saved rows.
func (s *Snapshot) refill(ctx context.Context, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	reload := s.reloadAsSuperuser
	if !s.superuser {
		reload, tables = s.reloadAsOwner, s.withDependents(tables)
	}
	var layouts []statement
	for _, t := range tables {
		if !s.refills(t) {
			return fmt.Errorf("%w: a refill would lay %s out in another way", ErrSchemaChanged, t.Name)
		}
		if t.refilled = true; t.Kind == "r" && !t.Hidden && (t.Pages > 1 || s.exact || s.rewinds(t)) {
			layouts = append(layouts, s.afterRefill(t))
		}
	}
	err := reload(ctx, tables)
	if err == nil && len(layouts) > 0 {
		err = s.run(ctx, layouts...)
	}
	if err == nil {
		err = s.run(ctx, s.measure(tables)...)
	}
	return rebuildIfRefused(err)
}

const (
	// With these flags clear, no trigger, rule or check runs, and TRUNCATE does not
	// look for foreign keys: it would otherwise demand every table that refers to
	// this one. No other transaction ever sees them clear.
	hideGuards = `UPDATE pg_class SET relhastriggers = false, relhasrules = false, relchecks = 0
		WHERE oid = ANY ($1) AND (relhastriggers OR relhasrules OR relchecks > 0)`
	showGuards = `UPDATE pg_class c SET relhastriggers = EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid),
		relhasrules = EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid),
		relchecks = (SELECT count(*) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c')
		WHERE oid = ANY ($1)`

	// The planner reads an index's own figures only if the index is partial.
	readStatistics = `SELECT json_agg(s) FROM (SELECT oid, relpages, reltuples::float8, relallvisible FROM pg_class c
		WHERE oid = ANY ($1) AND NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = c.oid AND indpred IS NULL) ORDER BY oid) s`
	writeStatistics = `UPDATE pg_class c SET relpages = s.relpages, reltuples = s.reltuples, relallvisible = s.relallvisible
		FROM json_to_recordset($2) s (oid oid, relpages int, reltuples real, relallvisible int)
		WHERE c.oid = ANY ($1) AND c.oid = s.oid
		AND (c.relpages, c.reltuples, c.relallvisible) <> (s.relpages, s.reltuples, s.relallvisible)`
	importStatistics = `SELECT pg_restore_relation_stats('schemaname', nspname::text, 'relname', relname::text,
			'relpages', s.relpages, 'reltuples', s.reltuples, 'relallvisible', s.relallvisible)
		FROM json_to_recordset($1) s (oid oid, relpages int, reltuples real, relallvisible int)
		JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace`
)

func (s *Snapshot) reloadAsSuperuser(ctx context.Context, tables []*table) error {
	oids := [][]byte{oidArray(tables)}
	batch := []statement{{sql: "SELECT " + localSettings, often: true}, {sql: hideGuards, args: oids, often: true}, truncate(tables)}
	for _, t := range tables {
		batch = append(batch, s.load(t)...)
		batch = append(batch, statement{sql: writeStatistics, args: [][]byte{t.withIndexes(), t.statistics}, often: true})
	}
	return s.run(ctx, append(batch, statement{sql: showGuards, args: oids, often: true})...)
}

// manyIndexPages is the size from which building an index after the rows are in,
// by sorting, beats adding to it row by row.
const manyIndexPages = 8

func (s *Snapshot) load(t *table) []statement {
	if t.Count == 0 {
		return nil
	}
	insert := statement{sql: t.insert(1), args: [][]byte{t.rows}}
	if !t.Sorted && t.IndexPages < manyIndexPages {
		return []statement{insert}
	}
	const setIndexed = "UPDATE pg_class SET relhasindex = %t WHERE oid = %d"
	unindexed := []toggle{{fmt.Sprintf(setIndexed, false, t.OID), fmt.Sprintf(setIndexed, true, t.OID)}}
	return append(around(unindexed, insert), around(s.eventTriggers, statement{sql: "REINDEX TABLE " + t.Name})...)
}

func truncate(tables []*table) statement {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
		if t.Kind == "r" {
			names[i] = "ONLY " + t.Name
		}
	}
	return statement{sql: "TRUNCATE " + strings.Join(names, ", ")}
}

const (
	liftPolicies = `SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', oid::regclass),
		format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', oid::regclass)
		FROM pg_class WHERE oid = ANY ($1) AND relforcerowsecurity`

	disableGuards = liftPolicies + ` UNION ALL
		SELECT format('ALTER TABLE ONLY %s DISABLE %s %I', rel, kind, name),
			format('ALTER TABLE ONLY %s ENABLE %s %s %I', rel, CASE mode WHEN 'A' THEN 'ALWAYS' END, kind, name)
		FROM (SELECT tgrelid::regclass, 'TRIGGER', tgname, tgenabled FROM pg_trigger WHERE NOT tgisinternal OR tgconstraint = 0
				OR tgconstraint IN (SELECT oid FROM pg_constraint WHERE contype = 't')
			UNION ALL SELECT ev_class::regclass, 'RULE', rulename, ev_enabled FROM pg_rewrite) g (rel, kind, name, mode)
		WHERE rel = ANY ($1) AND mode IN ('O', 'A')`

	selectDependents = `SELECT json_build_array(confrelid::int8, conrelid::int8) FROM pg_constraint WHERE contype = 'f' UNION ALL
		SELECT json_build_array(inhparent::int8, inhrelid::int8) FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE relkind = 'p'`
)

func (s *Snapshot) listDependents(ctx context.Context) error {
	return s.run(ctx, statement{sql: selectDependents, read: func(row [][]byte) error {
		var pair [2]uint32
		err := readJSON(&pair)(row)
		s.dependents[pair[0]] = append(s.dependents[pair[0]], pair[1])
		return err
	}})
}

// withDependents adds the tables that TRUNCATE demands along with these.
func (s *Snapshot) withDependents(tables []*table) []*table {
	var all []*table
	seen := map[uint32]bool{}
	var visit func(oid uint32)
	visit = func(oid uint32) {
		if t, ok := s.tables[oid]; ok && !seen[oid] {
			seen[oid] = true
			all = append(all, t)
			for _, dependent := range s.dependents[oid] {
				visit(dependent)
			}
		}
	}
	for _, t := range tables {
		visit(t.OID)
	}
	return all
}

// reloadAsOwner does with ordinary commands what a superuser does in the catalog.
func (s *Snapshot) reloadAsOwner(ctx context.Context, tables []*table) error {
	var guards []toggle
	if err := s.run(ctx, statement{sql: disableGuards, args: [][]byte{oidArray(tables)}, often: true, read: readToggles(&guards)}); err != nil {
		return err
	}
	// Foreign keys are checked when a statement ends, so one statement can load a cycle.
	load := statement{sql: "SELECT"}
	var inserts []string
	var recounts, checks []statement
	for _, t := range tables {
		if t.Count > 0 {
			load.args = append(load.args, t.rows)
			inserts = append(inserts, fmt.Sprintf("t%d AS (%s)", t.OID, t.insert(len(load.args))))
		}
		if t.Kind != "r" {
			continue
		}
		if t.Sorted || t.Counted && s.version < 18 {
			recounts = append(recounts, statement{sql: "REINDEX TABLE " + t.Name}) // counts the rows as it goes
		}
		if t.Counted && s.version >= 18 {
			recounts = append(recounts, statement{sql: importStatistics, args: [][]byte{t.statistics}})
		}
		checks = append(checks, t.checkStatistics())
	}
	if len(inserts) > 0 {
		load.sql = "WITH " + strings.Join(inserts, ", ") + " SELECT"
	}
	if len(s.eventTriggers) > 0 && len(guards)+len(recounts) > 0 {
		return fmt.Errorf("%w: an event trigger would fire", ErrSchemaChanged)
	}
	batch := around(guards, statement{sql: "SET CONSTRAINTS ALL IMMEDIATE"}, truncate(tables), load)
	return s.transact(ctx, func() error { return s.run(ctx, append(append(batch, recounts...), checks...)...) })
}

func (t *table) checkStatistics() statement {
	return statement{sql: readStatistics, args: [][]byte{t.withIndexes()}, often: true, read: func(row [][]byte) error {
		if string(row[0]) != string(t.statistics) {
			return fmt.Errorf("%w: only a superuser can put back the statistics of %s", ErrSchemaChanged, t.Name)
		}
		return nil
	}}
}
