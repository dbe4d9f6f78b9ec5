-- Both doctors go home
--
-- racedemo exercise: on-call
--
-- A doctor may go off call as long as another stays on. Each checks the rota
-- and then changes only their own row, so no two of them ever write the same
-- one.
--
-- Task: always keep one doctor on call, and refuse only the last. Answer each
-- with "\effect accepted" or "\effect refused". A deadlock that reaches the
-- doctor is a failure too.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

-- @param start_doctors 2  how many are on call at first
-- @param skip 0           worker N is doctor N + skip
-- @check workers=2

-- @setup
CREATE TABLE doctors (id int PRIMARY KEY, on_call boolean NOT NULL);
INSERT INTO doctors (id, on_call)
SELECT n, true FROM generate_series(1, :start_doctors) n;

-- @never nobody is on call
SELECT count(*) AS on_call FROM doctors d WHERE d.on_call HAVING count(*) = 0;

-- @never the rota disagrees with the answers
SELECT coalesce(n, d.id) AS doctor, d.on_call
FROM generate_series(1, :start_doctors) n FULL JOIN doctors d ON d.id = n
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

-- ========================== YOUR PART STARTS HERE ===========================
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
