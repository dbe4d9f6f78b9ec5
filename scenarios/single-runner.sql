-- The nightly job runs twice at once.
--
-- Every server starts the settlement at midnight, and only one may run it at a
-- time. It looks for tonight's payout, and makes it if there is none. A server
-- that finds the job taken stands by and tries again, in case the runner dies.

-- @setup
CREATE TABLE payouts (id serial);

-- @never the night is settled more than once
SELECT count(*) AS payouts, 1 AS wanted FROM payouts HAVING count(*) > 1;

-- @never nobody settles the night, though a server is alive
SELECT count(*) AS payouts, 1 AS wanted FROM payouts
HAVING count(*) = 0 AND :workers > 1;

-- @show
SELECT count(*) AS payouts FROM payouts;

-- @strategy flag
-- Reading the flag and setting it are two steps, so several servers see "not
-- running" and all start.
--
-- A conditional UPDATE would close that gap, but a runner that crashed would
-- still leave the flag set for ever.
--
-- Laravel: Cache::has('running'), and then Cache::put('running', true).
-- @expect broken
-- @setup
CREATE TABLE job (running boolean NOT NULL);
INSERT INTO job VALUES (false);
-- @session server
SELECT running FROM job \gset
\if :running
  \retry
\endif
\sleep 5 ms
UPDATE job SET running = true;
SELECT count(*) AS paid FROM payouts \gset
\if :paid = 0
  \sleep 100 ms
  INSERT INTO payouts DEFAULT VALUES;
\endif
UPDATE job SET running = false;

-- @strategy lease
-- The lock expires after 60 minutes, and tonight the job takes 90. A second
-- server takes it over, and nothing tells the first, which is still working.
--
-- A lease must expire, since nothing else frees it after a crash. A longer one
-- makes the overlap rarer, and the wait after a crash longer. Here the time is
-- a row, which the job moves on as it works.
--
-- Laravel: Cache::lock('settle', 3600) on the database store is such a row. It
-- is not an advisory lock, and a lost connection does not release it.
-- @expect broken
-- @setup
CREATE TABLE clock (minute bigint NOT NULL);
CREATE TABLE lease (owner int, expires bigint NOT NULL);
INSERT INTO clock VALUES (0);
INSERT INTO lease VALUES (NULL, 0);
-- @session server
UPDATE lease SET owner = :worker, expires = minute + 60
FROM clock WHERE expires <= minute;
\if :ROW_COUNT = 0
  \retry
\endif
SELECT count(*) AS paid FROM payouts \gset
\if :paid = 0
  UPDATE clock SET minute = minute + 90;
  \sleep 100 ms
  INSERT INTO payouts DEFAULT VALUES;
\endif
UPDATE lease SET owner = NULL, expires = 0 WHERE owner = :worker;

-- @strategy advisory
-- The lock lasts as long as the runner's connection, however slow the job. If
-- the runner is killed, PostgreSQL releases it and another server takes over.
--
-- Pick it for jobs whose work is done on that same connection, and keep the
-- connection out of any transaction pooler. After a silent network failure the
-- lock stays until the server notices.
--
-- Laravel: DB::scalar('select pg_try_advisory_lock(?)', [$key], false), and
-- unlock likewise in a finally. Without the false, the lock is taken on the
-- read connection, if you have one. Rails guards its migrations in this way.
-- @expect safe
-- @crash
-- @session server
SELECT pg_try_advisory_lock(1) AS mine \gset
\if NOT :mine
  \retry
\endif
SELECT count(*) AS paid FROM payouts \gset
\if :paid = 0
  \sleep 100 ms
  INSERT INTO payouts DEFAULT VALUES;
\endif
SELECT pg_advisory_unlock(1);
