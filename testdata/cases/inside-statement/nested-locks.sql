-- Statements that take their locks out of sight, in opposite orders.

-- @setup
CREATE TABLE seats (id int PRIMARY KEY, rank int NOT NULL, taken int NOT NULL DEFAULT 0);
CREATE TABLE a (id int PRIMARY KEY, n int NOT NULL);
CREATE TABLE b (id int PRIMARY KEY, n int NOT NULL);
INSERT INTO seats (id, rank) VALUES (1, 3), (2, 2), (3, 1);
INSERT INTO a VALUES (1, 0);
INSERT INTO b VALUES (1, 0);

-- @strategy counted-subquery
-- @expect broken
-- @session up
SELECT count(*) FROM (SELECT FROM seats ORDER BY id FOR UPDATE) s;
-- @session down
SELECT count(*) FROM (SELECT FROM seats ORDER BY rank FOR UPDATE) s;

-- @strategy update-from-subquery
-- @expect broken
-- @session up
UPDATE seats SET taken = taken + 1 WHERE id = ANY (ARRAY(SELECT id FROM seats ORDER BY id FOR UPDATE));
-- @session down
UPDATE seats SET taken = taken + 1 WHERE id = ANY (ARRAY(SELECT id FROM seats ORDER BY rank FOR UPDATE));

-- @strategy update-after-locking-in-order
-- @expect safe
-- @session up
WITH locked AS MATERIALIZED (SELECT id FROM seats ORDER BY id FOR UPDATE)
UPDATE seats SET taken = taken + 1 WHERE id = ANY (ARRAY(SELECT id FROM locked ORDER BY id));
-- @session down
WITH locked AS MATERIALIZED (SELECT id FROM seats ORDER BY id FOR UPDATE)
UPDATE seats SET taken = taken + 1 WHERE id = ANY (ARRAY(SELECT id FROM locked ORDER BY id DESC));

-- @strategy share-against-update
-- @expect broken
-- @session up
SELECT id FROM seats ORDER BY id FOR SHARE;
-- @session down
SELECT id FROM seats ORDER BY rank FOR UPDATE;

-- @strategy shares-only
-- @expect safe
-- @session up
SELECT id FROM seats ORDER BY id FOR SHARE;
-- @session down
SELECT id FROM seats ORDER BY rank FOR SHARE;

-- @strategy skip-locked
-- @expect safe
-- @session up
SELECT id FROM seats ORDER BY id FOR UPDATE;
-- @session down
SELECT id FROM seats ORDER BY rank FOR UPDATE SKIP LOCKED;

-- @strategy two-advisory-locks
-- @expect broken
-- @session any
SELECT pg_advisory_xact_lock(:worker), pg_advisory_xact_lock(3 - :worker);

-- @strategy advisory-locks-from-an-array
-- @expect broken
-- @session any
SELECT count(pg_advisory_xact_lock(-7, k)) FROM unnest(ARRAY[:worker, 3 - :worker]) k;

-- @strategy advisory-locks-by-negative-hash
-- @expect broken
-- @session any
SELECT pg_advisory_xact_lock(k * -5000000000) FROM unnest(ARRAY[:worker, 3 - :worker]) k;

-- @strategy advisory-locks-sorted
-- @expect safe
-- @session any
SELECT pg_advisory_xact_lock(k) FROM (SELECT k FROM unnest(ARRAY[:worker, 3 - :worker]) k ORDER BY k) sorted;

-- @strategy two-tables-in-one-lock
-- @expect broken
-- @session up
BEGIN;
LOCK TABLE a, b IN EXCLUSIVE MODE;
COMMIT;
-- @session down
BEGIN;
LOCK TABLE b, a;
COMMIT;

-- @strategy two-writes-in-one-query
-- @expect broken
-- @session up
WITH first AS (UPDATE a SET n = n + 1 RETURNING id) UPDATE b SET n = n + 1 WHERE id IN (SELECT id FROM first);
-- @session down
WITH first AS (UPDATE b SET n = n + 1 RETURNING id) UPDATE a SET n = n + 1 WHERE id IN (SELECT id FROM first);

-- @strategy join-locks-two-tables
-- @expect broken
-- @session up
SELECT FROM a, b FOR UPDATE OF a, b;
-- @session down
SELECT FROM b, a FOR UPDATE OF b, a;

-- @strategy block-of-code
-- @expect broken
-- @session up
DO $$ BEGIN UPDATE a SET n = 1; UPDATE b SET n = 1; END $$;
-- @session down
DO $$ BEGIN UPDATE b SET n = 2; UPDATE a SET n = 2; END $$;

-- @strategy upsert-that-only-locks
-- @expect broken
-- @session any
INSERT INTO seats (id, rank) VALUES (:worker, 0), (3 - :worker, 0) ON CONFLICT (id) DO UPDATE SET rank = 0 WHERE false;

-- @strategy deletes
-- @expect broken
-- @session any
DELETE FROM seats USING unnest(ARRAY[:worker, 3 - :worker]) k, LATERAL (SELECT ctid FROM seats WHERE id = k OFFSET 0) s
WHERE seats.ctid = s.ctid;

-- @strategy one-swap-in-a-long-batch
-- @expect broken
-- @session any
INSERT INTO a SELECT CASE WHEN k NOT IN (20, 21) THEN k + 100 * :worker WHEN :worker = 2 THEN 41 - k ELSE k END, 0
FROM generate_series(2, 30) k ON CONFLICT DO NOTHING;

-- @strategy rows-that-point-at-each-other
-- Changing a unique column takes the strongest row lock, and then the foreign key asks for the other row.
-- @expect broken
-- @setup
ALTER TABLE seats ADD partner int REFERENCES seats, ADD UNIQUE (rank);
-- @session any
UPDATE seats SET rank = 10 + id, partner = 3 - id WHERE id = :worker;
