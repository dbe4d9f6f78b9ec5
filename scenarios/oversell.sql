-- A shop sells more items than it has.
--
-- Buyers arrive together. Each reads the stock, sees that some is left, and
-- takes one. Between the read and the write the answer goes stale. A fix must
-- sell exactly what there is: no more, and no fewer.

-- @param stock 10  items on the shelf
-- @param work 10  milliseconds between a buyer's read and write
-- @check workers=2 stock=1
-- @bench stock=1000000000 work=0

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

-- @strategy naive
-- Buyers read the stock before the others have lowered it, so too many decide
-- that there is enough. The transaction does not help: a plain SELECT locks no
-- rows.
--
-- No write is lost here. Every "stock - 1" counts, which is why the stock ends
-- below zero. More checks in the application cannot help, since the last of
-- them can go stale too.
--
-- Laravel: if ($product->stock > 0) $product->decrement('stock'), with or
-- without DB::transaction. Rails: decrement!. Django: F('stock') - 1.
-- @expect broken
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy for-update
-- FOR UPDATE locks the row until COMMIT. The next buyer waits at the SELECT,
-- and then reads the stock that the last one left.
--
-- Pick it when the decision needs application code. Every path that changes
-- the stock must lock it, inside a transaction: see lock-traps.
--
-- Laravel: Product::lockForUpdate()->find($id) inside DB::transaction. On a
-- model that is already loaded, $product->lockForUpdate() locks nothing.
-- Rails: with_lock. Django: select_for_update() inside transaction.atomic().
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 FOR UPDATE \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy atomic
-- The check is part of the UPDATE. A buyer who had to wait tests it again on
-- the new row, and changes 0 rows once the stock is gone.
--
-- Pick it first, whenever the rule is about the row being changed. Always test
-- the row count. The row stays locked until COMMIT, just as with FOR UPDATE:
-- what you save is a statement, and the work between read and write.
--
-- Laravel: Product::whereKey($id)->where('stock', '>', 0)->decrement('stock')
-- returns the row count, as do update_all in Rails and update() in Django.
-- @expect safe
-- @session buyer
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1 AND stock > 0;
\if :ROW_COUNT = 1
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy advisory
-- Buyers queue for a lock on a number that stands for the product, and read
-- the stock only once they hold it. COMMIT releases it.
--
-- Pick it when there is no row to lock. It binds only the code that asks for
-- it: any other UPDATE goes straight through.
--
-- Laravel: DB::select('select pg_advisory_xact_lock(?)', [$id]) inside
-- DB::transaction. Cache::lock is something else: see single-runner.
-- @expect safe
-- @session buyer
BEGIN;
SELECT pg_advisory_xact_lock(1);
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy optimistic
-- The UPDATE matches only the version that the buyer read. If someone else got
-- there first it changes 0 rows, and the buyer starts again.
--
-- Pick it when conflicts are rare, or when a person thinks between the read
-- and the write. On a hot row many attempts are wasted.
--
-- Laravel: add ->where('version', $version) and test what update() returns.
-- Rails: a lock_version column, which raises StaleObjectError.
-- @expect safe
-- @session buyer
BEGIN;
SELECT stock AS available, version FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1, version = version + 1
  WHERE id = 1 AND version = :version;
  \if :ROW_COUNT = 0
    \retry
  \endif
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy serializable
-- The code is naive's, but PostgreSQL refuses a buyer whose read has gone
-- stale, with error 40001. That buyer starts again.
--
-- Pick it when rules are many or span rows. Every writer must use it and must
-- retry, so keep emails and charges out of the transaction.
--
-- Laravel: 'isolation_level' => 'serializable' on the connection, and a number
-- of attempts, as in DB::transaction($callback, 5). The default is one.
-- Rails: transaction(isolation: :serializable), with a retry of your own.
-- @expect safe
-- @session buyer
-- @retry 40001
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;

-- @strategy check-constraint
-- The read still goes stale, but the table refuses a stock below zero with
-- error 23514, which the buyer takes to mean "sold out".
--
-- Add it behind any other fix, since it binds every code path. It works only
-- because the write is "stock - 1": see lost-update.
--
-- Laravel: DB::statement in a migration; unsignedInteger adds no such check on
-- PostgreSQL. Rails: add_check_constraint. Django: CheckConstraint.
-- @expect safe
-- @setup
ALTER TABLE products ADD CHECK (stock >= 0);
-- @session buyer
-- @catch 23514
BEGIN;
SELECT stock AS available FROM products WHERE id = 1 \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  \if :ERROR
    ROLLBACK;
  \else
    INSERT INTO orders (product_id) VALUES (1);
    COMMIT;
  \endif
\else
  COMMIT;
\endif
