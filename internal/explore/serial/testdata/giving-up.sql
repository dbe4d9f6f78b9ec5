-- A worker that gives up cleanly counts as not having run, and no other does.
-- @setup
CREATE TABLE wallets (id int PRIMARY KEY, balance int, version int, note text);
INSERT INTO wallets VALUES (1, 100, 0, '');
CREATE TABLE payments (amount int);
CREATE TABLE audit_log (id serial, what text);

-- @strategy optimistic
-- @expect safe
-- @session payer
INSERT INTO audit_log (what) VALUES ('started');
SELECT balance, version FROM wallets \gset
UPDATE wallets SET balance = :balance - 10, version = version + 1 WHERE version = :version;
\if :ROW_COUNT = 1
  INSERT INTO payments VALUES (10);
  \effect paid
\else
  INSERT INTO audit_log (what) VALUES ('conflict');
  \effect refused
\endif

-- @strategy never-asks
-- balance = 90
-- @expect broken
-- @session payer
SELECT balance, version FROM wallets \gset
UPDATE wallets SET balance = :balance - 10, version = version + 1 WHERE version = :version;

-- @strategy leaves-a-payment
-- balance = 90
-- @expect broken
-- @session payer
SELECT balance, version FROM wallets \gset
INSERT INTO payments VALUES (10);
UPDATE wallets SET balance = :balance - 10, version = version + 1 WHERE version = :version;
\if :ROW_COUNT = 0
  \effect refused
\endif

-- @strategy takes-it-back
-- @expect safe
-- @session payer
UPDATE wallets SET balance = balance - 60;
SELECT balance FROM wallets \gset
\if :balance < 0
  UPDATE wallets SET balance = balance + 60;
\else
  INSERT INTO payments VALUES (60);
\endif

-- @strategy declining-function
-- @expect safe
-- @setup
CREATE FUNCTION pay() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
  IF NOT pg_try_advisory_xact_lock(1) THEN RETURN 'busy'; END IF;
  UPDATE wallets SET balance = balance - 10;
  RETURN 'paid';
END $$;
-- @session payer
SELECT pay();

-- @strategy crashes-cleanly
-- @expect safe
-- @crash
-- @session payer
BEGIN;
UPDATE wallets SET balance = balance - 10;
INSERT INTO payments VALUES (10);
COMMIT;

-- @strategy crashes-halfway
-- partial write
-- @expect broken
-- @crash
-- @session payer
UPDATE wallets SET balance = balance - 10;
INSERT INTO payments VALUES (10);

-- @strategy ignored
-- @expect safe
-- @ignore public.wallets.note, Payments
-- @session payer
SELECT note FROM wallets \gset
UPDATE wallets SET note = :'note' || 'x', balance = balance - 10;
INSERT INTO payments VALUES (length(:'note'));

-- @strategy beside-a-rule
-- lost update: balance = 90; one after the other, always balance = 80
-- @expect broken
-- @serial
-- @never the wallet is overdrawn
SELECT * FROM wallets WHERE balance < 0;
-- @session payer
SELECT balance FROM wallets \gset
UPDATE wallets SET balance = :balance - 10;
