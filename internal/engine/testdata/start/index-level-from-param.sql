-- As index-as-built.sql, but the level shows only once a schedule has run.
-- @param level serializable
-- @expect broken
-- @setup
CREATE TABLE seats (id int PRIMARY KEY);
INSERT INTO seats SELECT generate_series(8000, 2, -2);
-- @session a
SELECT set_config('default_transaction_isolation', :'level', false);
BEGIN;
SELECT * FROM seats WHERE id = 721;
INSERT INTO seats VALUES (721);
COMMIT;
-- @session b
SELECT set_config('default_transaction_isolation', :'level', false);
BEGIN;
SELECT * FROM seats WHERE id = 741;
INSERT INTO seats VALUES (741);
COMMIT;
