-- A consumer sleeps through the notification of its job.
--
-- A producer queues a job and sends NOTIFY. A consumer that finds no job sleeps
-- until it is notified. PostgreSQL delivers a notification only to those who
-- are listening when it commits, and keeps none for later.

-- @setup
CREATE TABLE jobs (id serial PRIMARY KEY);

-- @show
SELECT count(*) AS jobs FROM jobs;

-- @strategy look-first
-- The job and its notification arrive after the consumer has looked and before
-- it listens, so it sleeps for ever with a job in the queue.
--
-- The same gap opens each time a consumer reconnects.
-- @expect broken
-- @session consumer
SELECT count(*) AS queued FROM jobs \gset
\sleep 50 ms
LISTEN new_job;
\if :queued = 0
  \wait new_job
  SELECT count(*) AS queued FROM jobs \gset
\endif
\if :queued = 0
  \fail the consumer is woken for a job that it cannot see
\endif
-- @session producer
\sleep 20 ms
BEGIN;
INSERT INTO jobs DEFAULT VALUES;
NOTIFY new_job;
COMMIT;

-- @strategy notify-first
-- The consumer listens in time, but the notification goes out before the job
-- is committed. The consumer wakes, finds nothing, and goes back to sleep.
--
-- Send NOTIFY in the transaction that writes the job: PostgreSQL then delivers
-- it at the commit.
-- @expect broken
-- @session consumer
LISTEN new_job;
SELECT count(*) AS queued FROM jobs \gset
\if :queued = 0
  \wait new_job
  SELECT count(*) AS queued FROM jobs \gset
\endif
\if :queued = 0
  \fail the consumer is woken for a job that it cannot see
\endif
-- @session producer
NOTIFY new_job;
\sleep 20 ms
INSERT INTO jobs DEFAULT VALUES;

-- @strategy listen-first
-- A job that commits before the LISTEN is found by the look that follows, and
-- one that commits after it brings a notification.
--
-- Listen on a connection of its own, outside any transaction pooler, and look
-- for work again after each reconnect.
-- @expect safe
-- @session consumer
LISTEN new_job;
SELECT count(*) AS queued FROM jobs \gset
\sleep 50 ms
\if :queued = 0
  \wait new_job
  SELECT count(*) AS queued FROM jobs \gset
\endif
\if :queued = 0
  \fail the consumer is woken for a job that it cannot see
\endif
-- @session producer
\sleep 20 ms
BEGIN;
INSERT INTO jobs DEFAULT VALUES;
NOTIFY new_job;
COMMIT;
