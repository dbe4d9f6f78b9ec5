-- A repeated request charges the card twice.
--
-- A double click or a client's retry sends the same payment several times,
-- each with the same idempotency key. The charge happens outside the database,
-- so no constraint can refuse it and no rollback can undo it.

-- @setup
CREATE TABLE payments (idempotency_key varchar(40) NOT NULL);

-- @never the card is not charged exactly once
SELECT count(*) AS charges, 1 AS wanted FROM effects HAVING count(*) <> 1;

-- @never the payment is not recorded exactly once
SELECT count(*) AS payments, 1 AS wanted FROM payments HAVING count(*) <> 1;

-- @show
SELECT count(*) AS charges, (SELECT count(*) FROM payments) AS payments
FROM effects;

-- @strategy naive
-- Requests look for the payment while the first charge is still under way, so
-- each finds none and charges the card.
--
-- Laravel: if (! Payment::where('idempotency_key', $key)->exists()), charge.
-- @expect broken
-- @session request
SELECT count(*) AS paid FROM payments WHERE idempotency_key = 'order-1' \gset
\if :paid = 0
  \effect charge
  \sleep 10 ms
  INSERT INTO payments VALUES ('order-1');
\endif

-- @strategy key-last
-- The unique key refuses the second row, but only after the second charge. The
-- table shows one payment, and the card shows several.
--
-- Laravel: charge, and then Payment::firstOrCreate(...).
-- @expect broken
-- @setup
CREATE UNIQUE INDEX ON payments (idempotency_key);
-- @session request
SELECT count(*) AS paid FROM payments WHERE idempotency_key = 'order-1' \gset
\if :paid = 0
  \effect charge
  \sleep 10 ms
  INSERT INTO payments VALUES ('order-1') ON CONFLICT DO NOTHING;
\endif

-- @strategy key-first
-- Only one request can insert the key, and only that request charges.
--
-- Pick it for any effect outside the database. The key must be committed before
-- the charge: inside a transaction, a crash or a rollback frees it again.
--
-- It gives "at most once": a crash after the INSERT leaves a key with no
-- charge. To recover from that, record the outcome, and send the same key to
-- the payment provider when you retry.
--
-- Laravel: charge only if insertOrIgnore returns 1.
-- Django: charge only if get_or_create says that it created the row.
-- @expect safe
-- @setup
CREATE UNIQUE INDEX ON payments (idempotency_key);
-- @session request
INSERT INTO payments VALUES ('order-1') ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 1
  \effect charge
  \sleep 10 ms
\endif
