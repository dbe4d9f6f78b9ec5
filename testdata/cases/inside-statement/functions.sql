-- Races between the statements of a function.

-- @setup
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO accounts VALUES (1, 50), (2, 50);

CREATE FUNCTION transfer(source int, target int, sorted bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  moved int := CASE WHEN sorted THEN (SELECT 10) ELSE 10 END;
BEGIN
  IF sorted THEN
    PERFORM FROM accounts WHERE id IN (source, target) ORDER BY id FOR UPDATE;
  END IF;
  UPDATE accounts SET balance = balance - moved WHERE id = source;
  IF NOT FOUND OR (SELECT false) THEN
    RAISE 'pausing has changed FOUND';
  END IF;
  UPDATE accounts SET balance = balance + moved WHERE id = target;
  GET DIAGNOSTICS moved = ROW_COUNT;
  RETURN moved;
END $$;

CREATE FUNCTION lock_both(first int, second int) RETURNS void LANGUAGE sql AS $$
  SELECT pg_advisory_lock(first);
  SELECT pg_advisory_lock(second);
  SELECT pg_advisory_unlock_all();
$$;

CREATE FUNCTION total() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  a int;
  b int;
BEGIN
  SELECT balance INTO a FROM accounts WHERE id = 1;
  b := (SELECT balance FROM accounts WHERE id = 2);
  RETURN a + b;
END $$;

CREATE FUNCTION balance_of(account int) RETURNS int LANGUAGE sql AS 'SELECT balance FROM accounts WHERE id = account';

CREATE PROCEDURE deposit() LANGUAGE plpgsql AS $$
DECLARE
  seen int;
BEGIN
  SELECT balance INTO seen FROM accounts WHERE id = 1;
  UPDATE accounts SET balance = seen + 1 WHERE id = 1;
  COMMIT;
END $$;

-- @strategy opposite-transfers
-- @expect broken
-- @session teller
SELECT transfer(:worker, 3 - :worker, false);

-- @strategy sorted-transfers
-- @expect safe
-- @session teller
SELECT transfer(:worker, 3 - :worker, true) AS rows \gset
\if :rows <> '1'
  \fail pausing has changed ROW_COUNT
\endif

-- @strategy session-locks-released-inside
-- @expect broken
-- @session job
SELECT lock_both(:worker, 3 - :worker);

-- @strategy two-reads
-- A volatile function takes a new snapshot for each statement.
-- @expect broken
-- @session auditor
SELECT total() \gset
\if :total <> 100
  \fail the total is wrong
\endif
-- @session teller
UPDATE accounts SET balance = balance + 10 * (3 - 2 * id);

-- @strategy two-reads-in-one-snapshot
-- @expect safe
-- @setup
ALTER FUNCTION total STABLE;
-- @session auditor
SELECT total() \gset
\if :total <> 100
  \fail the total is wrong
\endif
-- @session teller
UPDATE accounts SET balance = balance + 10 * (3 - 2 * id);

-- @strategy one-function-called-twice
-- @expect broken
-- @session auditor
SELECT balance_of(1) + balance_of(2) AS total \gset
\if :total <> 100
  \fail the total is wrong
\endif
-- @session teller
UPDATE accounts SET balance = balance + 10 * (3 - 2 * id);

-- @strategy procedure-that-commits
-- @expect broken
-- @never a deposit is lost
SELECT balance FROM accounts WHERE id = 1 AND balance <> 52;
-- @session teller
CALL deposit();

-- @strategy upsert-tells-insert-from-update
-- @expect safe
-- @never the rows are not each inserted once
SELECT count(*) FROM effects HAVING count(*) <> 1;
-- @session importer
WITH done AS (
  INSERT INTO accounts VALUES (3, 0), (4, 0) ON CONFLICT (id) DO UPDATE SET balance = 1 RETURNING xmax = 0 AS inserted
) SELECT bool_and(inserted) AS inserted FROM done \gset
\if :inserted
  \effect welcome
\endif
