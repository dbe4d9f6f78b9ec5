-- Two requests spend the same coupon.
--
-- This example runs as it is. Replace its parts, one by one, with your own bug.

-- @check workers=2

-- The starting state. It is built in a scratch database, never in yours.
-- @setup
{{- if .}}
\ir {{.}}
{{- end}}
CREATE TABLE example_coupons (id int PRIMARY KEY, spent bool NOT NULL);
CREATE TABLE example_discounts (coupon_id int NOT NULL);
INSERT INTO example_coupons VALUES (1, false);

-- Select the rows that must not exist when all workers have finished.
-- @never the coupon does not give exactly one discount
SELECT count(*) AS discounts FROM example_discounts HAVING count(*) <> 1;

-- @show
SELECT count(*) AS discounts FROM example_discounts;

-- Write the statements as your application sends them. \gset keeps a query's
-- columns in variables, and \if is a decision that the application makes.
-- @strategy current
-- Both requests read the coupon before either has spent it.
-- @expect broken
-- @session request
BEGIN;
SELECT spent FROM example_coupons WHERE id = 1 \gset
\if NOT :spent
  \sleep 5 ms
  UPDATE example_coupons SET spent = true WHERE id = 1;
  INSERT INTO example_discounts VALUES (1);
\endif
COMMIT;

-- @strategy fixed
-- The UPDATE makes the decision, and only one request can change the row.
-- @expect safe
-- @session request
BEGIN;
UPDATE example_coupons SET spent = true WHERE id = 1 AND NOT spent;
\if :ROW_COUNT = 1
  INSERT INTO example_discounts VALUES (1);
\endif
COMMIT;
