-- Failures that need several workers waiting at once.

-- @check workers=3

-- @setup
CREATE TABLE rooms (id int PRIMARY KEY, n int NOT NULL DEFAULT 0);
CREATE TABLE guests (name int NOT NULL);
INSERT INTO rooms VALUES (1), (2), (3);

-- @strategy ring
-- @expect broken
-- @session mover
BEGIN;
UPDATE rooms SET n = n + 1 WHERE id = :worker;
UPDATE rooms SET n = n + 1 WHERE id = :worker % 3 + 1;
COMMIT;

-- @strategy ring-of-single-statements
-- @expect broken
-- @session mover
INSERT INTO rooms VALUES (:worker), (:worker % 3 + 1) ON CONFLICT (id) DO UPDATE SET n = 1;

-- @strategy count-before-the-wait
-- @expect broken
-- @never all three count an empty room
SELECT FROM guests WHERE name = 0 HAVING count(*) = 3;
-- @session guest
BEGIN;
UPDATE rooms SET n = n + 1 WHERE id = 1 RETURNING (SELECT count(*) FROM guests) AS seen \gset
INSERT INTO guests VALUES (:seen + 0 * :worker);
COMMIT;

-- @strategy queue-for-one-row
-- @expect safe
-- @never an increment is lost
SELECT n FROM rooms WHERE id = 1 AND n <> 3;
-- @session guest
BEGIN;
SELECT n FROM rooms WHERE id = 1 FOR UPDATE \gset
UPDATE rooms SET n = :n + 1 WHERE id = 1;
INSERT INTO guests VALUES (:worker);
COMMIT;

-- @strategy all-wait-for-one-key
-- @expect safe
-- @session guest
-- @catch 23505
BEGIN;
INSERT INTO rooms VALUES (4, :worker);
\if :worker = 1
  ROLLBACK;
\else
  COMMIT;
\endif
