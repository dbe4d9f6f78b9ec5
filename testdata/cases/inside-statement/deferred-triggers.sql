-- A deferred trigger runs inside the commit, and another commit can run beside it.

-- @setup
CREATE TABLE ledger (amount int);
CREATE TABLE tally (n int);
INSERT INTO ledger VALUES (10);
INSERT INTO tally VALUES (0);
CREATE FUNCTION in_credit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF (SELECT sum(amount) FROM ledger) < 0 THEN RAISE 'overdrawn'; END IF;
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER z_in_credit AFTER INSERT ON ledger INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION in_credit();

-- @never the account is overdrawn
SELECT sum(amount) FROM ledger HAVING sum(amount) < 0;

-- @catch P0001

-- @strategy transaction
-- @expect broken
-- @session payer
BEGIN;
INSERT INTO ledger VALUES (-10);
COMMIT;

-- @strategy autocommit
-- @expect broken
-- @session payer
INSERT INTO ledger VALUES (-10);

-- @strategy counts-at-commit
-- @expect broken
-- @setup
CREATE FUNCTION count_it() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE seen int;
BEGIN
  SELECT n INTO seen FROM tally;
  UPDATE tally SET n = seen + 1;
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER count_it AFTER INSERT ON ledger INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION count_it();
-- @never an entry is not counted
SELECT n FROM tally WHERE n <> 2;
-- @session payer
BEGIN;
INSERT INTO ledger VALUES (1);
COMMIT;

-- @strategy locks-at-commit
-- @expect safe
-- @setup
CREATE FUNCTION take_turns() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM tally FOR UPDATE; RETURN NULL; END';
CREATE CONSTRAINT TRIGGER take_turns AFTER INSERT ON ledger INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION take_turns();
-- @session payer
INSERT INTO ledger VALUES (-10);
