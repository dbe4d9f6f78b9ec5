SELECT coalesce(json_object_agg(c.relname, json_build_object(
  'SQL', c.oid::regclass::text,
  'View', c.relkind = 'v',
  'Columns', (
    SELECT json_agg(json_build_object('Name', attname, 'SQL', quote_ident(attname)) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
  'Uniques', (
    SELECT json_agg(json_build_object(
      'Name', (SELECT relname FROM pg_class WHERE oid = indexrelid),
      'Primary', indisprimary,
      'Keys', (SELECT json_agg(pg_get_indexdef(indexrelid, n, true) ORDER BY n) FROM generate_series(1, indnkeyatts) n),
      'Where', pg_get_expr(indpred, indrelid, true)) ORDER BY NOT indisprimary, indexrelid)
    FROM pg_index WHERE indrelid = c.oid AND indisunique),
  'References', (
    SELECT json_agg(json_build_object(
      'Column', (SELECT attname FROM pg_attribute WHERE attrelid = conrelid AND attnum = conkey[1]),
      'Table', (SELECT relname FROM pg_class WHERE oid = confrelid),
      'Key', (SELECT attname FROM pg_attribute WHERE attrelid = confrelid AND attnum = confkey[1])) ORDER BY conkey[1])
    FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND cardinality(conkey) = 1)
) ORDER BY pg_table_is_visible(c.oid)), '{}')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
