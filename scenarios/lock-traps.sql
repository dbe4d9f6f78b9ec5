-- The code takes a lock, and is still wrong.
--
-- The shop has been told to lock the stock before it sells. Here are five ways
-- to do so that pass review and fail under load, each followed by its right
-- form. Every buyer saves a stock that it worked out itself, as an ORM does,
-- so everything rests on the lock.

-- @param stock 10  items on the shelf
-- @check workers=2 stock=1
-- @bench stock=1000000000

-- @setup
\i schema.sql
INSERT INTO products (id, stock) VALUES (1, :stock);

-- @never more items are sold than existed
SELECT count(*) AS sold, :stock AS "of" FROM orders
HAVING count(*) > greatest(:stock, 0);

-- @never a buyer is turned away while items are left
SELECT count(*) AS sold, least(:stock, :workers) AS "could have sold"
FROM orders HAVING count(*) < least(:stock, :workers);

-- @never the stock does not match the orders
SELECT count(*) AS sold, :stock - (SELECT stock FROM products) AS "stock fell"
FROM orders HAVING count(*) <> :stock - (SELECT stock FROM products);

-- @show
SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold
FROM products;

-- @strategy no-transaction
-- A row lock lasts until its transaction ends. With no BEGIN, that is the end
-- of the SELECT, and PostgreSQL gives no warning.
--
-- Laravel: lockForUpdate() outside DB::transaction. Rails: lock! outside a
-- transaction. Django refuses, with TransactionManagementError.
-- @expect broken
-- @session buyer
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif

-- @strategy in-transaction
-- Inside a transaction the lock lasts from the read until after the write.
--
-- Laravel: lockForUpdate() inside DB::transaction. Rails: with_lock, which
-- opens the transaction for you.
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy for-share
-- Many buyers can hold FOR SHARE at once, and each one's UPDATE then waits for
-- the others. Nothing is oversold, but buyers fail with deadlocks.
--
-- FOR SHARE is for a row that you depend on and will not change.
--
-- Laravel: sharedLock(). Rails: lock('FOR SHARE').
-- @expect broken
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR SHARE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy write-lock
-- The read takes the lock that the UPDATE will need, which only one buyer can
-- hold. FOR UPDATE, a little stronger, works too.
--
-- Laravel: lock('for no key update'), or lockForUpdate().
-- Django: select_for_update(no_key=True).
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR NO KEY UPDATE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy one-path
-- The website locks the row, but the till does not. A plain SELECT passes
-- straight through a row lock, so the till decides on a stale stock.
--
-- Look for the other path in admin pages, imports and queued jobs.
-- @expect broken
-- @session website
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;
-- @session till
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy every-path
-- Both paths now decide while they hold the row's lock. They need not take it
-- in the same way: the till's conditional UPDATE takes it too.
-- @expect safe
-- @session website
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;
-- @session till
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1 AND stock > 0;
\if :ROW_COUNT = 1
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy early-unlock
-- The lock is released before the COMMIT. The next buyer gets in while the
-- sale is still invisible, and reads the old stock.
--
-- Laravel: any lock that is released inside DB::transaction, such as
-- Cache::lock(...)->block(...) on Redis.
-- @expect broken
-- @session buyer
BEGIN;
SELECT pg_advisory_lock(1);
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
SELECT pg_advisory_unlock(1);
\sleep 5 ms
COMMIT;

-- @strategy late-unlock
-- The lock goes around the transaction, so the sale is visible before the next
-- buyer reads.
--
-- Laravel: put DB::transaction inside the lock, and release it in a finally.
-- @expect safe
-- @session buyer
SELECT pg_advisory_lock(1);
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
\sleep 5 ms
COMMIT;
SELECT pg_advisory_unlock(1);

-- @strategy leaked-lock
-- The "sold out" path rolls back and forgets to unlock. A session lock outlives
-- ROLLBACK and goes back to the pool, so later buyers wait for ever.
--
-- No other connection can release it. Whoever borrows that connection next is
-- granted the lock again, which makes the fault look random.
-- @expect broken
-- @never a lock is still held when everyone has finished
SELECT count(*) AS "advisory locks" FROM pg_locks
JOIN pg_database ON oid = database AND datname = current_database()
WHERE locktype = 'advisory' AND classid = 0 AND objid = 1 HAVING count(*) > 0;
-- @session buyer
BEGIN;
SELECT pg_advisory_lock(1);
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
  COMMIT;
  SELECT pg_advisory_unlock(1);
\else
  ROLLBACK;
\endif

-- @strategy xact-lock
-- A transaction's advisory lock ends with its COMMIT or ROLLBACK. It can be
-- neither released early nor forgotten.
--
-- Pick it over a session lock unless the work spans transactions. Like a row
-- lock, it protects nothing without a BEGIN.
--
-- Laravel: DB::select('select pg_advisory_xact_lock(?)', [$id]) inside
-- DB::transaction.
-- @expect safe
-- @never a lock is still held when everyone has finished
SELECT count(*) AS "advisory locks" FROM pg_locks
JOIN pg_database ON oid = database AND datname = current_database()
WHERE locktype = 'advisory' AND classid = 0 AND objid = 1 HAVING count(*) > 0;
-- @session buyer
BEGIN;
SELECT pg_advisory_xact_lock(1);
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep 5 ms
  UPDATE products SET stock = :available - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
  COMMIT;
\else
  ROLLBACK;
\endif
