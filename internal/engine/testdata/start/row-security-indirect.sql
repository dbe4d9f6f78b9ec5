-- Forced policies bind the workers through views and SECURITY DEFINER functions too.
-- Not even a restrictive one, or one that fails with no tenant, binds the rules.
-- @check workers=1
-- @setup
CREATE SCHEMA shop;
CREATE TYPE shop.kind AS ENUM ('sale');
CREATE TABLE shop.counters (id serial PRIMARY KEY, tenant int, kind shop.kind, n int NOT NULL DEFAULT 0);
INSERT INTO shop.counters (tenant) VALUES (1), (2);
ALTER TABLE shop.counters ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY everyone ON shop.counters TO CURRENT_USER USING (true);
CREATE POLICY own ON shop.counters AS RESTRICTIVE USING (tenant = current_setting('app.tenant')::int);
CREATE VIEW counters AS TABLE shop.counters;
CREATE FUNCTION bump() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'UPDATE shop.counters SET n = n + 1';
-- @never a counter is wrong
SELECT * FROM counters WHERE n <> (tenant = 1)::int
UNION ALL SELECT * FROM shop.counters WHERE n <> (tenant = 1)::int;
-- @strategy through-a-function
-- @expect safe
-- @session request
SELECT set_config('app.tenant', :'worker', false);
SELECT bump();
-- @strategy through-a-view
-- @expect safe
-- @session request
SELECT set_config('app.tenant', :'worker', false);
UPDATE counters SET n = n + 1;
-- @strategy other-tenant
-- @expect broken
-- @session request
SET app.tenant = 2;
UPDATE counters SET n = n + 1;
