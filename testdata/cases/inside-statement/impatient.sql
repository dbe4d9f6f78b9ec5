-- Statements that give up on a lock neither hide a race nor meet one of racedemo's making.

-- @setup
CREATE TABLE jobs (id int PRIMARY KEY, name text);
CREATE TABLE runs (worker int);
INSERT INTO jobs VALUES (1, 'z'), (2, 'a');

-- @never the job runs twice
SELECT count(*) FROM runs HAVING count(*) > 1;

-- @strategy beside-a-deadlock
-- @expect broken
-- @session by-id
SELECT pg_try_advisory_xact_lock(42);
SELECT id FROM jobs LIMIT 1 FOR UPDATE SKIP LOCKED;
SELECT id FROM jobs ORDER BY id FOR UPDATE;
-- @session by-name
SELECT id FROM jobs ORDER BY name FOR UPDATE;

-- @strategy try-and-look
-- The snapshot is older than the lock.
-- @expect broken
-- @session runner
INSERT INTO runs SELECT :worker WHERE pg_try_advisory_xact_lock(1) AND NOT EXISTS (SELECT FROM runs);

-- @strategy try-in-where
-- The job is deleted and unlocked between the snapshot and the lock.
-- @expect broken
-- @session runner
SELECT id FROM jobs WHERE id = 1 AND pg_try_advisory_lock(id) \gset
\if :id IS NOT NULL
  INSERT INTO runs VALUES (:worker);
  DELETE FROM jobs WHERE id = :id;
  SELECT pg_advisory_unlock(:id);
\endif

-- @strategy skip-and-look
-- @expect broken
-- @session runner
BEGIN;
SELECT id FROM jobs WHERE id = 1 AND NOT EXISTS (SELECT FROM runs) FOR UPDATE SKIP LOCKED \gset
INSERT INTO runs SELECT :worker WHERE :id IS NOT NULL;
COMMIT;

-- @strategy skip-and-delete
-- A row that has gone since the snapshot is not returned.
-- @expect safe
-- @session runner
BEGIN;
SELECT id, name, 1 FROM jobs WHERE id = 1 ORDER BY name LIMIT 1 FOR UPDATE SKIP LOCKED \gset
DELETE FROM jobs WHERE id = :id;
INSERT INTO runs SELECT :worker WHERE :id IS NOT NULL;
COMMIT;

-- @strategy try-then-look
-- @expect safe
-- @session runner
BEGIN;
SELECT pg_try_advisory_xact_lock(1) AS got \gset
INSERT INTO runs SELECT :worker WHERE :got AND NOT EXISTS (SELECT FROM runs);
COMMIT;

-- @strategy own-row-nowait
-- @expect safe
-- @setup
CREATE FUNCTION touch(job int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT FROM %I WHERE id = $1 FOR UPDATE NOWAIT', 'jobs') USING job;
  UPDATE jobs SET name = name WHERE id = job;
END $$;
-- @session runner
SELECT touch(:worker);

-- @strategy shared-nowait
-- Shared locks never conflict, though a gate in their place would.
-- @expect safe
-- @session patient
SELECT id FROM jobs FOR SHARE;
-- @session impatient
SELECT id FROM jobs FOR SHARE NOWAIT;

-- @strategy suppressed-upsert
-- The rows are locked, though none is written.
-- @expect broken
-- @setup
CREATE TRIGGER quiet BEFORE UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
-- @session loader
INSERT INTO jobs (id) VALUES (:worker), (3 - :worker) ON CONFLICT (id) DO UPDATE SET name = jobs.name;
