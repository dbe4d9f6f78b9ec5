-- What a setup has made that a rule could pick up in place of what it means.
-- 16384 is the first OID that is not built in.
SELECT pg_describe_object(tableoid, oid, 0) FROM (
  SELECT tableoid, oid FROM pg_class WHERE relname = 'effects'
    AND relnamespace <> pg_my_temp_schema() AND pg_table_is_visible(oid)
  UNION ALL
  SELECT tableoid, oid FROM pg_operator WHERE oid >= 16384
  UNION ALL
  SELECT tableoid, oid FROM pg_cast WHERE oid >= 16384
  UNION ALL
  SELECT tableoid, oid FROM pg_proc made WHERE oid >= 16384
    AND EXISTS (SELECT FROM pg_proc WHERE proname = made.proname AND oid < 16384)
) made
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (made.tableoid, made.oid, 'e'))
