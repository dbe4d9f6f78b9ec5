-- Two accounts get one name
--
-- racedemo exercise: username
--
-- The sign-up form looks a name up before it creates the account. A nightly
-- import, which belongs to another team, creates accounts without looking.
--
-- Task: make the database keep names unique, whoever writes. Someone whose name
-- is taken must get "\effect refused", not an error page. Everyone else gets an
-- account and "\effect accepted".
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

-- @param names 1        how many different names the workers ask for
-- @param start_users 0  how many of them are taken at first
-- @check workers=2

-- @setup
CREATE TABLE users (name text NOT NULL, made_by int NOT NULL);
INSERT INTO users (name, made_by)
SELECT 'ada' || n, 0 FROM generate_series(0, :start_users - 1) n;

-- @never two accounts have the same name
SELECT u.name, count(*) AS accounts FROM users u
GROUP BY u.name HAVING count(*) > 1;

-- @never the accounts are not those at the start plus those accepted
SELECT name, made_by, u.stored IS NOT NULL AS stored FROM (
  SELECT 'ada' || n AS name, 0 AS made_by, true AS due
  FROM generate_series(0, :start_users - 1) n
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

-- ========================== YOUR PART STARTS HERE ===========================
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
