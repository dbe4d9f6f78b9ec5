-- An audit reads two balances in one statement while money moves between them.
-- @setup
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO accounts VALUES (1, 50), (2, 50);
CREATE FUNCTION audit() RETURNS void LANGUAGE plpgsql AS $$
DECLARE a int; b int;
BEGIN
  BEGIN
    PERFORM FROM accounts;
    PERFORM FROM accounts;
    PERFORM 1 / 0;
  EXCEPTION WHEN division_by_zero THEN NULL;
  END;
  SELECT balance INTO a FROM accounts WHERE id = 1;
  SELECT balance INTO b FROM accounts WHERE id = 2;
  ASSERT a + b = 100;
END $$;

-- @strategy do-block
-- @expect broken
-- @session audit
DO $$ DECLARE a int; b int; BEGIN
  SELECT balance INTO a FROM accounts WHERE id = 1;
  SELECT balance INTO b FROM accounts WHERE id = 2;
  IF a + b <> 100 THEN RAISE 'it''s % \ short', a + b; END IF;
END $$;
-- @session transfer
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -10 ELSE 10 END;

-- @strategy read-only-do-block
-- @expect broken
-- @session audit
BEGIN READ ONLY;
DO LANGUAGE plpgsql 'DECLARE a int := (SELECT balance FROM accounts WHERE id = 1); BEGIN
  ASSERT a + (SELECT balance FROM accounts WHERE id = 2) = 100;
END';
COMMIT;
-- @session transfer
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -10 ELSE 10 END;

-- @strategy after-an-exception
-- @expect broken
-- @session audit
SELECT audit();
-- @session transfer
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -10 ELSE 10 END;

-- @strategy one-snapshot
-- @expect safe
-- @session audit
BEGIN ISOLATION LEVEL REPEATABLE READ;
DO $$ BEGIN PERFORM audit(); END $$;
COMMIT;
-- @session transfer
UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -10 ELSE 10 END;
