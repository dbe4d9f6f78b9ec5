-- What the tables that a bare name finds are like: one fact to a row, with a
-- query for the table's rows beside the first. A type counts by its category,
-- so that a domain or citext may stand in for it.
WITH tables AS (
  SELECT oid, relname, relkind, relrowsecurity FROM pg_class
  WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND pg_table_is_visible(oid)
), columns AS (
  SELECT t.relname, a.* FROM tables t JOIN pg_attribute a ON a.attrelid = t.oid
  WHERE a.attnum > 0 AND NOT a.attisdropped
)
SELECT format('the table %I', relname), '', relname::text, (
  SELECT format('SELECT ROW(%s)::text FROM public.%I', string_agg(quote_ident(attname), ', ' ORDER BY attnum), t.relname)
  FROM columns WHERE attrelid = t.oid)
FROM tables t
WHERE NOT relrowsecurity AND NOT EXISTS (SELECT FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent))
UNION ALL
SELECT format('the column %I.%I', relname, attname), concat(typcategory, attgenerated), '', ''
FROM columns JOIN pg_type ON pg_type.oid = atttypid
UNION ALL
SELECT format('NOT NULL on %I.%I', relname, attname), '', '', '' FROM columns WHERE attnotnull
UNION ALL
SELECT format('%s on %I', pg_get_constraintdef(c.oid), relname), '', '', ''
FROM tables t JOIN pg_constraint c ON c.conrelid = t.oid WHERE contype <> 'n'
