-- The parts count goes below zero
--
-- racedemo exercise: stockroom
--
-- The workshop checks the shelf before it takes parts. The barcode scanner,
-- whose firmware you cannot change, subtracts without checking.
--
-- Task: make the database keep the count from going below zero, whoever writes,
-- and keep the count true. The workshop gets "\effect accepted", or "\effect
-- refused" when there are too few parts, and never an error.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

-- @param take 3         how many parts each worker takes
-- @param start_parts 5  how many are on the shelf at first
-- @check workers=2

-- @setup
CREATE TABLE parts (id int PRIMARY KEY, on_hand int NOT NULL);
INSERT INTO parts (id, on_hand) VALUES (1, :start_parts);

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
WHERE e.name = 'refused' AND p.on_hand >= :take;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ========================== YOUR PART STARTS HERE ===========================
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
