-- Writes the query that finds the locked rows of the table $1. PostgreSQL keeps
-- a row's lock in the row, not in pg_locks: its xmax is the locker or, when there
-- are several, a list of them (a multixact). The lock lasts while the locker runs.
SELECT format($query$
  SELECT coalesce(json_agg(found), '[]') FROM (
    SELECT t.ctid::text AS "Tuple", locker AS "XID", %s AS "Key"
    FROM ONLY %s t, unnest(t.xmax::text || CASE
      WHEN mxid_age(t.xmax) BETWEEN 1 AND %s THEN ARRAY(SELECT xid::text FROM pg_get_multixact_members(t.xmax))
    END) AS locker,
    -- The next transaction id in its long form, which txid_status needs.
    (SELECT x + age((x %% 4294967296)::text::xid) FROM txid_snapshot_xmax(txid_current_snapshot()) x) AS ids (next)
    WHERE NOT t.xmax = '0' AND CASE WHEN age(locker::xid) BETWEEN 1 AND 1000000 THEN
      txid_status(next - age(locker::xid)) = 'in progress'
    END
    ORDER BY %s t.ctid LIMIT $1
  ) found
$query$, coalesce(key.words, 'NULL::text'), c.oid::regclass, least(mxid_age(c.relminmxid), 2147483646), key.columns)
FROM pg_class c, LATERAL (
  SELECT string_agg(format('%L || t.%I::text', attname || ' = ', attname), $$ || ', ' || $$ ORDER BY attnum) AS words,
         string_agg(format('t.%I,', attname), '' ORDER BY attnum) AS columns
  FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
  WHERE indrelid = c.oid AND indisprimary
) key
WHERE c.oid = $1::oid AND c.relkind = 'r'
