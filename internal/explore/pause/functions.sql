-- What a statement calls at its counted points. Each function returns false, so
-- that a trigger which calls it from WHEN is never queued. A backend that is
-- paused holds a second lock, which tells the controller the site.
CREATE SCHEMA racedemo_pause;
GRANT USAGE ON SCHEMA racedemo_pause TO PUBLIC;

-- How many points the armed statement has yet to pass. No rollback undoes setval,
-- and unlike nextval it leaves lastval() alone.
CREATE SEQUENCE racedemo_pause.countdown MINVALUE -9223372036854775807;
GRANT ALL ON racedemo_pause.countdown TO PUBLIC;

-- Adds one to a count that is kept in a setting, and starts anew with each statement.
CREATE FUNCTION racedemo_pause.count(setting text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  statement text := extract(epoch FROM statement_timestamp());
  passed text := current_setting(setting, true);
  point int := CASE WHEN split_part(passed, ' ', 1) = statement THEN split_part(passed, ' ', 2)::int + 1 ELSE 1 END;
BEGIN
  passed := set_config(setting, statement || ' ' || point, false);
  RETURN point;
END $$;

-- Whether the controller holds this backend's lock with that key.
CREATE FUNCTION racedemo_pause.armed(key int) RETURNS boolean LANGUAGE sql AS $$
  SELECT CASE WHEN pg_try_advisory_lock_shared(key, pg_backend_pid()) THEN NOT pg_advisory_unlock_shared(key, pg_backend_pid()) ELSE true END
$$;

CREATE FUNCTION racedemo_pause.wait(key int, site int) RETURNS boolean LANGUAGE sql SET lock_timeout = 0 AS $$
  SELECT pg_advisory_lock_shared({siteKey}, site), pg_advisory_lock_shared(key, pg_backend_pid());
  SELECT pg_advisory_unlock_shared({siteKey}, site) AND pg_advisory_unlock_shared(key, pg_backend_pid())
$$;

-- Passes a point of the kind with that key, and returns whether it paused there.
CREATE FUNCTION racedemo_pause.pass(key int, site int) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  remaining int8;
BEGIN
  IF NOT racedemo_pause.armed(key) THEN
    RETURN false;
  END IF;
  remaining := pg_sequence_last_value('racedemo_pause.countdown');
  IF current_setting('transaction_read_only')::boolean THEN -- which forbids setval
    remaining := remaining - racedemo_pause.count('racedemo.passed_read_only');
  ELSE
    remaining := setval('racedemo_pause.countdown', remaining - 1);
  END IF;
  RETURN CASE WHEN remaining = 0 THEN racedemo_pause.wait(key, site) ELSE false END;
END $$;

-- A Fine point. The second argument is for tying a call to a row.
CREATE FUNCTION racedemo_pause.fine(site int, boolean = NULL) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN racedemo_pause.pass({fineKey}, site) IS NULL;
END $$;

-- An Nth point, which is a Fine one too.
CREATE FUNCTION racedemo_pause.pause(site int) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  key int := {nthKey} - racedemo_pause.count('racedemo.passed');
BEGIN
  IF racedemo_pause.armed(key) THEN
    RETURN NOT racedemo_pause.wait(key, site);
  END IF;
  RETURN racedemo_pause.pass({fineKey}, site) IS NULL;
END $$;

CREATE FUNCTION racedemo_pause.start() RETURNS boolean LANGUAGE sql AS $$
  SELECT CASE WHEN racedemo_pause.armed({nthKey}) THEN NOT racedemo_pause.wait({nthKey}, 0) ELSE false END
$$;

-- An Entries point, as the predicate of an index. A predicate has to claim to be
-- immutable, and without a column it would be worked out once, at planning.
CREATE FUNCTION racedemo_pause.entries(site int, anyelement) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN racedemo_pause.pass({entriesKey}, site) IS NULL;
END $$;

-- What a worker sees of the locks while another is paused.
CREATE VIEW racedemo_pause.pg_locks AS SELECT * FROM pg_locks WHERE pid IS DISTINCT FROM {controller}
  AND (relation = 'racedemo_pause.countdown'::regclass) IS NOT TRUE
  AND (locktype = 'advisory' AND objsubid = 2 AND (classid::int4 BETWEEN {siteKey} AND {siteKey} + 255 OR classid::int4 <= {nthKey})) IS NOT TRUE;
GRANT SELECT ON racedemo_pause.pg_locks TO PUBLIC;

CREATE FUNCTION racedemo_pause.nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
