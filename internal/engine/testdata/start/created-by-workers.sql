-- The rule names a table that only the workers create.
-- @setup
CREATE TABLE applied (version int);
-- @never the seed row is there twice
SELECT count(*) FROM plans HAVING count(*) <> 1;
-- @strategy locked
-- @expect safe
-- @session replica
SELECT pg_advisory_lock(1);
SELECT count(*) AS done FROM applied \gset
\if :done = 0
  CREATE TABLE plans (id serial PRIMARY KEY, name text);
  INSERT INTO plans (name) VALUES ('free');
  INSERT INTO applied VALUES (1);
\endif
SELECT pg_advisory_unlock(1);
-- @strategy unlocked
-- @expect broken
-- @session replica
SELECT count(*) AS done FROM applied \gset
\if :done = 0
  CREATE TABLE IF NOT EXISTS plans (id serial PRIMARY KEY, name text);
  INSERT INTO plans (name) VALUES ('free');
  INSERT INTO applied VALUES (1);
\endif
