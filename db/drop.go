package db

import "fmt"

// DropAfter is SQL that drops the objects of the current database whose OIDs are
// above the given one, other than temporary objects and the schema public. It goes by recorded
// dependencies, so it misses the few kinds that have none, such as large objects.
// The search path must be pg_catalog alone.
func DropAfter(oid uint32) string {
	return fmt.Sprintf(`DO $$
DECLARE command text;
BEGIN
	FOR command IN
		WITH made AS MATERIALIZED (
			SELECT classid, objid FROM (
				SELECT classid, objid, refobjid, deptype FROM pg_depend WHERE objid > %[1]d
				UNION ALL SELECT tableoid, oid, 0, 'n' FROM pg_namespace WHERE oid > %[1]d AND nspname !~ '^(pg_|public$)'
			) d GROUP BY classid, objid
			-- The others go with what they belong to, which is new too.
			HAVING NOT bool_or(deptype <> 'n' AND refobjid > %[1]d AND refobjid <> objid)
			AND classid <> 'pg_attrdef'::regclass
		)
		SELECT CASE o.type
			WHEN 'table constraint' THEN (SELECT format('ALTER TABLE %%s DROP CONSTRAINT IF EXISTS %%I CASCADE', conrelid::regclass, conname)
				FROM pg_constraint WHERE oid = objid)
			ELSE format('DROP %%s IF EXISTS %%s CASCADE', replace(o.type, 'statistics object', 'statistics'), o.identity) END
		FROM made, pg_identify_object(classid, objid, 0) o
		WHERE NOT starts_with(coalesce(o.schema, ''), 'pg_')
		AND NOT EXISTS (SELECT FROM pg_depend part
			WHERE (part.classid, part.objid, part.objsubid) = (made.classid, made.objid, 0) AND part.deptype IN ('i', 'P'))
		ORDER BY o.type <> 'extension', o.type <> 'schema', objid
	LOOP
		EXECUTE command;
	END LOOP;
END $$`, oid)
}
