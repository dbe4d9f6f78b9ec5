package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// A relation is what the catalog says of a table, materialized view or sequence.
type relation struct {
	OID        uint32
	Kind       string
	Name       string // quoted and qualified
	Columns    string // those that INSERT can set, quoted and joined
	Indexes    []uint32
	Pages      int
	IndexPages int  // of the largest index
	Reserve    int  // bytes of each page that fillfactor keeps from inserts
	Vacuumed   bool // some pages are marked all-visible
	Counted    bool // the planner goes by its real size, however small
	Populated  bool
	Unchecked  bool // has a NOT VALID check, which saved rows may break
	Hidden     bool // row security applies to this role
	Insistent  bool // has a trigger or rule that fires even on a replica
}

type table struct {
	relation
	layout
	rows       []byte // an array of the table's row type, in physical order
	fidelity   fidelity
	refilled   bool
	signature  string // as loaded, if the table is not one to rewind
	statistics []byte // pg_class's figures for the table and its indexes
	fresh      pages  // as loaded
	mark       []byte // a transaction ID: the saved rows are no newer, the workers' rows are
}

type sequence struct {
	name                string
	lastValue, isCalled []byte
}

// userSchemas selects the schemas that belong to the race.
const userSchemas = `SELECT oid FROM pg_namespace
	WHERE NOT starts_with(nspname, 'pg_') AND nspname NOT IN ('information_schema', 'racedemo_pause')`

const listRelations = `SELECT row_to_json(r) FROM (SELECT c.oid::int8, relkind AS kind, c.oid::regclass::text AS name,
	(SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
	i.indexes, i.size / block AS indexPages, pg_relation_size(c.oid) / block AS pages,
	(SELECT block * (100 - option_value::numeric::int) / 100 FROM pg_options_to_table(reloptions)
		WHERE option_name = 'fillfactor') AS reserve,
	relallvisible > 0 AS vacuumed, relispopulated AS populated, row_security_active(c.oid) AS hidden,
	relpages > 0 OR relhassubclass OR reltuples >= 0 AND current_setting('server_version_num')::int >= 140000 AS counted,
	relchecks > 0 AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c' AND NOT convalidated) AS unchecked,
	EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R') UNION ALL
		SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R')) AS insistent
	FROM pg_class c, CAST(current_setting('block_size') AS int) block,
		LATERAL (SELECT array_agg(indexrelid::int8) AS indexes, max(pg_relation_size(indexrelid)) AS size
			FROM pg_index WHERE indrelid = c.oid) i
	WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'm', 'S') AND relnamespace IN (` + userSchemas + `)) r`

// list finds what there is to save.
func (s *Snapshot) list(ctx context.Context) error {
	var views []string
	err := s.run(ctx, statement{sql: portableOutput}, statement{sql: listRelations, read: func(row [][]byte) error {
		var r relation
		if err := readJSON(&r)(row); err != nil {
			return err
		}
		switch {
		case r.Kind == "S":
			s.sequences[r.OID] = &sequence{name: r.Name}
		case r.Kind != "m":
			s.tables[r.OID] = &table{relation: r}
		case r.Populated:
			views = append(views, r.Name)
		}
		return nil
	}})
	s.fingerprint = fingerprintOf(s.superuser, views)
	if err != nil || s.superuser {
		return err
	}
	return s.listDependents(ctx)
}

const (
	muteEventTriggers = `SELECT format('UPDATE pg_event_trigger SET evtenabled = ''D'' WHERE oid = %s', oid),
		format('UPDATE pg_event_trigger SET evtenabled = %L WHERE oid = %s', evtenabled, oid) FROM pg_event_trigger`

	stopAutovacuum = `SELECT format('ALTER TABLE %s SET (autovacuum_enabled = off, toast.autovacuum_enabled = off)', oid::regclass)
		FROM pg_class WHERE current_setting('autovacuum')::bool AND relkind IN ('r', 'm')
		AND pg_has_role(relowner, 'USAGE') AND relnamespace IN (` + userSchemas + `)`

	// A temporary function, unlike the extension, is out of the workers' sight.
	createPageReader = `CREATE OR REPLACE FUNCTION pg_temp.snapshot_page(text, int4) RETURNS bytea
		AS '$libdir/pageinspect', 'get_raw_page' LANGUAGE c STRICT`
)

// prepareServer runs the DDL that a snapshot needs.
func (s *Snapshot) prepareServer(ctx context.Context) error {
	var alters []statement
	err := s.run(ctx, statement{sql: stopAutovacuum, read: func(row [][]byte) error {
		alters = append(alters, statement{sql: string(row[0])})
		return nil
	}}, statement{sql: muteEventTriggers, read: readToggles(&s.eventTriggers)})
	if err != nil {
		return err
	}
	if !s.superuser && len(s.eventTriggers) > 0 {
		return nil // this role cannot keep them from firing
	}
	for some := range slices.Chunk(alters, tablesPerTransaction) {
		if err := s.runDDL(ctx, some...); err != nil {
			return err
		}
	}
	if !s.superuser {
		return nil
	}
	err = s.runDDL(ctx, statement{sql: createPageReader})
	s.readsPages = err == nil
	if refused(err) {
		return nil // some packages leave pageinspect out
	}
	return err
}

func (s *Snapshot) runDDL(ctx context.Context, ddl ...statement) error {
	return s.run(ctx, append([]statement{{sql: "SELECT " + localSettings}}, around(s.eventTriggers, ddl...)...)...)
}

// save reads the rows and sequences.
func (s *Snapshot) save(ctx context.Context) error {
	var reads []statement
	for _, seq := range s.sequences {
		reads = append(reads, statement{sql: "SELECT last_value, is_called FROM " + seq.name, read: func(row [][]byte) error {
			seq.lastValue, seq.isCalled = row[0], row[1]
			return nil
		}})
	}
	for some := range slices.Chunk(reads, tablesPerTransaction) {
		if err := s.run(ctx, some...); err != nil {
			return err
		}
	}
	for tables := range slices.Chunk(slices.Collect(maps.Values(s.tables)), tablesPerTransaction) {
		if err := s.saveTables(ctx, tables); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) saveTables(ctx context.Context, tables []*table) error {
	var policies []toggle
	if !s.superuser {
		if err := s.run(ctx, statement{sql: portableOutput}, statement{sql: liftPolicies, args: [][]byte{oidArray(tables)}, read: readToggles(&policies)}); err != nil {
			return err
		}
	}
	reads := []statement{{sql: portableOutput}}
	for _, t := range tables {
		reads = append(reads, statement{sql: readStatistics, args: [][]byte{t.withIndexes()}, often: true, read: func(row [][]byte) error {
			t.statistics = row[0]
			return nil
		}})
		if t.Pages > 0 {
			reads = append(reads, t.readRows())
		}
	}
	if err := s.run(ctx, around(policies, reads...)...); err != nil {
		return err
	}
	for _, t := range tables {
		t.fidelity = s.fidelityOf(t)
	}
	return s.run(ctx, s.measure(tables)...)
}

// withIndexes is the OIDs of the table and its indexes as one argument.
func (t *table) withIndexes() []byte {
	return oidList(append([]uint32{t.OID}, t.Indexes...))
}

// insert loads the saved rows from the given parameter.
func (t *table) insert(parameter int) string {
	target := t.Name
	if t.Columns != "" {
		target += " (" + t.Columns + ")"
	}
	return fmt.Sprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT %s FROM unnest($%d::%s[])", target, t.Columns, parameter, t.Name)
}
