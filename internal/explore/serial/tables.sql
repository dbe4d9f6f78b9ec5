-- The user's tables as one JSON value, in the shape of []table.
SELECT coalesce(json_agg(json_build_object(
  'OID', c.oid::int8, 'Schema', nspname, 'Name', relname, 'SQL', c.oid::regclass::text,
  'Root', (SELECT relname FROM pg_class WHERE oid = coalesce(pg_partition_root(c.oid), c.oid)),
  'Columns', (
    SELECT json_agg(json_build_object(
      'Name', attname, 'SQL', quote_ident(attname),
      'Sequence', pg_get_serial_sequence(coalesce(pg_partition_root(c.oid), c.oid)::regclass::text, attname)::regclass::oid::int8,
      'Parent', (
        SELECT min(f.confrelid::regclass::text) FROM pg_constraint f
        JOIN pg_constraint p ON p.conrelid = f.confrelid AND p.contype = 'p' AND p.conkey = f.confkey
        WHERE f.conrelid = c.oid AND f.contype = 'f' AND f.conkey = ARRAY[attnum]
      )
    ) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  ),
  'Key', (
    SELECT ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey) ORDER BY attnum)
    FROM pg_index WHERE indrelid = c.oid AND indisunique AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indisprimary DESC, indkey::text LIMIT 1
  )
) ORDER BY nspname, relname), '[]')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid >= 16384 AND relkind IN ('r', 'm') AND relispopulated AND relpersistence <> 't'
  AND nspname <> 'racedemo_pause' AND has_table_privilege(c.oid, 'SELECT')
