-- The parts count goes below zero
--
-- racedemo exercise: stockroom
--
-- The workshop checks the shelf before it takes parts. The barcode scanner,
-- whose firmware you cannot change, subtracts without checking.
--
-- Task: make the database keep the count of part 1 from going below zero,
-- whoever writes, and keep the count true. The workshop gets "accepted", or
-- "refused" when there are too few parts, and never an error.
--
-- Tables: parts (id, on_hand)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session workshop
SELECT on_hand FROM parts WHERE id = 1 \gset
\if :on_hand >= :take
  \set rest :on_hand - :take
  UPDATE parts SET on_hand = :rest WHERE id = 1;
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @session scanner
-- Not yours to change.
-- It reports whatever the database refuses, and tries again after a conflict.
-- @catch 23000 23001 23502 23503 23505 23514 23P01 P0001
-- @retry 40001 40P01
UPDATE parts SET on_hand = on_hand - :take WHERE id = 1;
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif

-- @shared
-- @param take 3         how many parts each worker takes
-- @param start_parts 5  how many are on the shelf at first
-- @check workers=2

-- @setup
CREATE TABLE parts (id int PRIMARY KEY, on_hand int NOT NULL);
INSERT INTO parts (id, on_hand) VALUES (1, :start_parts);
-- Rows that must not change.
INSERT INTO parts (id, on_hand) VALUES (0, 1000), (2, 1000);

-- @never the count of another part changes
SELECT id AS part, p.on_hand, 1000 AS expected
FROM (VALUES (0), (2)) other (id) LEFT JOIN parts p USING (id)
WHERE p.on_hand IS DISTINCT FROM 1000;

-- @never more parts are handed out than there were
SELECT :take * count(*) AS handed_out, :start_parts AS there_were
FROM effects WHERE name = 'accepted' HAVING :take * count(*) > :start_parts;

-- @never the count disagrees with what was handed out
SELECT p.on_hand, due.expected FROM (
  SELECT :start_parts - :take * count(*) AS expected
  FROM effects WHERE name = 'accepted') due
LEFT JOIN parts p ON p.id = 1
WHERE p.on_hand IS DISTINCT FROM due.expected;

-- @never a request is refused although there are enough parts
SELECT e.worker, p.on_hand FROM effects e, parts p
WHERE e.name = 'refused' AND p.id = 1 AND p.on_hand >= :take;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill constraint
-- @difficulty medium
-- @size workers=2 take=4 start_parts=8
-- @size workers=1 start_parts=2
-- @size workers=3 start_parts=7
-- @size workers=4 take=2 start_parts=11
-- @hint The scanner checks nothing, so the table has to. Which constraint tests
--   a value in one row?
-- @hint CHECK (on_hand >= 0) is half of it. It cannot tell that a total was
--   worked out from an old read.
-- @hint Subtract in the UPDATE itself. A failed CHECK is error 23514: put
--   "-- @catch 23514" under your @session and test :ERROR.
-- @answer
-- @strategy solution
-- The CHECK stops both writers. It only sees the value being written, so the
-- subtraction has to happen in SQL: a total worked out from an old read is
-- wrong, yet not negative.
-- @setup
ALTER TABLE parts ADD CHECK (on_hand >= 0);

-- @session workshop
-- @catch 23514
UPDATE parts SET on_hand = on_hand - :take WHERE id = 1;
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
