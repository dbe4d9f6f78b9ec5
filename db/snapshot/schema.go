package snapshot

import (
	"context"
	"fmt"
	"strings"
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
		{version, "pg_attribute WHERE attrelid" + ofRelation},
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
		SELECT ARRAY[` + strings.Join(sums, ", ") + "]"
}

func (s *Snapshot) readSchema(ctx context.Context) (schema string, err error) {
	// The indexes skip the built-in objects, which are most of every catalog.
	const settings = portableOutput + ", set_config('enable_seqscan', 'off', true)"
	err = s.run(ctx, statement{sql: settings, often: true}, statement{sql: s.fingerprint, often: true, read: readText(&schema)})
	return schema, err
}
