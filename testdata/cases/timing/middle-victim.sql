-- Three workers deadlock in a ring, and one that cannot close it has no retry.
-- @check workers=3
-- @expect broken
-- @setup
CREATE TABLE carts (id int PRIMARY KEY);
CREATE TABLE items (cart int REFERENCES carts, sku int, PRIMARY KEY (cart, sku));
INSERT INTO carts VALUES (1), (2);
-- @session checkout
-- @retry 40P01
BEGIN;
SELECT FROM carts WHERE id = 1 FOR UPDATE;
SELECT FROM carts WHERE id = 2 FOR UPDATE;
COMMIT;
-- @session add-item
INSERT INTO items VALUES (1, 7) ON CONFLICT DO NOTHING;
-- @session merge
-- @retry 40P01
BEGIN;
SELECT FROM carts WHERE id = 2 FOR UPDATE;
INSERT INTO items VALUES (1, 7) ON CONFLICT DO NOTHING;
COMMIT;
