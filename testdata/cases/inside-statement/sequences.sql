-- Each worker reserves a block of ids from one sequence, in one statement.
-- @setup
CREATE SEQUENCE ids;
CREATE TABLE blocks (first bigint, last bigint);
CREATE FUNCTION reserve() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN RETURN setval('ids', nextval('ids') + 2); END $$;
-- @never two blocks overlap
SELECT * FROM blocks a, blocks b WHERE a.ctid < b.ctid AND a.first <= b.last AND b.first <= a.last;

-- @strategy draw-then-skip
-- @expect broken
-- @session loader
SELECT setval('ids', nextval('ids') + 2) \gset
INSERT INTO blocks VALUES (:setval - 2, :setval);

-- @strategy in-a-function
-- @expect broken
-- @session loader
SELECT reserve() AS last \gset
INSERT INTO blocks VALUES (:last - 2, :last);

-- @strategy assume-no-gaps
-- @expect broken
-- @session loader
SELECT min(id) AS first FROM (SELECT pg_catalog.nextval('ids') AS id FROM generate_series(1, 3)) drawn \gset
INSERT INTO blocks VALUES (:first, :first + 2);

-- @strategy under-a-lock
-- @expect safe
-- @session loader
SELECT pg_advisory_lock(1);
SELECT setval('ids', nextval('ids') + 2) AS last \gset
SELECT pg_advisory_unlock(1);
INSERT INTO blocks VALUES (:last - 2, :last);
