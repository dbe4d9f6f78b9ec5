-- Locks that are not waited for, taken one by one inside a larger statement.
-- @setup
CREATE TABLE seats (id int PRIMARY KEY, guest int);
INSERT INTO seats VALUES (1, NULL), (2, NULL);
CREATE FUNCTION hold() RETURNS int LANGUAGE plpgsql AS $$
DECLARE got int;
BEGIN
  PERFORM FROM seats FOR UPDATE SKIP LOCKED;
  GET DIAGNOSTICS got = ROW_COUNT;
  RETURN got;
END $$;

-- @strategy skip-locked-splits-a-pair
-- @expect broken
-- @never the pair is split
SELECT count(DISTINCT guest) FROM seats HAVING count(DISTINCT guest) > 1;
-- @session guest
WITH free AS (SELECT array_agg(id) AS ids FROM (SELECT id FROM seats WHERE guest IS NULL FOR UPDATE SKIP LOCKED) locked)
UPDATE seats SET guest = :worker FROM free WHERE id = ANY (ids);

-- @strategy each-takes-half
-- @expect broken
-- @session guest
BEGIN;
SELECT count(*) AS got FROM (SELECT FROM seats FOR UPDATE SKIP LOCKED) locked \gset
COMMIT;
\if :got = 1
  \effect half
\endif
-- @never both get half
SELECT count(*) FROM effects HAVING count(*) = 2;

-- @strategy half-in-a-function
-- @expect broken
-- @session guest
SELECT hold() AS got \gset
\if :got = 1
  \fail the pair is split
\endif

-- @strategy outer-condition-still-narrows-the-lock
-- @expect safe
-- @session guest
BEGIN;
SELECT count(*) FROM (SELECT * FROM seats FOR UPDATE NOWAIT) locked WHERE id = :worker;
COMMIT;
