package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"racedemo/db"
)

// A source is one part of the database that a restore cannot put back: the rows
// to look at, and the value that changes when one of them does.
type source struct{ value, rows string }

// version changes with every write to a row. It serves wherever a restore
// itself writes nothing.
const version = "xmin, ctid"

const (
	inSchema   = " = ANY ((TABLE schemas)::oid[])"
	ofRelation = " = ANY ((TABLE relations)::oid[])"
)

func sources(superuser bool, views []string) []source {
	statistics := source{version, "pg_statistic WHERE starelid" + ofRelation}
	if !superuser {
		statistics = source{"schemaname, tablename, attname, null_frac, n_distinct, correlation", "pg_stats WHERE schemaname IN (SELECT nspname FROM pg_namespace WHERE oid" + inSchema + ")"}
	}
	list := []source{
		{`oid, relname, relnamespace, relowner, relam, reltablespace, relpersistence, relrowsecurity, relforcerowsecurity,
			relispopulated, relreplident, reloftype, relacl, reloptions, CASE relkind WHEN 'm' THEN relfilenode END`, "pg_class WHERE oid" + ofRelation},
		{"indexrelid, indisvalid, indisclustered, indisreplident", "pg_index WHERE indrelid" + ofRelation},
		{"oid, tgname, tgenabled, tgfoid, tgtype, tgattr, tgargs, tgqual", "pg_trigger WHERE tgrelid" + ofRelation},
		{"oid, rulename, ev_enabled, ev_qual, ev_action", "pg_rewrite WHERE ev_class" + ofRelation},
		{"objid, refobjid, refobjsubid", "pg_depend WHERE classid = 1259 AND deptype = 'a' AND objid" + ofRelation},
		{"oid, lomowner, lomacl, sha256(lo_get(oid))", "pg_largeobject_metadata"},
		statistics,
		{"datconnlimit, datdba, datacl", "pg_database WHERE datname = current_database()"},
		{version, "pg_db_role_setting WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())"},
		{version, "pg_namespace WHERE oid" + inSchema},
		{version, "pg_attribute WHERE NOT attisdropped AND attrelid" + ofRelation},
		{version, "pg_attrdef WHERE adrelid" + ofRelation},
		{version, "pg_inherits WHERE inhrelid" + ofRelation},
		{version, "pg_sequence WHERE seqrelid" + ofRelation},
		{version, "pg_policy WHERE polrelid" + ofRelation},
		{version, "pg_statistic_ext WHERE stxrelid" + ofRelation},
		{version, "pg_constraint WHERE oid >= 16384 AND connamespace" + inSchema},
		{version, "pg_type WHERE oid >= 16384 AND typnamespace" + inSchema},
		{version, "pg_proc WHERE oid >= 16384 AND pronamespace" + inSchema},
		{version, "pg_description WHERE objoid >= 16384"},
		{"oid, evtname, evtenabled", "pg_event_trigger"},
		{version, "pg_enum"},
		{version, "pg_extension"},
		{version, "pg_default_acl"},
		{version, "pg_foreign_table"},
		{version, "pg_foreign_server"},
		{version, "pg_publication"},
		{version, "pg_publication_rel"},
		{version, "pg_ts_config_map WHERE mapcfg >= 16384"},
	}
	for _, catalog := range []string{"pg_cast", "pg_operator", "pg_opclass", "pg_collation", "pg_ts_config", "pg_ts_dict"} {
		list = append(list, source{version, catalog + " WHERE oid >= 16384"})
	}
	for _, view := range views {
		list = append(list, source{version, view})
	}
	return list
}

// fingerprintOf is a query whose result changes with the catalog, the large
// objects and the given materialized views.
func fingerprintOf(superuser bool, views []string) string {
	var sums []string
	for _, s := range sources(superuser, views) {
		sums = append(sums, fmt.Sprintf("(SELECT sum(hashtextextended(ROW(%s)::text, 0)) FROM %s)", s.value, s.rows))
	}
	return `WITH schemas AS (SELECT ARRAY(` + userSchemas + `)),
		relations AS (SELECT ARRAY(SELECT oid FROM pg_class WHERE oid >= 16384 AND relnamespace` + inSchema + `))
		SELECT json_build_object('Sum', ARRAY[` + strings.Join(sums, ", ") + `]::text, 'XID', ` + currentXID + `::text,
			'LastOID', greatest((SELECT max(objid) FROM pg_depend), (SELECT max(oid) FROM pg_namespace), 16383)::int8)`
}

// A schema is the state of the catalog at one moment.
type schema struct {
	Sum     string
	LastOID uint32 // newer objects have higher ones
	XID     string // newer columns come from later transactions
}

func (s *Snapshot) readSchema(ctx context.Context) (now schema, err error) {
	// The indexes skip the built-in objects, which are most of every catalog.
	const settings = portableOutput + ", set_config('enable_seqscan', 'off', true)"
	err = s.run(ctx, statement{sql: settings, often: true}, statement{sql: s.fingerprint, often: true, read: readJSON(&now)})
	return now, err
}

// dropColumns takes a changed column for a new one too, which the fingerprint then
// shows. A dropped column keeps its number and widens each row by a bit, so after
// many of them the database is rebuilt.
const dropColumns = `SELECT format('ALTER TABLE %s DROP COLUMN %I CASCADE', attrelid::regclass, attname) FROM pg_attribute
	WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped AND attinhcount = 0 AND age(xmin) < age($2::xid)
	AND (SELECT count(*) < 50 FROM pg_attribute d WHERE d.attrelid = pg_attribute.attrelid AND d.attisdropped)`

// restoreSchema drops what has been added to the schema, and checks that this was all.
func (s *Snapshot) restoreSchema(ctx context.Context) error {
	now, err := s.readSchema(ctx)
	if err != nil || now.Sum == s.accepted.Sum {
		return err
	}
	if !s.superuser && len(s.eventTriggers) > 0 {
		return fmt.Errorf("%w: an event trigger would fire", ErrSchemaChanged)
	}
	drops := []statement{{sql: portableOutput, often: true}, {sql: db.DropAfter(s.accepted.LastOID)}}
	tables := oidList(slices.Collect(maps.Keys(s.tables)))
	err = s.run(ctx, drops[0], statement{sql: dropColumns, args: [][]byte{tables, []byte(s.accepted.XID)}, often: true, read: func(row [][]byte) error {
		drops = append(drops, statement{sql: string(row[0])})
		return nil
	}})
	if err == nil {
		err = s.runDDL(ctx, drops...)
	}
	if err == nil {
		now, err = s.readSchema(ctx)
	}
	if err == nil && now.Sum != s.accepted.Sum {
		return ErrSchemaChanged
	}
	return err
}
