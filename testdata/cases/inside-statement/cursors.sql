-- A cursor locks its rows as they are fetched.

-- @setup
CREATE TABLE items (id int PRIMARY KEY, name text);
INSERT INTO items VALUES (1, 'z'), (2, 'a');

-- @strategy two-orders
-- @expect broken
-- @session by-id
BEGIN;
DECLARE rows CURSOR FOR SELECT id FROM items ORDER BY id FOR UPDATE;
FETCH 100 FROM rows;
COMMIT;
-- @session by-name
BEGIN;
DECLARE rows CURSOR FOR SELECT id FROM items ORDER BY name FOR UPDATE;
FETCH 100 FROM rows;
COMMIT;

-- @strategy one-order
-- @expect safe
-- @session by-id
BEGIN;
DECLARE rows CURSOR FOR SELECT id FROM items ORDER BY id FOR UPDATE;
FETCH 100 FROM rows;
CLOSE rows;
COMMIT;
