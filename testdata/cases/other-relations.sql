-- Sessions may lock or drop relations that LOCK TABLE does not take.

-- @setup
CREATE TABLE orders (id serial PRIMARY KEY);
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM orders;

-- @strategy refresh
-- @expect safe
-- @session reporter
REFRESH MATERIALIZED VIEW totals;

-- @strategy restart
-- @expect safe
-- @session cleaner
TRUNCATE orders RESTART IDENTITY;

-- @strategy drop
-- @expect safe
-- @session cleaner
DROP TABLE IF EXISTS orders CASCADE;
