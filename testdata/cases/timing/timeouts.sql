-- A worker that has set a timeout can meet it in any wait.
-- @setup
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO accounts VALUES (1, 0), (2, 0);
-- @never a deposit is lost
SELECT * FROM accounts WHERE id = 1 AND balance <> :workers;

-- @strategy lock-timeout-ignored
-- @expect broken
-- @session deposit
-- @catch 55P03
SET lock_timeout = '30s';
UPDATE accounts SET balance = balance + 1 WHERE id = 1;

-- @strategy statement-timeout-unhandled
-- @expect broken
-- @session deposit
BEGIN;
SELECT set_config('statement_timeout', '1min', true);
UPDATE accounts SET balance = balance + 1 WHERE id = 1;
COMMIT;

-- @strategy retried
-- It always times out before PostgreSQL looks for a deadlock.
-- @expect safe
-- @session deposit
-- @retry 55P03
BEGIN;
SET LOCAL lock_timeout TO 10;
UPDATE accounts SET balance = balance + 1 WHERE id = :worker;
UPDATE accounts SET balance = balance + 1 WHERE id = 3 - :worker;
COMMIT;

-- @strategy no-longer-in-force
-- @expect safe
-- @session deposit
SET lock_timeout = '1s';
RESET lock_timeout;
BEGIN;
SET LOCAL statement_timeout = '1s';
COMMIT;
UPDATE accounts SET balance = balance + 1 WHERE id = 1;
