-- Pausing must leave privileges and snapshots as they were, and reach a lock's upgrade.

-- @setup
CREATE TABLE invoices (n int);
INSERT INTO invoices VALUES (1), (2);

-- @never a number is used twice
SELECT n FROM invoices GROUP BY n HAVING count(*) > 1;

-- @strategy plain-role
-- @expect safe
-- @setup
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
GRANT ALL ON invoices TO pg_monitor;
-- @session clerk
SET ROLE pg_monitor;
SELECT n FROM invoices ORDER BY n FOR UPDATE;

-- @strategy lock-before-snapshot
-- @expect safe
-- @setup
CREATE PROCEDURE bill() LANGUAGE plpgsql AS $$
BEGIN
  COMMIT;
  SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
  LOCK TABLE invoices IN EXCLUSIVE MODE;
  INSERT INTO invoices SELECT max(n) + 1 FROM invoices;
END $$;
-- @session clerk
CALL bill();

-- @strategy share-then-update
-- @expect broken
-- @session clerk
WITH seen AS (SELECT n FROM invoices WHERE n = 1 FOR SHARE)
UPDATE invoices SET n = seen.n FROM seen WHERE invoices.n = seen.n;
