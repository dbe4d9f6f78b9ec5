-- The other connections to this database, oldest first, each with its locks.
-- Predicate locks are left out because they never make anyone wait.
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE mode <> 'SIReadLock')
SELECT coalesce(json_agg(json_build_object(
  'PID', a.pid, 'State', a.state, 'Query', a.query, 'Sent', a.query_start, 'Event', a.wait_event,
  'Locks', (
    SELECT json_agg(json_build_object(
      'Type', l.locktype, 'Mode', l.mode, 'Granted', l.granted,
      'OID', c.oid::int8, 'Table', c.relname, 'Tuple', format('(%s,%s)', l.page, l.tuple),
      'XID', l.transactionid::text,
      'Key', CASE l.objsubid
               WHEN 1 THEN (l.classid::int8 << 32 | l.objid::int8)::text
               WHEN 2 THEN format('(%s, %s)', l.classid::int4, l.objid::int4)
             END
    ) ORDER BY l.locktype, c.relname, l.classid, l.objid, l.mode)
    FROM locks l
    LEFT JOIN pg_class c ON c.oid = l.relation AND c.oid >= 16384 AND c.relkind IN ('r', 'p', 'm', 'v')
    WHERE l.pid = a.pid
  )
) ORDER BY a.backend_start), '[]')
FROM pg_stat_activity a
WHERE a.datname = current_database() AND a.backend_type = 'client backend' AND a.pid <> pg_backend_pid()
