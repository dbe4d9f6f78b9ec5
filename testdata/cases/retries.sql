-- Sessions that start again, and races that only a later attempt meets.

-- @setup
CREATE TABLE counters (id int PRIMARY KEY, n int NOT NULL);
CREATE TABLE jobs (id int PRIMARY KEY, runs int NOT NULL DEFAULT 0);
CREATE TABLE log (at serial);
INSERT INTO jobs VALUES (1), (2);

-- @strategy create-then-start-again
-- The race is in the second attempt, which nobody else sets off.
-- @expect broken
-- @never an increment is lost
SELECT n FROM counters WHERE n <> :workers;
-- @session request
SELECT n FROM counters WHERE id = 1 \gset
\if :n IS NULL
  INSERT INTO counters VALUES (1, 0) ON CONFLICT DO NOTHING;
  \retry
\endif
UPDATE counters SET n = :n + 1;

-- @strategy drain-a-queue
-- @expect safe
-- @never a job does not run exactly once
SELECT * FROM jobs WHERE runs <> 1;
-- @session runner
BEGIN;
SELECT id FROM jobs WHERE runs = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \gset
UPDATE jobs SET runs = runs + 1 WHERE id = :id;
COMMIT;
\if :id IS NOT NULL
  \retry
\endif

-- @strategy back-off-from-two-locks
-- Each can fail because of the other, and either succeeds alone.
-- @expect safe
-- @session job
BEGIN;
SELECT pg_try_advisory_xact_lock(:worker) AS first \gset
SELECT pg_try_advisory_xact_lock(3 - :worker) AS second \gset
\if NOT (:first AND :second)
  \retry
\endif
COMMIT;

-- @strategy log-each-poll
-- @expect safe
-- @session job
INSERT INTO log DEFAULT VALUES;
SELECT pg_try_advisory_lock(1) AS got \gset
\if NOT :got
  \retry
\endif
SELECT pg_advisory_unlock(1);

-- @strategy retry-a-deadlock
-- @expect safe
-- @never an update is lost
SELECT * FROM jobs WHERE runs <> 2;
-- @session job
-- @retry 40P01
BEGIN;
UPDATE jobs SET runs = runs + 1 WHERE id = :worker;
UPDATE jobs SET runs = runs + 1 WHERE id = 3 - :worker;
COMMIT;

-- @strategy lock-row-left-by-a-crash
-- @expect broken
-- @crash
-- @session job
INSERT INTO counters VALUES (1, 0) ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 0
  \retry
\endif
DELETE FROM counters;

-- @strategy crash-before-the-last-effect
-- @expect broken
-- @crash
-- @never the claim is not followed by one email
SELECT count(*) FROM effects HAVING count(*) <> 1;
-- @session mailer
INSERT INTO counters VALUES (1, 0) ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 1
  \effect email
\endif

-- @strategy same-random-row
-- The workers seldom draw the same row, but they can.
-- @expect broken
-- @session request
\set id random(1, 1000000)
SELECT n FROM counters WHERE id = :id \gset
\if :n IS NULL
  INSERT INTO counters VALUES (:id, 0);
\endif

-- @strategy give-up-on-a-leaked-lock
-- @expect safe
-- @session job
-- @catch 55P03
SET lock_timeout = '50ms';
SELECT pg_advisory_lock(1);
