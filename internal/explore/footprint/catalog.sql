-- The user's schema as one JSON value, in the shape of Catalog. Objects made
-- after initdb have an oid of 16384 or more.
WITH serial (relation, attnum, sequence, expression) AS (
  -- The columns that take a sequence's next value as it is.
  SELECT relation, attnum, sequence, expression FROM (
    SELECT adrelid, adnum, refobjid, pg_attrdef.oid FROM pg_attrdef JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
    WHERE refclassid = 'pg_class'::regclass AND pg_get_expr(adbin, adrelid) ~ '^nextval\(''[^'']*''::regclass\)$'
    UNION ALL
    SELECT refobjid, refobjsubid::int2, objid, 0 FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjsubid > 0 AND deptype = 'i'
  ) drawn (relation, attnum, sequence, expression) JOIN pg_sequence ON seqrelid = sequence
), attached (relation, on_write, rewrites, sql) AS (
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
  FROM pg_attrdef WHERE oid NOT IN (SELECT expression FROM serial)
  UNION ALL
  SELECT partrelid, true, NULL, pg_get_partkeydef(partrelid) FROM pg_partitioned_table
  UNION ALL
  SELECT indrelid, true, NULL, concat(pg_get_expr(indexprs, indrelid), ' ', pg_get_expr(indpred, indrelid))
  FROM pg_index WHERE indrelid >= 16384 AND (indisunique OR indisexclusion) AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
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
      'OID', c.oid::int8, 'Schema', nspname, 'Name', relname, 'Kind', relkind,
      'Qualified', format('%s.%I', relnamespace::regnamespace, relname),
      'OnRead', a.on_read, 'OnWrite', a.on_write, 'Rewrites', a.rewrites,
      'Children', ARRAY(SELECT inhrelid::int8 FROM pg_inherits WHERE inhparent = c.oid),
      'Columns', columns.all, 'Keys', keys.all, 'ForeignKeys', foreign_keys.all, 'Triggers', triggers.functions,
      'Deferrable', triggers.deferrable
    ) ORDER BY relnamespace::regnamespace::text, relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN (
      SELECT relation, string_agg(rewrites, E'\n;') AS rewrites,
             string_agg(sql, E'\n;') FILTER (WHERE NOT on_write) AS on_read,
             string_agg(sql, E'\n;') FILTER (WHERE on_write) AS on_write
      FROM attached GROUP BY relation
    ) a ON a.relation = c.oid
    LEFT JOIN (
      SELECT attrelid, json_agg(json_build_object(
        'Name', attname, 'Generated', attgenerated <> '', 'Sequence', sequence::int8,
        'Type', format_type(atttypid, atttypmod),
        'Collation', CASE WHEN attcollation NOT IN (0, 100) THEN attcollation::regcollation::text END,
        'Random', pg_get_expr(adbin, adrelid) ~* 'gen_random_|uuid_generate_v4|uuidv4',
        'Clock', pg_get_expr(adbin, adrelid) ~* 'now\(|timestamp\(|current_time|localtime',
        'Unstable', (SELECT typname ~ '^_?(time|interval|float|money|tsr|tst|reg)' FROM pg_type
                     WHERE oid = coalesce(nullif(t.typbasetype, 0), t.oid))
      ) ORDER BY a.attnum)
      FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = a.attnum
      LEFT JOIN serial ON relation = attrelid AND serial.attnum = a.attnum
      WHERE attrelid >= 16384 AND a.attnum > 0 AND NOT attisdropped
      GROUP BY attrelid
    ) columns (relation, "all") ON columns.relation = c.oid
    LEFT JOIN (
      SELECT indrelid, json_agg(json_build_object(
        'Predicate', pg_get_expr(indpred, indrelid), 'NullsMeet', to_jsonb(i) -> 'indnullsnotdistinct',
        'Exact', indimmediate AND NOT indisexclusion AND indisvalid AND parts.usual,
        'Parts', parts.compared
      ) ORDER BY indexrelid)
      FROM pg_index i, LATERAL (
        -- A part is left out when it is not compared by its type's own equality.
        SELECT array_agg(concat('(', pg_get_indexdef(indexrelid, k, false), ')', ' COLLATE ' || nullif(nullif(indcollation[k - 1], 0), 100)::regcollation) ORDER BY k)
                 FILTER (WHERE (opcdefault OR opc.oid < 16384) AND coalesce(oprname, '=') = '='),
               bool_and(opcdefault)
        FROM generate_series(1, indnkeyatts) k JOIN pg_opclass opc ON opc.oid = indclass[k - 1]
        LEFT JOIN pg_operator op ON indisexclusion AND op.oid = (SELECT conexclop[k] FROM pg_constraint WHERE conindid = indexrelid AND conexclop IS NOT NULL)
      ) parts (compared, usual)
      WHERE indrelid >= 16384 AND (indisunique OR indisexclusion) GROUP BY indrelid
    ) keys (relation, "all") ON keys.relation = c.oid
    LEFT JOIN (
      SELECT conrelid, json_agg(json_build_object(
        'Parent', confrelid::int8,
        'Columns', ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k (attnum, n) JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY n),
        'ParentColumns', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY k (attnum, n) JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid ORDER BY n),
        'OnUpdate', confupdtype NOT IN ('a', 'r'), 'OnDelete', confdeltype NOT IN ('a', 'r')
      ) ORDER BY oid)
      FROM pg_constraint WHERE contype = 'f' GROUP BY conrelid
    ) foreign_keys (relation, "all") ON foreign_keys.relation = c.oid
    LEFT JOIN (
      SELECT tgrelid, json_agg(tgfoid::int8 ORDER BY tgname) FILTER (WHERE tgfoid >= 16384), bool_or(tgdeferrable)
      FROM pg_trigger GROUP BY tgrelid
    ) triggers (relation, functions, "deferrable") ON triggers.relation = c.oid
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND relpersistence <> 't'
  ),
  'Functions', (
    SELECT json_agg(json_build_object(
      'OID', p.oid::int8, 'Name', proname, 'Language', lanname, 'Volatile', provolatile = 'v', 'Folded', provolatile = 'i',
      'Deferred', p.oid IN (SELECT tgfoid FROM pg_trigger WHERE tgdeferrable),
      -- Of tgtype, these bits are 1 for AFTER ... FOR EACH ROW alone.
      'AfterRow', (SELECT bool_and(tgtype & 67 = 1 AND NOT tgdeferrable) FROM pg_trigger WHERE tgfoid = p.oid),
      -- A BEGIN ATOMIC or RETURN body is stored parsed, with no source.
      'Body', CASE prosrc WHEN '' THEN substring(pg_get_functiondef(p.oid) FROM '\n(.*)') ELSE prosrc END,
      'Header', concat(pg_get_expr(proargdefaults, 0), ' ', array_to_string(proconfig, ' '))
    ) ORDER BY proname, p.oid)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    -- Compiled code may run any SQL, unless it is immutable or of an extension that is known not to.
    WHERE p.oid >= 16384 AND lanname <> 'internal' AND (lanname <> 'c' OR provolatile <> 'i' AND probin !~
      '/(btree_gi.*|citext|hstore|_int|insert_username|ltree|moddatetime|pg_trgm|pgcrypto|postgis.*|unaccent|uuid-ossp|vector)$')
  ),
  'Irregular', ARRAY(SELECT seqrelid::int8 FROM pg_sequence WHERE seqcycle OR seqincrement < 0 OR seqstart < 0 OR seqmax - 10000::numeric < seqstart),
  'EventTriggers', EXISTS (SELECT FROM pg_event_trigger),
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
