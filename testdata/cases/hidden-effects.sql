-- Races through things that a statement does not name.

-- @setup
CREATE TABLE doctors (id int PRIMARY KEY, on_call bool NOT NULL);
CREATE TABLE events (at timestamptz NOT NULL DEFAULT now(), seq serial);
CREATE TABLE readings (day int, n int) PARTITION BY RANGE (day);
CREATE TABLE readings_1 PARTITION OF readings FOR VALUES FROM (0) TO (10);
CREATE TABLE slots (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CREATE VIEW available AS SELECT * FROM doctors WHERE on_call;
INSERT INTO doctors VALUES (1, true), (2, true);
INSERT INTO readings VALUES (1, 0);
CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END';

-- @strategy write-through-a-view
-- @expect broken
-- @never nobody is on call
SELECT WHERE NOT EXISTS (SELECT FROM available);
-- @session doctor
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM doctors WHERE on_call \gset
\if :count > 1
  DELETE FROM available WHERE id = :worker;
\endif
COMMIT;

-- @strategy partition-and-parent
-- @expect broken
-- @never an increment is lost
SELECT n FROM readings WHERE n <> 2;
-- @session job
SELECT n FROM readings_1 \gset
UPDATE public."readings" SET n = :n + 1;

-- @strategy dynamic-sql
-- @expect safe
-- @never an increment is lost, or left from an earlier schedule
SELECT n FROM readings WHERE n <> 2;
-- @session job
SELECT run('UPDATE read' || 'ings SET n = n + 1');

-- @strategy deferred-constraint
-- The commit is what fails.
-- @expect broken
-- @session job
INSERT INTO slots SELECT 1 WHERE NOT EXISTS (SELECT FROM slots);

-- @strategy timestamps-from-begin
-- The lock orders the inserts, but now() was fixed before it.
-- @expect broken
-- @never a later event has an earlier time
SELECT a.seq FROM events a, events b WHERE a.seq > b.seq AND a.at < b.at;
-- @session writer
BEGIN;
SELECT pg_advisory_xact_lock(1);
INSERT INTO events DEFAULT VALUES;
COMMIT;

-- @strategy create-if-not-exists
-- @expect broken
-- @session migrator
CREATE TABLE IF NOT EXISTS versions (n int);

-- @strategy create-under-a-lock
-- @expect safe
-- @never the table is left from an earlier schedule
SELECT count(*) FROM pg_class WHERE relname = 'versions' HAVING count(*) <> 1 OR (SELECT n FROM readings) <> 1;
-- @session migrator
SELECT pg_advisory_lock(1);
SELECT to_regclass('versions') IS NULL AS missing \gset
\if :missing
  CREATE TABLE versions (n int);
  UPDATE readings SET n = n + 1;
\endif
SELECT pg_advisory_unlock(1);

-- @strategy swap-a-table-under-a-reader
-- The table is there in every order but one.
-- @expect broken
-- @session reader
SELECT count(*) FROM slots;
-- @session migrator
ALTER TABLE slots RENAME TO old_slots;
CREATE TABLE slots (n int);

-- @strategy temporary-tables
-- @expect safe
-- @session job
CREATE TEMP TABLE mine AS SELECT 1 AS n;
INSERT INTO readings SELECT 2, n FROM mine;

-- @strategy slow-is-not-blocked
-- @expect safe
-- @session job
SELECT pg_sleep(0.03) FROM readings FOR SHARE;
