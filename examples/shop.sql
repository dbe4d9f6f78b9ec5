-- Two buyers are sold the last item.
--
-- There is no session here: the workers are a program, named after -- on the
-- command line.

-- @param stock 10  items on the shelf
-- @check workers=2 stock=1

-- @setup
CREATE TABLE products (id int PRIMARY KEY, stock int NOT NULL);
CREATE TABLE orders (id serial PRIMARY KEY, product_id int NOT NULL, buyer int NOT NULL);
INSERT INTO products VALUES (1, :stock);

-- @never more items are sold than existed
SELECT count(*) AS sold FROM orders HAVING count(*) > :stock;

-- @show
SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold FROM products;
