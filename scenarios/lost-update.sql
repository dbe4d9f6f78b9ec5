-- One write silently undoes another.
--
-- Each sale reads the stock, subtracts one in the application and saves the
-- result. Two sales that read 100 both save 99. Unlike an oversell, it leaves
-- a stock that looks fine: only the orders show that it is wrong.

-- @param stock 100  items on the shelf
-- @bench stock=1000000000

-- @setup
\i schema.sql
INSERT INTO products (id, stock) VALUES (1, :stock);

-- @never a sale is missing from the stock
SELECT count(*) AS sold, :stock - (SELECT stock FROM products) AS "stock fell"
FROM orders HAVING count(*) <> :stock - (SELECT stock FROM products);

-- @never more items are sold than existed
SELECT count(*) AS sold, :stock AS "of" FROM orders
HAVING count(*) > greatest(:stock, 0);

-- @never a buyer is turned away while items are left
SELECT count(*) AS sold, least(:stock, :workers) AS "could have sold"
FROM orders HAVING count(*) < least(:stock, :workers);

-- @show
SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold
FROM products;

-- @strategy write-back
-- Buyers read the same stock and save the same result, so several sales lower
-- it only once.
--
-- Laravel: $product->stock -= 1; $product->save(). The same two lines lose
-- updates in Rails and Django.
-- @expect broken
-- @session buyer
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif

-- @strategy in-transaction
-- The transaction does not lock what it reads. An UPDATE may wait for the one
-- before it, but then saves a number that was worked out from the old stock.
--
-- A transaction makes writes all or nothing. At READ COMMITTED it does not
-- keep what you read from changing.
--
-- Laravel: the same two lines inside DB::transaction.
-- @expect broken
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy with-check
-- CHECK (stock >= 0) never fires, because each stale number is a legal one.
--
-- The constraint that stops an oversell needs the write to be "stock - 1".
-- @expect broken
-- @setup
ALTER TABLE products ADD CHECK (stock >= 0);
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy relative
-- PostgreSQL does the subtraction, on the newest version of the row, so every
-- sale counts.
--
-- Pick it whenever SQL can work out the new value. Any condition belongs in
-- the WHERE, or the lost update turns into an oversell.
--
-- Laravel: decrement('stock'). Rails: update_counters. Django: F('stock') - 1.
-- @expect safe
-- @session buyer
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1 AND stock > 0;
\if :ROW_COUNT = 1
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy for-update
-- The row is locked from the read to the COMMIT, so the number that the buyer
-- works from cannot change.
--
-- Pick it when only the application can work out the new value.
--
-- Laravel: Product::lockForUpdate()->find($id) inside DB::transaction.
-- Rails: with_lock. Django: select_for_update() inside transaction.atomic().
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy version
-- A stale write matches no row, because the version has moved on. The buyer
-- sees 0 rows and starts again.
--
-- Pick it for edit forms, where no lock can span the read and the write. The
-- failure is silent unless you test the row count.
--
-- Laravel: add ->where('version', $version) and test what update() returns.
-- Rails: a lock_version column, which raises StaleObjectError.
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available, version FROM products WHERE id = 1 \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining, version = version + 1
  WHERE id = 1 AND version = :version;
  \if :ROW_COUNT = 0
    \retry
  \endif
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy repeatable-read
-- At this level PostgreSQL refuses to update a row that has changed since the
-- snapshot, with error 40001. The buyer starts again.
--
-- Pick it to guard many such writes without changing each one. It does not
-- protect a rule that spans rows: see ticket-cap.
--
-- Laravel: 'isolation_level' => 'repeatable read' on the connection, and
-- DB::transaction($callback, 5).
-- Rails: transaction(isolation: :repeatable_read), with a retry of your own.
-- @expect safe
-- @session buyer
-- @retry 40001
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \set remaining :available - 1
  \sleep 5 ms
  UPDATE products SET stock = :remaining WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;
