-- The outcome depends on something that the sessions' own text does not name.

-- @setup
CREATE TABLE counters (id int PRIMARY KEY, n numeric, updated_at timestamptz, token text UNIQUE);
INSERT INTO counters SELECT id, 0, '2000-01-01' FROM generate_series(1, 20) id;

-- @strategy time-in-a-trigger
-- now() is the time of BEGIN, so the later writer can have the earlier one.
-- @expect broken
-- @setup
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF now() < OLD.updated_at THEN RAISE 'time went backwards'; END IF;
  NEW.updated_at := now();
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON counters FOR EACH ROW EXECUTE FUNCTION stamp();
-- @session writer
BEGIN;
SELECT FROM counters WHERE id = 1 FOR UPDATE;
UPDATE counters SET n = n + 1 WHERE id = 1;
COMMIT;

-- @strategy time-as-a-number
-- @expect broken
-- @session writer
BEGIN;
SELECT n > extract(epoch FROM now()) AS backwards FROM counters WHERE id = 1 FOR UPDATE \gset
\if :backwards
  \fail time went backwards
\endif
UPDATE counters SET n = extract(epoch FROM now()) WHERE id = 1;
COMMIT;

-- @strategy random-row
-- @expect broken
-- @never an update is lost
SELECT sum(n) FROM counters HAVING sum(n) <> :workers;
-- @session writer
SELECT id, n FROM counters ORDER BY random() LIMIT 1 \gset
UPDATE counters SET n = :n + 1 WHERE id = :id;

-- @strategy random-token
-- @expect safe
-- @session writer
UPDATE counters SET token = md5(random()::text) WHERE id = :worker;

-- @strategy table-made-on-demand
-- @expect broken
-- @session writer
SELECT pg_advisory_lock(1);
CREATE TABLE IF NOT EXISTS users (name text);
SELECT pg_advisory_unlock(1);
INSERT INTO users SELECT 'ann' WHERE NOT EXISTS (SELECT FROM users);
SELECT count(*) AS users FROM users \gset
\if :users > 1
  \fail the user exists twice
\endif

-- @strategy timeout-of-a-function
-- @expect safe
-- @setup
CREATE FUNCTION lead() RETURNS void LANGUAGE sql SET lock_timeout = '300ms' AS 'SELECT pg_advisory_lock(1)';
-- @session leader
-- @catch 55P03
SELECT lead();
