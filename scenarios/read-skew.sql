-- A page shows numbers that were never true together.
--
-- Writers open a ticket and raise the customer's counter in one transaction,
-- so the stored data is always right. A page that reads it with several
-- queries can still mix the moment before a commit with the moment after.

-- @setup
\i schema.sql
INSERT INTO customers (id, open_count) VALUES (1, 2);
INSERT INTO tickets (customer_id) VALUES (1), (1);

-- @never the stored counter does not match the tickets
SELECT open_count AS counter, (SELECT count(*) FROM tickets) AS tickets
FROM customers WHERE open_count <> (SELECT count(*) FROM tickets);

-- @show
SELECT open_count AS counter, (SELECT count(*) FROM tickets) AS tickets
FROM customers;

-- @strategy lazy-load
-- Each row of the page loads its customer with a query of its own. A commit
-- lands between two of them, and one customer shows two different counters.
--
-- Laravel: $ticket->customer inside a loop. Rails and Django load relations
-- lazily too.
-- @expect broken
-- @session page
SELECT open_count AS first_row FROM customers WHERE id = 1 \gset
\sleep 30 ms
SELECT open_count AS second_row FROM customers WHERE id = 1 \gset
\if :first_row <> :second_row
  \fail the page shows two counters for one customer
\endif
-- @session writer
BEGIN;
UPDATE customers SET open_count = open_count + 1 WHERE id = 1;
INSERT INTO tickets (customer_id) VALUES (1);
\sleep 5 ms
COMMIT;

-- @strategy eager-load
-- Eager loading is still two queries, and at READ COMMITTED each sees its own
-- moment, even inside a transaction.
--
-- Laravel: Customer::with('tickets'). Rails: preload. Django: prefetch_related.
-- @expect broken
-- @session page
BEGIN;
SELECT open_count AS counter FROM customers WHERE id = 1 \gset
\sleep 30 ms
SELECT count(*) AS listed FROM tickets WHERE customer_id = 1 \gset
COMMIT;
\if :counter <> :listed
  \fail the counter on the page does not match the tickets on it
\endif
-- @session writer
BEGIN;
UPDATE customers SET open_count = open_count + 1 WHERE id = 1;
INSERT INTO tickets (customer_id) VALUES (1);
\sleep 5 ms
COMMIT;

-- @strategy one-statement
-- A plain SELECT sees a single moment, however many tables it reads.
--
-- Pick it when the page fits in one query.
--
-- Laravel: withCount('tickets'), or a join. Rails: eager_load.
-- Django: annotate, or select_related.
-- @expect safe
-- @session page
SELECT open_count AS counter,
       (SELECT count(*) FROM tickets WHERE customer_id = 1) AS listed
FROM customers WHERE id = 1 \gset
\if :counter <> :listed
  \fail the counter on the page does not match the tickets on it
\endif
-- @session writer
BEGIN;
UPDATE customers SET open_count = open_count + 1 WHERE id = 1;
INSERT INTO tickets (customer_id) VALUES (1);
\sleep 5 ms
COMMIT;

-- @strategy one-snapshot
-- At REPEATABLE READ every query sees the moment of the first. A transaction
-- that only reads holds up no writer, and needs no retry.
--
-- Pick it for reports and exports of many queries.
--
-- Laravel: DB::statement('set transaction isolation level repeatable read')
-- first in DB::transaction. Rails: transaction(isolation: :repeatable_read).
-- @expect safe
-- @session page
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT open_count AS counter FROM customers WHERE id = 1 \gset
\sleep 30 ms
SELECT count(*) AS listed FROM tickets WHERE customer_id = 1 \gset
COMMIT;
\if :counter <> :listed
  \fail the counter on the page does not match the tickets on it
\endif
-- @session writer
BEGIN;
UPDATE customers SET open_count = open_count + 1 WHERE id = 1;
INSERT INTO tickets (customer_id) VALUES (1);
\sleep 5 ms
COMMIT;
