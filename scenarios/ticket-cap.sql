-- A customer opens more tickets than the cap allows.
--
-- A customer may have only so many open tickets, and has room for one more.
-- Several requests count the tickets, and each adds one. The rule is about a
-- row that does not exist yet, so several fixes that look right do nothing.
-- Every ticket here is open.

-- @param cap 5  open tickets that a customer may have
-- @param room 1  how far below the cap the customer starts
-- @bench cap=20000 room=20000

-- @setup
\i schema.sql
INSERT INTO customers (id) VALUES (1);
INSERT INTO tickets (customer_id)
SELECT 1 FROM generate_series(1, :cap - :room);

-- @never the customer is over the cap
SELECT count(*) AS "open tickets", :cap AS cap FROM tickets
HAVING count(*) > greatest(:cap, 0);

-- @never a request is refused below the cap
SELECT count(*) AS "open tickets", :cap AS cap FROM tickets
HAVING count(*) < least(:cap, greatest(:cap - :room, 0) + :workers);

-- @show
SELECT count(*) AS "open tickets" FROM tickets;

-- @strategy naive
-- Requests count before the others have committed, so each sees room for one
-- more. Their INSERTs touch different rows, and nothing makes them wait.
--
-- REPEATABLE READ does not help. Nor can you lock the count: PostgreSQL refuses
-- count(*) with FOR UPDATE, which is what lockForUpdate()->count() sends.
--
-- Laravel: if ($customer->tickets()->count() < $cap), and then create().
-- @expect broken
-- @session request
BEGIN;
SELECT count(*) AS used FROM tickets
WHERE customer_id = 1 AND status = 'open' \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy lock-customer
-- Requests queue for the customer's row. The count is a new statement, so it
-- sees the ticket that the request before has committed.
--
-- Pick it when the rows have a parent. It needs READ COMMITTED, and every path
-- that opens or reopens a ticket must take the lock.
--
-- Laravel: Customer::lockForUpdate()->find($id), and then count(), inside
-- DB::transaction. Rails: customer.with_lock. Django: select_for_update().
-- @expect safe
-- @session request
BEGIN;
SELECT id FROM customers WHERE id = 1 FOR UPDATE;
SELECT count(*) AS used FROM tickets
WHERE customer_id = 1 AND status = 'open' \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy advisory
-- Requests queue for a lock on the customer's number, and count only once they
-- hold it. COMMIT releases it.
--
-- Pick it when there is no parent row. It too needs READ COMMITTED.
--
-- Laravel: DB::select('select pg_advisory_xact_lock(?)', [$id]) inside
-- DB::transaction.
-- @expect safe
-- @session request
BEGIN;
SELECT pg_advisory_xact_lock(1);
SELECT count(*) AS used FROM tickets
WHERE customer_id = 1 AND status = 'open' \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy serializable
-- PostgreSQL sees that each request has changed what the other counted, and
-- refuses one with error 40001. That request counts again.
--
-- Pick it when you cannot list everything to lock. One writer at a lower level
-- can still break the cap, and the error may come as late as COMMIT.
--
-- Laravel: 'isolation_level' => 'serializable' on the connection, and
-- DB::transaction($callback, 5). Rails: transaction(isolation: :serializable).
-- @expect safe
-- @session request
-- @retry 40001
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT count(*) AS used FROM tickets
WHERE customer_id = 1 AND status = 'open' \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy slots
-- Each open ticket needs one of the customer's numbered slots, and a unique
-- index lets only one ticket have each.
--
-- Pick it when the cap must bind every code path. Error 23505 means "pick
-- again", not "full". The CHECK must refuse NULL, since NULLs never clash.
--
-- Laravel: DB::statement in a migration. Rails: add_index with unique: and
-- where:. Django: UniqueConstraint with condition=.
-- @expect safe
-- @setup
ALTER TABLE tickets ADD slot int;
UPDATE tickets SET slot = id;
ALTER TABLE tickets ADD CHECK (
  status <> 'open' OR (slot IS NOT NULL AND slot BETWEEN 1 AND :cap));
CREATE UNIQUE INDEX ON tickets (customer_id, slot) WHERE status = 'open';
-- @session request
-- @retry 23505
BEGIN;
SELECT generate_series(1, :cap) AS slot
EXCEPT SELECT slot FROM tickets WHERE customer_id = 1 AND status = 'open'
ORDER BY slot LIMIT 1 \gset
\if :slot IS NOT NULL
  \sleep 10 ms
  INSERT INTO tickets (customer_id, slot) VALUES (1, :slot);
\endif
COMMIT;

-- @strategy counter
-- The count is kept on the customer's row, where a CHECK can guard it. The
-- request that would pass the cap gets error 23514.
--
-- Pick it when counting is slow. Every path that opens or closes a ticket must
-- keep the counter: an INSERT that skips it still breaks the cap.
--
-- Laravel: $customer->increment('open_count') inside DB::transaction.
-- @expect safe
-- @setup
UPDATE customers SET open_count = (SELECT count(*) FROM tickets);
ALTER TABLE customers ADD CHECK (open_count <= :cap);
-- @never the counter does not match the tickets
SELECT open_count AS counter, (SELECT count(*) FROM tickets) AS "open tickets"
FROM customers WHERE open_count <> (SELECT count(*) FROM tickets);
-- @session request
-- @catch 23514
BEGIN;
UPDATE customers SET open_count = open_count + 1 WHERE id = 1;
\if :ERROR
  ROLLBACK;
\else
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
  COMMIT;
\endif

-- @strategy lock-tickets
-- The second request does wait for the locked tickets, but then gets the same
-- rows back. The new ticket was not there when its statement began.
--
-- Counting again afterwards is not enough either: a customer with no tickets
-- has nothing to lock.
--
-- Laravel: $customer->tickets()->lockForUpdate()->get()->count().
-- @expect broken
-- @session request
BEGIN;
SELECT id FROM tickets
WHERE customer_id = 1 AND status = 'open' ORDER BY id FOR UPDATE;
\if :ROW_COUNT < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy insert-where
-- Being in the same statement does not lock what is counted. The count cannot
-- see a ticket that another request has inserted but not yet committed.
--
-- A condition in the statement protects only the row being updated, as in
-- oversell's atomic. With no transaction the gap is shorter, but still there.
-- @expect broken
-- @session request
BEGIN;
INSERT INTO tickets (customer_id) SELECT 1
WHERE (SELECT count(*) FROM tickets
       WHERE customer_id = 1 AND status = 'open') < :cap;
\if :ROW_COUNT = 1
  \sleep 10 ms
\endif
COMMIT;

-- @strategy lock-and-count
-- The lock is right, but the count is in the same statement. It sees the
-- tickets as they were before the wait for the lock.
--
-- Laravel: Customer::withCount('tickets')->lockForUpdate()->find($id).
-- @expect broken
-- @session request
BEGIN;
SELECT (SELECT count(*) FROM tickets
        WHERE customer_id = 1 AND status = 'open') AS used
FROM customers WHERE id = 1 FOR UPDATE \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy lock-at-rr
-- This is lock-customer at REPEATABLE READ, where the snapshot is taken before
-- the wait for the lock. The count is stale, and there is no error.
--
-- A stricter level has broken working code. UPDATE the customer instead of
-- only locking it, or go on to SERIALIZABLE, and retry on 40001.
-- @expect broken
-- @session request
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT id FROM customers WHERE id = 1 FOR UPDATE;
SELECT count(*) AS used FROM tickets
WHERE customer_id = 1 AND status = 'open' \gset
\if :used < :cap
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;

-- @strategy trigger
-- The trigger's count is as blind to uncommitted tickets as the application's.
-- It passes every test that sends one request at a time.
--
-- So does a CHECK that calls a counting function. Moving a rule into the
-- database does not make it a constraint.
-- @expect broken
-- @setup
CREATE FUNCTION enforce_cap() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF (SELECT count(*) FROM tickets WHERE customer_id = NEW.customer_id
      AND status = 'open') >= TG_ARGV[0]::int THEN
    RAISE check_violation USING MESSAGE = 'too many open tickets';
  END IF;
  RETURN NEW;
END $$;
CREATE TRIGGER enforce_cap BEFORE INSERT ON tickets
FOR EACH ROW EXECUTE FUNCTION enforce_cap(:'cap');
-- @session request
-- @catch 23514
BEGIN;
INSERT INTO tickets (customer_id) VALUES (1);
\if :ERROR
  ROLLBACK;
\else
  \sleep 10 ms
  COMMIT;
\endif
