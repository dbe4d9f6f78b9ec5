-- Both doctors go home
--
-- racedemo exercise: on-call
--
-- A doctor may go off call as long as another stays on. Each checks the rota
-- and then changes only their own row, so no two of them ever write the same
-- one.
--
-- Task: always keep one doctor on call, and refuse only the last. Answer each
-- with "accepted" or "refused". A deadlock that reaches the doctor is a failure
-- too.
--
-- Tables: doctors (id, on_call)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session doctor
\set me :worker + :skip
BEGIN;
SELECT count(*) AS others FROM doctors WHERE on_call AND id <> :me \gset
\if :others > 0
  UPDATE doctors SET on_call = false WHERE id = :me;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param start_doctors 2  how many are on call at first
-- @param skip 0           worker N is doctor N + skip
-- @check workers=2

-- @setup
CREATE TABLE doctors (id int PRIMARY KEY, on_call boolean NOT NULL);
INSERT INTO doctors (id, on_call)
SELECT n, true FROM generate_series(1, :start_doctors) n;
-- Rows that must not change.
INSERT INTO doctors (id, on_call) VALUES (99, false);

-- @never a doctor on leave is put on call, or removed
SELECT 99 AS doctor EXCEPT SELECT d.id FROM doctors d WHERE NOT d.on_call;

-- @never nobody is on call
SELECT count(*) AS on_call FROM doctors d WHERE d.on_call HAVING count(*) = 0;

-- @never the rota disagrees with the answers
SELECT coalesce(n, d.id) AS doctor, d.on_call
FROM generate_series(1, :start_doctors) n
FULL JOIN (SELECT * FROM doctors WHERE id <> 99) d ON d.id = n
WHERE n IS NULL OR d.on_call IS DISTINCT FROM
  (n NOT IN (SELECT worker + :skip FROM effects WHERE name = 'accepted'));

-- @never a doctor is refused although another stays on call
SELECT e.worker + :skip AS refused, d.id AS stays FROM effects e, doctors d
WHERE e.name = 'refused' AND d.on_call AND d.id <> e.worker + :skip;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill race
-- @difficulty hard
-- @size workers=2 start_doctors=3
-- @size workers=1 skip=1
-- @size workers=3 start_doctors=3
-- @size workers=4 start_doctors=4
-- @hint Locking your own row stops nobody. The decision rests on the rows that
--   you read, and do not write.
-- @hint Locking only the other doctors ends in a deadlock, and REPEATABLE READ
--   sees no conflict between writes to different rows.
-- @hint Lock every doctor, ORDER BY id, before you count. Or use BEGIN
--   ISOLATION LEVEL SERIALIZABLE, with "-- @retry 40001" under your @session.
-- @answer
-- @strategy solution
-- This is write skew: each changes a row that the other only read. REPEATABLE
-- READ allows it. SERIALIZABLE fails one of the two with 40001, and the retry
-- sees the new rota. Locking all the doctors in order of id works too.
-- @session doctor
-- @retry 40001
\set me :worker + :skip
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT count(*) AS others FROM doctors WHERE on_call AND id <> :me \gset
\if :others > 0
  UPDATE doctors SET on_call = false WHERE id = :me;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
