-- The unique and exclusion indexes, in the order in which a row gets its entries.
-- It takes no lock on a table, since a worker may hold one.
SELECT coalesce(json_agg(json_build_object(
  'Table', indrelid::int8, 'Index', format('%s.%I', relnamespace::regnamespace, relname),
  'Name', relname, 'Exclusion', indisexclusion, 'Columns', used.columns, 'Fresh', used.fresh,
  'Constraint', (SELECT oid::int8 FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype IN ('x', 'p', 'u'))
) ORDER BY indexrelid), '[]')
FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid, LATERAL (
  SELECT array_agg(attname ORDER BY attnum) AS columns,
         array_agg(attname) FILTER (WHERE attnum = ANY (indkey[:indnkeyatts - 1]) AND (attidentity <> '' OR atthasdef AND (
           atttypid = 'uuid'::regtype OR EXISTS (
             SELECT FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
             JOIN pg_sequence ON seqrelid = refobjid WHERE adrelid = attrelid AND adnum = attnum
           )))) AS fresh
  FROM pg_attribute
  WHERE attrelid = indrelid AND attnum > 0 AND (attnum = ANY (indkey) OR attnum IN (
    SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid))
) used
WHERE indrelid >= 16384 AND relkind = 'i' AND (indisunique OR indisexclusion) AND relnamespace <> 'pg_toast'::regnamespace
