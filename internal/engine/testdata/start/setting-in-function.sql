-- A function sets a custom setting, and a default reads it.
-- @expect safe
-- @setup
CREATE TABLE log (step text, by_user int DEFAULT current_setting('app.user_id', true)::int);
CREATE TABLE counter AS SELECT 0 AS n;
CREATE FUNCTION sign_in() RETURNS void LANGUAGE plpgsql AS $$ BEGIN SET app.user_id = 7; END $$;
-- @never a step is logged under the wrong user
SELECT * FROM log WHERE (step = 'before') <> (by_user IS NULL);
-- @session request
INSERT INTO log (step) VALUES ('before');
SELECT sign_in();
UPDATE counter SET n = n + 1;
