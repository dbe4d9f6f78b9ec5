-- Ten classic anomalies, and the level that stops each.
--
-- Each strategy provokes one anomaly, and is safe where PostgreSQL prevents it.
-- A transaction that is refused with error 40001 runs again, so a refusal
-- counts as prevention. To measure the whole table:
--
--   racedemo check anomalies --isolation all
--
-- The list and its short names follow Martin Kleppmann's Hermitage
-- (github.com/ept/hermitage), which builds on the work of Adya and of Bailis
-- and others. The SQL is racedemo's own.
--
-- To choose a level, Laravel has 'isolation_level' on the connection, Rails has
-- transaction(isolation:), and Django has "isolation_level" under OPTIONS.

-- @retry 40001

-- @setup
\i schema.sql
INSERT INTO products (id, stock) VALUES (1, 10), (2, 10);
INSERT INTO customers (id) VALUES (1);

-- @strategy g0
-- Dirty write: two transactions overwrite each other's uncommitted rows, and
-- leave a mix of both. Row locks prevent it at every level.
-- @expect safe
-- @never the two products were last written by different workers
SELECT a.stock AS "product 1", b.stock AS "product 2"
FROM products a, products b WHERE a.id = 1 AND b.id = 2 AND a.stock <> b.stock;
-- @session writer
BEGIN;
UPDATE products SET stock = :worker WHERE id = 1;
UPDATE products SET stock = :worker WHERE id = 2;
COMMIT;

-- @strategy g1a
-- Dirty read: a reader sees a write that is later rolled back. PostgreSQL never
-- shows uncommitted data, at any level.
-- @expect safe
-- @session writer
BEGIN;
UPDATE products SET stock = -1 WHERE id = 1;
\sleep 5 ms
ROLLBACK;
-- @session reader
BEGIN;
SELECT stock FROM products WHERE id = 1 \gset
COMMIT;
\if :stock = -1
  \fail the reader saw a stock that was never committed
\endif

-- @strategy g1b
-- Intermediate read: a reader sees a value that the writer replaces before it
-- commits. Only a transaction's final values ever become visible.
-- @expect safe
-- @session writer
BEGIN;
UPDATE products SET stock = -1 WHERE id = 1;
\sleep 5 ms
UPDATE products SET stock = 11 WHERE id = 1;
COMMIT;
-- @session reader
BEGIN;
SELECT stock FROM products WHERE id = 1 \gset
COMMIT;
\if :stock = -1
  \fail the reader saw a stock from the middle of a transaction
\endif

-- @strategy g1c
-- Circular read: two transactions each see the other's write, so neither came
-- first. That would take a dirty read, which no level allows.
-- @expect safe
-- @setup
CREATE TABLE sightings (product int, wrote int, saw int);
-- @never two transactions each saw the other's write
SELECT a.saw AS "left saw version", b.saw AS "right saw version"
FROM sightings a JOIN sightings b ON a.saw = b.wrote AND b.saw = a.wrote
WHERE a.product = 1 AND b.product = 2;
-- @session left
BEGIN;
UPDATE products SET version = version + 1 WHERE id = 1
RETURNING version AS wrote \gset
INSERT INTO sightings SELECT 1, :wrote, version FROM products WHERE id = 2;
COMMIT;
-- @session right
BEGIN;
UPDATE products SET version = version + 1 WHERE id = 2
RETURNING version AS wrote \gset
INSERT INTO sightings SELECT 2, :wrote, version FROM products WHERE id = 1;
COMMIT;

-- @strategy otv
-- Vanishing write: a reader sees one write of a transaction, and then misses
-- another. A commit becomes visible all at once, at every level.
-- @expect safe
-- @session writer
BEGIN;
UPDATE products SET version = version + 1 WHERE id = 1;
\sleep 5 ms
UPDATE products SET version = version + 1 WHERE id = 2;
COMMIT;
-- @session reader
BEGIN;
SELECT version AS earlier FROM products WHERE id = 1 \gset
SELECT version AS later FROM products WHERE id = 2 \gset
COMMIT;
\if :later < :earlier
  \fail the reader saw a transaction, and then a state from before it
\endif

-- @strategy pmp
-- Phantom read: the same search, run twice in one transaction, finds a new
-- row. REPEATABLE READ prevents it by keeping one snapshot.
-- @expect broken
-- @session reader
BEGIN;
SELECT count(*) AS earlier FROM tickets WHERE status = 'open' \gset
\sleep 30 ms
SELECT count(*) AS later FROM tickets WHERE status = 'open' \gset
COMMIT;
\if :later <> :earlier
  \fail one transaction got two answers to the same search
\endif
-- @session writer
BEGIN;
INSERT INTO tickets (customer_id) VALUES (1);
\sleep 5 ms
COMMIT;

-- @strategy p4
-- Lost update: two transactions read a value, and each saves its own result.
-- REPEATABLE READ refuses the second with error 40001.
-- @expect broken
-- @never a sale is missing from the stock
SELECT count(*) AS sold, 10 - (SELECT min(stock) FROM products) AS "stock fell"
FROM orders HAVING count(*) <> 10 - (SELECT min(stock) FROM products);
-- @session buyer
BEGIN;
SELECT stock FROM products WHERE id = 1 \gset
\sleep 5 ms
UPDATE products SET stock = :stock - 1 WHERE id = 1;
INSERT INTO orders (product_id) VALUES (1);
COMMIT;

-- @strategy g-single
-- Read skew: a reader sees one row from before a transfer and the other from
-- after it. REPEATABLE READ prevents it by keeping one snapshot.
-- @expect broken
-- @session reader
BEGIN;
SELECT stock AS here FROM products WHERE id = 1 \gset
\sleep 30 ms
SELECT stock AS there FROM products WHERE id = 2 \gset
COMMIT;
\if :here + :there <> 20
  \fail the two stocks that the reader saw do not add up to 20
\endif
-- @session mover
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
UPDATE products SET stock = stock + 1 WHERE id = 2;
\sleep 5 ms
COMMIT;

-- @strategy g2-item
-- Write skew: two experts each see the other on call, and both go home. They
-- write different rows, so only SERIALIZABLE notices.
-- @expect broken
-- @setup
ALTER TABLE experts ADD on_call boolean NOT NULL DEFAULT true;
INSERT INTO experts (id) VALUES (1), (2);
-- @never there is not exactly one expert left on call
SELECT count(*) AS "on call", 1 AS wanted FROM experts WHERE on_call
HAVING count(*) <> 1;
-- @session ada
BEGIN;
SELECT on_call AS covered FROM experts WHERE id = 2 \gset
\if :covered
  \sleep 10 ms
  UPDATE experts SET on_call = false WHERE id = 1;
\endif
COMMIT;
-- @session bob
BEGIN;
SELECT on_call AS covered FROM experts WHERE id = 1 \gset
\if :covered
  \sleep 10 ms
  UPDATE experts SET on_call = false WHERE id = 2;
\endif
COMMIT;

-- @strategy g2
-- Phantom write skew: two requests each find no open ticket, and both insert
-- one. No row exists to conflict on, so only SERIALIZABLE notices.
-- @expect broken
-- @never the customer does not have exactly one open ticket
SELECT count(*) AS "open tickets", 1 AS wanted FROM tickets
HAVING count(*) <> 1;
-- @session request
BEGIN;
SELECT count(*) AS found FROM tickets WHERE status = 'open' \gset
\if :found = 0
  \sleep 10 ms
  INSERT INTO tickets (customer_id) VALUES (1);
\endif
COMMIT;
