-- More items are sold than existed.

-- @param stock 10  items on the shelf
-- @check workers=2 stock=1

-- @setup
\i schema.sql
INSERT INTO products (id, stock) VALUES (1, :stock);

-- @never more items are sold than existed
SELECT count(*) AS sold, :stock AS "of" FROM orders HAVING count(*) > :stock;

-- @show
SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold FROM products;

-- @strategy naive
-- Every buyer reads the stock before anyone has lowered it.
-- @expect broken
-- @session buyer
BEGIN;
SELECT stock FROM products WHERE id = 1 \gset
\if :stock > 0
  \sleep 5 ms
  UPDATE products SET stock = stock - 1 WHERE id = 1;
  INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;
