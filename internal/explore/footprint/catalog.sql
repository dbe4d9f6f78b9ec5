-- The user's schema as one JSON value, in the shape of Catalog. Objects made
-- after initdb have an oid of 16384 or more.
WITH attached (relation, on_write, rewrites, sql) AS (
  SELECT ev_class, ev_type <> '1', NULL,
         CASE ev_type WHEN '1' THEN pg_get_viewdef(ev_class) ELSE substring(pg_get_ruledef(oid) FROM '\sDO\s(.*)') END
  FROM pg_rewrite WHERE oid >= 16384
  UNION ALL
  SELECT polrelid, false, NULL, concat(pg_get_expr(polqual, polrelid), ' ', pg_get_expr(polwithcheck, polrelid))
  FROM pg_policy
  UNION ALL
  SELECT adrelid, true,
         (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = adrelid AND attnum = adnum AND attgenerated <> ''),
         pg_get_expr(adbin, adrelid)
  FROM pg_attrdef
  UNION ALL
  SELECT conrelid, true, NULL, pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE contype = 'c' AND conrelid <> 0
  UNION ALL
  SELECT tgrelid, true,
         -- 19 is BEFORE UPDATE FOR EACH ROW.
         (SELECT concat(prosrc, E'\n;', pg_get_triggerdef(pg_trigger.oid)) FROM pg_proc WHERE oid = tgfoid AND tgtype & 19 = 19),
         concat(tgfoid::regproc, '() ', substring(pg_get_triggerdef(oid) FROM ' WHEN (.*) EXECUTE '))
  FROM pg_trigger WHERE NOT tgisinternal OR tgfoid >= 16384
)
SELECT json_build_object(
  'Relations', (
    SELECT json_agg(json_build_object(
      'OID', c.oid::int8, 'Name', relname, 'Kind', relkind,
      'Qualified', format('%s.%I', relnamespace::regnamespace, relname),
      'OnRead', a.on_read, 'OnWrite', a.on_write, 'Rewrites', a.rewrites,
      'Children', ARRAY(SELECT inhrelid::int8 FROM pg_inherits WHERE inhparent = c.oid),
      'Sequences', ARRAY(SELECT objid::int8 FROM pg_depend
                         WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND refobjsubid > 0
                           AND classid = 'pg_class'::regclass AND deptype IN ('i', 'a')),
      'Parents', ARRAY(SELECT confrelid::int8 FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f'),
      'Referrers', r.referrers
    ) ORDER BY relnamespace::regnamespace::text, relname)
    FROM pg_class c
    LEFT JOIN (
      SELECT relation, string_agg(rewrites, E'\n;') AS rewrites,
             string_agg(sql, E'\n;') FILTER (WHERE NOT on_write) AS on_read,
             string_agg(sql, E'\n;') FILTER (WHERE on_write) AS on_write
      FROM attached GROUP BY relation
    ) a ON a.relation = c.oid
    LEFT JOIN (
      SELECT confrelid, json_agg(json_build_object(
        'Table', conrelid::int8,
        'Columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)),
        'OnUpdate', confupdtype NOT IN ('a', 'r'), 'OnDelete', confdeltype NOT IN ('a', 'r')
      )) AS referrers
      FROM pg_constraint WHERE contype = 'f' GROUP BY confrelid
    ) r ON r.confrelid = c.oid
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND relpersistence <> 't'
  ),
  'Functions', (
    SELECT json_agg(json_build_object(
      'OID', p.oid::int8, 'Name', proname, 'Language', lanname, 'Volatile', provolatile = 'v',
      'Deferred', p.oid IN (SELECT tgfoid FROM pg_trigger WHERE tgdeferrable),
      -- A BEGIN ATOMIC or RETURN body is stored parsed, with no source.
      'Body', CASE prosrc WHEN '' THEN substring(pg_get_functiondef(p.oid) FROM '\n(.*)') ELSE prosrc END,
      'Header', concat(pg_get_expr(proargdefaults, 0), ' ', array_to_string(proconfig, ' '))
    ) ORDER BY proname, p.oid)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE p.oid >= 16384 AND lanname NOT IN ('c', 'internal')
  ),
  'TimeColumns', ARRAY(
    SELECT DISTINCT lower(attname) FROM pg_attribute WHERE attrelid >= 16384 AND atttypid IN ('timestamp'::regtype, 'timestamptz'::regtype)
    UNION SELECT lower(attname) FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE pg_get_expr(adbin, adrelid) ~* 'now\(|timestamp'
  ),
  'Ambient', (
    SELECT string_agg(sql, ' ') FROM (
      SELECT oprcode::text FROM pg_operator WHERE oid >= 16384
      UNION ALL SELECT castfunc::regproc::text FROM pg_cast WHERE oid >= 16384
      UNION ALL SELECT concat(aggtransfn, ' ', aggfinalfn) FROM pg_aggregate WHERE aggfnoid >= 16384
      UNION ALL SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE contypid >= 16384
      UNION ALL SELECT typdefault FROM pg_type WHERE oid >= 16384
    ) hidden (sql)
  )
)
