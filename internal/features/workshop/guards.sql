-- What the schema has that can refuse or change a write, and the bodies of its
-- functions. 16384 is the first OID that is not built in.
SELECT kind, name, body FROM (
  SELECT tableoid, oid, CASE contype WHEN 'c' THEN 'check' WHEN 'f' THEN 'foreign key' ELSE 'exclusion' END,
    conname::text, ''
  FROM pg_constraint WHERE contype IN ('c', 'f', 'x')
  UNION ALL
  SELECT 'pg_class'::regclass, indexrelid, 'unique', indexrelid::regclass::text, '' FROM pg_index
  JOIN pg_class ON pg_class.oid = indrelid WHERE indisunique AND relkind IN ('r', 'p')
  UNION ALL
  SELECT tableoid, oid, 'trigger', tgname, '' FROM pg_trigger WHERE NOT tgisinternal
  UNION ALL
  SELECT tableoid, oid, 'function', proname, prosrc FROM pg_proc
) made (catalog, id, kind, name, body)
WHERE id >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, id, 'e'))
