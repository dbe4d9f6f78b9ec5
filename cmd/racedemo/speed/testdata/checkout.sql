\set id random(1, 100)
BEGIN;
SELECT stock FROM products WHERE id = :id FOR UPDATE \gset
\if :stock > 0
UPDATE products SET stock = stock - 1 WHERE id = :id;
INSERT INTO orders (product_id) VALUES (:id);
\endif
COMMIT;
