-- Jobs may be shared out in any way, but each is done once.
-- @setup
CREATE TABLE jobs (id int PRIMARY KEY, runner int);
INSERT INTO jobs SELECT generate_series(1, 3);
CREATE TABLE results (job int, runner int);
CREATE TABLE totals AS SELECT 0 AS done;

-- @strategy claim-each
-- @expect safe
-- @session runner
UPDATE jobs SET runner = :worker WHERE id = 1 AND runner IS NULL;
\if :ROW_COUNT = 1
  INSERT INTO results VALUES (1, :worker);
  \effect done
\endif
UPDATE jobs SET runner = :worker WHERE id = 2 AND runner IS NULL;
\if :ROW_COUNT = 1
  INSERT INTO results VALUES (2, :worker);
  \effect done
\endif

-- @strategy next-job-after-a-crash
-- @expect safe
-- @crash
-- @session runner
BEGIN;
SELECT id FROM jobs WHERE runner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \gset
DELETE FROM jobs WHERE id = :id;
INSERT INTO results VALUES (:id, :worker);
COMMIT;

-- @strategy lock-released-early
-- where job = 1
-- @expect broken
-- @session runner
SELECT id FROM jobs WHERE runner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \gset
UPDATE jobs SET runner = :worker WHERE id = :id;
INSERT INTO results VALUES (:id, :worker);

-- @strategy miscounted
-- lost update: done = 1
-- @expect broken
-- @session runner
UPDATE jobs SET runner = :worker WHERE id = (SELECT id FROM jobs WHERE runner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED);
SELECT done FROM totals \gset
UPDATE totals SET done = :done + 1;

-- @strategy mixed-writes
-- (jobs id = 1)
-- @expect broken
-- @session runner
UPDATE jobs SET runner = :worker WHERE id = 1;
UPDATE jobs SET runner = :worker WHERE id = 2;
