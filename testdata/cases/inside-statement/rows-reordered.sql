-- Two copies of one statement agree on an order, until a third worker moves a row.

-- @check workers=3

-- @setup
CREATE TABLE items (id int PRIMARY KEY, n int);
INSERT INTO items VALUES (1, 1), (2, 2);

-- @strategy update-all
-- @expect broken
-- @session all
UPDATE items SET n = n + 1;
-- @session one
UPDATE items SET n = 5 WHERE id = 1;

-- @strategy key-changes
-- @expect broken
-- @session all
SELECT id FROM items ORDER BY n FOR UPDATE;
-- @session one
UPDATE items SET n = 5 WHERE id = 1;

-- @strategy key-stays
-- @expect safe
-- @session all
SELECT id FROM items ORDER BY id FOR UPDATE;
-- @session one
UPDATE items SET n = 5 WHERE id = 1;
