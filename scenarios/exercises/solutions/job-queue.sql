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
