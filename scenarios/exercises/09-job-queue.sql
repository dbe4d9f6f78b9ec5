-- A killed runner takes its job with it
--
-- racedemo exercise: job-queue
--
-- Each runner takes one waiting job from a queue, writes its payout and marks
-- it done. Any runner may be killed at any point.
--
-- Task: every waiting job ends either done and paid once, or still waiting and
-- unpaid. Answer "accepted" after finishing one job, or "refused" if there is
-- none to take. While there is a job for every runner, none may go idle.
--
-- Tables: jobs (id, state), payouts (job, runner)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session runner
SELECT id AS job FROM jobs WHERE state = 'waiting' ORDER BY id LIMIT 1 \gset
\if :job IS NOT NULL
  UPDATE jobs SET state = 'running' WHERE id = :job;
  INSERT INTO payouts (job, runner) VALUES (:job, :worker);
  UPDATE jobs SET state = 'done' WHERE id = :job;
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param start_jobs 2  how many jobs there are
-- @param start_done 0  how many of them are done at first
-- @check workers=2
-- @crash

-- @setup
CREATE TABLE jobs (id int PRIMARY KEY, state text NOT NULL);
CREATE TABLE payouts (job int NOT NULL, runner int NOT NULL);
INSERT INTO jobs (id, state)
SELECT n, CASE WHEN n <= :start_done THEN 'done' ELSE 'waiting' END
FROM generate_series(1, :start_jobs) n;
INSERT INTO payouts (job, runner) SELECT generate_series(1, :start_done), 0;
-- Rows that must not change.
INSERT INTO jobs (id, state) VALUES (0, 'cancelled');

-- @never a cancelled job is changed or paid
SELECT 0 AS job
WHERE NOT EXISTS (SELECT FROM jobs j WHERE j.id = 0 AND j.state = 'cancelled')
  OR EXISTS (SELECT FROM payouts p WHERE p.job = 0);

-- @never a job is neither done and paid once, nor waiting and unpaid
SELECT n AS job, j.state, count(p.job) AS payouts
FROM generate_series(1, :start_jobs) n
LEFT JOIN jobs j ON j.id = n LEFT JOIN payouts p ON p.job = n
GROUP BY n, j.state
HAVING (coalesce(j.state, ''), count(p.job))
  NOT IN (('done', 1), ('waiting', 0))
  OR n <= :start_done AND max(p.runner) IS DISTINCT FROM 0;

-- @never a runner's answer disagrees with the jobs that it paid
SELECT e.worker AS runner, e.name AS answer, count(p.job) AS paid
FROM effects e
LEFT JOIN payouts p ON p.runner = e.worker AND p.job BETWEEN 1 AND :start_jobs
WHERE e.name IN ('accepted', 'refused')
GROUP BY e.worker, e.name HAVING count(p.job) <> (e.name = 'accepted')::int;

-- @never runners go idle although there are jobs for them
SELECT count(*) AS idle, :start_jobs - :start_done AS jobs
FROM effects WHERE name = 'refused'
HAVING count(*) > greatest(:workers - (:start_jobs - :start_done), 0);

-- @never a worker that did not crash gives no answer, or one gives two
SELECT :workers AS workers, count(*) AS answers
FROM effects WHERE name IN ('accepted', 'refused')
HAVING count(DISTINCT worker) < greatest(:workers - 1, count(*));

-- ============================= FOR THE TEACHER ==============================
-- @skill crash
-- @difficulty hard
-- @size workers=1 start_jobs=3 start_done=1
-- @size workers=2 start_done=1
-- @size workers=4 start_jobs=3
-- @hint Two things go wrong: two runners pick one job, and a job stays
--   'running' after its runner has died.
-- @hint You need a claim that ends by itself when the connection drops. A row
--   lock does.
-- @hint Do it all in one transaction, and pick the job with FOR UPDATE SKIP
--   LOCKED.
-- @answer
-- @strategy solution
-- The row lock is the claim. Unlike a stored 'running', it ends with the
-- connection, so a killed runner's job is simply waiting again. SKIP LOCKED
-- sends the other runners on to the next job.
-- @session runner
BEGIN;
SELECT id AS job FROM jobs WHERE state = 'waiting'
ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \gset
\if :job IS NOT NULL
  INSERT INTO payouts (job, runner) VALUES (:job, :worker);
  UPDATE jobs SET state = 'done' WHERE id = :job;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
