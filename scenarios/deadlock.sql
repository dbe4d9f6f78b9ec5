-- Two checkouts each wait for a lock that the other holds.
--
-- Each shopper buys two items. Lowering a product's stock locks its row until
-- COMMIT, and some carts list the products in the opposite order. PostgreSQL
-- finds the cycle after deadlock_timeout, a second by default, and ends one
-- transaction with error 40P01. The data stays right, but that checkout fails.

-- @setup
\i schema.sql
-- Four shoppers want each pair of products: (1, 2), (2, 1), (1, 2), (2, 1).
CREATE TABLE carts (id int PRIMARY KEY, a int, b int);
INSERT INTO carts
SELECT n + 1, n / 4 * 2 + 1 + n % 2, n / 4 * 2 + 2 - n % 2
FROM generate_series(0, :workers - 1) AS n;
INSERT INTO products (id, stock)
SELECT generate_series(1, max(greatest(a, b))), 1000000 FROM carts;

-- @never a checkout fails
SELECT sum(1000000 - stock) / 2 AS checkouts, :workers AS "of" FROM products
HAVING sum(1000000 - stock) / 2 < :workers;

-- @show
SELECT sum(1000000 - stock) / 2 AS checkouts FROM products;

-- @strategy opposite-order
-- One shopper holds product 1 and wants 2, while another holds 2 and wants 1.
-- Neither can go on until PostgreSQL ends one of them.
--
-- SELECT ... FOR UPDATE and conditional UPDATEs deadlock in the same way.
--
-- Laravel: a foreach over the cart that calls decrement() or lockForUpdate().
-- @expect broken
-- @session shopper
SELECT a, b FROM carts WHERE id = :worker \gset
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = :a;
\sleep 10 ms
UPDATE products SET stock = stock - 1 WHERE id = :b;
COMMIT;

-- @strategy sorted
-- Everyone locks the lower id first. Whoever gets it goes ahead, and the rest
-- wait while holding nothing.
--
-- Pick it when the code locks one row at a time. Sorting the list for a single
-- "WHERE id IN (...)" does nothing: PostgreSQL ignores the list's order.
--
-- Laravel: sort($ids) before the foreach.
-- @expect safe
-- @session shopper
SELECT least(a, b) AS a, greatest(a, b) AS b FROM carts WHERE id = :worker \gset
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = :a;
\sleep 10 ms
UPDATE products SET stock = stock - 1 WHERE id = :b;
COMMIT;

-- @strategy order-by
-- One statement locks the whole cart. PostgreSQL sorts the rows before it
-- locks them, so everyone takes them in the same order.
--
-- Pick it for any set of rows. Sort by a key that never changes, and put the
-- ORDER BY in the same query as the FOR UPDATE.
--
-- Laravel: Product::whereIn('id', $ids)->orderBy('id')->lockForUpdate()->get().
-- Rails: order(:id).lock. Django: select_for_update().order_by('id').
-- @expect safe
-- @session shopper
SELECT a, b FROM carts WHERE id = :worker \gset
BEGIN;
SELECT stock FROM products WHERE id IN (:a, :b) ORDER BY id FOR UPDATE;
UPDATE products SET stock = stock - 1 WHERE id = :a;
\sleep 10 ms
UPDATE products SET stock = stock - 1 WHERE id = :b;
COMMIT;

-- @strategy retry
-- The deadlocks still happen, but each victim runs its whole transaction
-- again, so every checkout succeeds in the end.
--
-- Keep it as a net under a fixed order. It is no cure: each deadlock first
-- stalls both sides for deadlock_timeout.
--
-- Laravel: DB::transaction($callback, 5). Without the number it tries once.
-- Rails: rescue ActiveRecord::Deadlocked outside the transaction, and retry.
-- @expect safe
-- @session shopper
-- @retry 40P01
SELECT a, b FROM carts WHERE id = :worker \gset
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = :a;
\sleep 10 ms
UPDATE products SET stock = stock - 1 WHERE id = :b;
COMMIT;

-- @strategy child-first
-- Inserting an order takes a shared lock on its product, for the foreign key.
-- Two shoppers both hold one, and each one's FOR UPDATE waits for the other's.
--
-- This takes one row and the same code on both sides, so no sorting can cure
-- it. From here on each shopper buys two of a single product.
--
-- Laravel: Order::create(...), and then lockForUpdate() on its product.
-- @expect broken
-- @session shopper
SELECT least(a, b) AS product FROM carts WHERE id = :worker \gset
BEGIN;
INSERT INTO orders (product_id) VALUES (:product);
\sleep 10 ms
SELECT stock FROM products WHERE id = :product FOR UPDATE;
UPDATE products SET stock = stock - 2 WHERE id = :product;
COMMIT;

-- @strategy lock-first
-- The product is locked before the order is inserted, so nobody has to trade a
-- shared lock for a stronger one.
--
-- Pick it as a habit: take the strongest lock you will need, at the start.
-- @expect safe
-- @session shopper
SELECT least(a, b) AS product FROM carts WHERE id = :worker \gset
BEGIN;
SELECT stock FROM products WHERE id = :product FOR UPDATE;
\sleep 10 ms
INSERT INTO orders (product_id) VALUES (:product);
UPDATE products SET stock = stock - 2 WHERE id = :product;
COMMIT;

-- @strategy no-key-update
-- FOR NO KEY UPDATE keeps other writers out, but does not conflict with the
-- shared lock that a foreign key takes.
--
-- Pick it whenever you will neither delete the row nor change its key.
--
-- Laravel: lock('for no key update'). Rails: lock('FOR NO KEY UPDATE').
-- Django: select_for_update(no_key=True).
-- @expect safe
-- @session shopper
SELECT least(a, b) AS product FROM carts WHERE id = :worker \gset
BEGIN;
INSERT INTO orders (product_id) VALUES (:product);
\sleep 10 ms
SELECT stock FROM products WHERE id = :product FOR NO KEY UPDATE;
UPDATE products SET stock = stock - 2 WHERE id = :product;
COMMIT;
