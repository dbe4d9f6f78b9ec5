-- Writes the query that finds the locked rows of the table $1, given the open
-- transactions. PostgreSQL keeps a row's lock in the row, not in pg_locks: its
-- xmax is the locker or, when there are several, a list of them (a multixact).
SELECT format($query$
  SELECT coalesce(json_agg(found), '[]') FROM (
    SELECT t.ctid::text AS "Tuple", locker AS "XID", %s AS "Key"
    FROM ONLY %s t, unnest(t.xmax::text || CASE
      WHEN mxid_age(t.xmax) BETWEEN 1 AND %s THEN ARRAY(SELECT xid::text FROM pg_get_multixact_members(t.xmax))
    END) AS locker
    WHERE NOT t.xmax = '0' AND locker = ANY ($1::text[])
    ORDER BY %s t.ctid LIMIT $2
  ) found
$query$, coalesce(key.words, 'NULL::text'), c.oid::regclass, least(mxid_age(c.relminmxid), 2147483646), key.columns)
FROM pg_class c, LATERAL (
  SELECT string_agg(format('%L || t.%I::text', attname || ' = ', attname), $$ || ', ' || $$ ORDER BY attnum) AS words,
         string_agg(format('t.%I,', attname), '' ORDER BY attnum) AS columns
  FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
  WHERE indrelid = c.oid AND indisprimary
) key
WHERE c.oid = $1::oid AND c.relkind = 'r'
