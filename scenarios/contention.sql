-- What each fix costs, from one hot row to many.
--
-- Buyers pick a product at random, and all five strategies are correct. On one
-- hot row locks queue and retries waste work; over many rows buyers seldom
-- meet. A buyer who retries picks again, which flatters retries a little when
-- there are only a few products. Compare:
--
--   racedemo bench contention --set products=1
--   racedemo bench contention --set products=1000

-- @param products 1  rows that the buyers spread over
-- @param stock 100  items of each product
-- @param work 0  milliseconds between a buyer's read and write
-- @check workers=2 stock=1
-- @bench stock=1000000000

-- @setup
\i schema.sql
INSERT INTO products (id, stock) SELECT generate_series(1, :products), :stock;

-- @never more items are sold than existed
SELECT id AS product, :stock - stock AS sold, :stock AS "of" FROM products
WHERE stock < least(:stock, 0);

-- @never a buyer is turned away while items are left
SELECT count(*) AS sold, :workers AS buyers FROM orders
HAVING count(*) < :workers AND (SELECT min(stock) FROM products) > 0;

-- @never the stock does not match the orders
SELECT * FROM (
  SELECT (SELECT count(*) FROM orders) AS sold,
         sum(:stock - stock) AS "stock fell"
  FROM products
) AS counts WHERE sold <> "stock fell";

-- @show
SELECT count(*) AS sold FROM orders;

-- @strategy lock
-- Buyers of one product queue for its row. No work is wasted, but the lock is
-- held from the read to the COMMIT.
--
-- Laravel: lockForUpdate(). Rails: with_lock. Django: select_for_update().
-- @expect safe
-- @session buyer
\set product random(1, :products)
BEGIN;
SELECT stock AS available FROM products WHERE id = :product FOR UPDATE \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = :product;
  INSERT INTO orders (product_id) VALUES (:product);
\endif
COMMIT;

-- @strategy atomic
-- Buyers queue for the same lock, also until COMMIT, but send one statement
-- fewer while they hold it.
--
-- Laravel: where('stock', '>', 0)->decrement('stock').
-- @expect safe
-- @session buyer
\set product random(1, :products)
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = :product AND stock > 0;
\if :ROW_COUNT = 1
  INSERT INTO orders (product_id) VALUES (:product);
\endif
COMMIT;

-- @strategy advisory
-- Buyers queue for the product's number instead of its row, at the price of
-- one more statement.
--
-- Laravel: DB::select('select pg_advisory_xact_lock(?)', [$id]).
-- @expect safe
-- @session buyer
\set product random(1, :products)
BEGIN;
SELECT pg_advisory_xact_lock(:product);
SELECT stock AS available FROM products WHERE id = :product \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = :product;
  INSERT INTO orders (product_id) VALUES (:product);
\endif
COMMIT;

-- @strategy optimistic
-- Nobody waits to read, but of the buyers who read one version only one can
-- win. The rest start again, and the unlucky ones do so many times.
--
-- Laravel: where('version', $version)->update(...). Rails: lock_version.
-- @expect safe
-- @session buyer
\set product random(1, :products)
BEGIN;
SELECT stock AS available, version FROM products WHERE id = :product \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1, version = version + 1
  WHERE id = :product AND version = :version;
  \if :ROW_COUNT = 0
    \retry
  \endif
  INSERT INTO orders (product_id) VALUES (:product);
\endif
COMMIT;

-- @strategy serializable
-- As with optimistic, the losers start again. PostgreSQL also has to track
-- reads, and sometimes refuses a transaction that would have been fine.
--
-- Laravel: 'isolation_level' => 'serializable', and DB::transaction with a
-- number of attempts.
-- @expect safe
-- @session buyer
-- @retry 40001
\set product random(1, :products)
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT stock AS available FROM products WHERE id = :product \gset
\if :available > 0
  \sleep :work ms
  UPDATE products SET stock = stock - 1 WHERE id = :product;
  INSERT INTO orders (product_id) VALUES (:product);
\endif
COMMIT;
