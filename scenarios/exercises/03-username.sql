-- Two accounts get one name
--
-- racedemo exercise: username
--
-- The sign-up form looks a name up before it creates the account. A nightly
-- import, which belongs to another team, creates accounts without looking.
--
-- Task: make the database keep names unique, whoever writes. Someone whose name
-- is taken must get "refused", not an error page. Everyone else gets an account
-- and "accepted".
--
-- Tables: users (name, made_by)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session sign-up
\set wanted 'ada' || (:worker - 1) % :names
SELECT count(*) AS found FROM users WHERE name = :wanted \gset
\if :found = 0
  INSERT INTO users (name, made_by) VALUES (:wanted, :worker);
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @session import
-- Not yours to change.
-- It reports whatever the database refuses, and tries again after a conflict.
-- @catch 23000 23001 23502 23503 23505 23514 23P01 P0001
-- @retry 40001 40P01
\set wanted 'ada' || (:worker - 1) % :names
INSERT INTO users (name, made_by) VALUES (:wanted, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif

-- @shared
-- @param names 1        how many different names the workers ask for
-- @param start_users 0  how many of them are taken at first
-- @check workers=2

-- @setup
CREATE TABLE users (name text NOT NULL, made_by int NOT NULL);
INSERT INTO users (name, made_by)
SELECT 'ada' || n, 0 FROM generate_series(0, :start_users - 1) n;
-- Rows that must not change.
INSERT INTO users (name, made_by) VALUES ('grace', 0);

-- @never two accounts have the same name
SELECT u.name, count(*) AS accounts FROM users u
GROUP BY u.name HAVING count(*) > 1;

-- @never the accounts are not those at the start plus those accepted
SELECT name, made_by, u.stored IS NOT NULL AS stored FROM (
  SELECT 'ada' || n AS name, 0 AS made_by, true AS due
  FROM generate_series(0, :start_users - 1) n
  UNION ALL
  SELECT 'grace', 0, true
  UNION ALL
  SELECT 'ada' || (worker - 1) % :names, worker, true
  FROM effects WHERE name = 'accepted') d
FULL JOIN (SELECT name::text, made_by, true AS stored FROM users) u
  USING (name, made_by)
WHERE d.due IS NULL OR u.stored IS NULL;

-- @never a name is refused although nobody has it
SELECT e.worker FROM effects e WHERE e.name = 'refused'
AND 'ada' || (e.worker - 1) % :names NOT IN (SELECT u.name FROM users u);

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill constraint
-- @difficulty easy
-- @size workers=2 names=2
-- @size workers=1
-- @size workers=4 schedules=200
-- @size workers=4 names=3 start_users=1
-- @hint No lock in your code helps, since the import never asks for it. Only
--   the table can bind both writers.
-- @hint Add a unique constraint on the name. Then grade again, and see what the
--   loser of the race gets.
-- @hint Under your @setup: ALTER TABLE users ADD UNIQUE (name). A duplicate key
--   is error 23505. Put "-- @catch 23505" under your @session and test :ERROR
--   after the INSERT. Or use ON CONFLICT DO NOTHING and test :ROW_COUNT.
-- @answer
-- @strategy solution
-- A unique constraint binds every writer. The second INSERT waits for the first
-- to commit and then fails with 23505, which the form turns into an answer.
-- @setup
ALTER TABLE users ADD UNIQUE (name);

-- @session sign-up
-- @catch 23505
\set wanted 'ada' || (:worker - 1) % :names
INSERT INTO users (name, made_by) VALUES (:wanted, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
