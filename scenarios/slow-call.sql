-- A slow call inside a lock makes everyone queue.
--
-- Each buyer takes an item and pays through a slow payment provider. Both
-- strategies are correct, so compare the times: a lock that is held through
-- the call lets only one buyer pay at a time.

-- @param stock 50  items on the shelf
-- @param call 20  milliseconds that the payment call takes
-- @check workers=2 stock=1
-- @bench stock=1000000000

-- @setup
\i schema.sql
ALTER TABLE orders ADD paid boolean NOT NULL DEFAULT false;
INSERT INTO products (id, stock) VALUES (1, :stock);

-- @never more items are sold than existed
SELECT count(*) AS sold, :stock AS "of" FROM orders
HAVING count(*) > greatest(:stock, 0);

-- @never a buyer is turned away while items are left
SELECT count(*) AS sold, least(:stock, :workers) AS "could have sold"
FROM orders HAVING count(*) < least(:stock, :workers);

-- @never the stock, the orders and the charges disagree
SELECT * FROM (
  SELECT :stock - stock AS "stock fell",
         (SELECT count(*) FROM orders WHERE paid) AS paid,
         (SELECT count(*) FROM effects) AS charges
  FROM products
) AS counts WHERE paid <> "stock fell" OR paid <> charges;

-- @show
SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold
FROM products;

-- @strategy inside-lock
-- The row stays locked until COMMIT, which comes after the call. The calls run
-- one after another, and each waiting buyer ties up a connection.
--
-- Plain readers are not held up. A conditional UPDATE holds its lock just as
-- long as FOR UPDATE does.
--
-- Laravel: an Http::post inside DB::transaction, after the row is locked.
-- @expect safe
-- @session buyer
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1 AND stock > 0;
\if :ROW_COUNT = 1
  \effect charge
  \sleep :call ms
  INSERT INTO orders (product_id, paid) VALUES (1, true);
\endif
COMMIT;

-- @strategy outside-lock
-- The buyer reserves the item and commits, and only then pays. The lock is
-- brief, and the calls overlap.
--
-- Pick it for any network call. The price is a new state, reserved but unpaid:
-- something must put the item back after a declined card or a crash.
--
-- Laravel: call after DB::transaction returns, or in DB::afterCommit.
-- Rails: after_commit. Django: transaction.on_commit.
-- @expect safe
-- @session buyer
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1 AND stock > 0;
\if :ROW_COUNT = 1
  INSERT INTO orders (product_id) VALUES (1) RETURNING id \gset
  COMMIT;
  \effect charge
  \sleep :call ms
  UPDATE orders SET paid = true WHERE id = :id;
\else
  COMMIT;
\endif
