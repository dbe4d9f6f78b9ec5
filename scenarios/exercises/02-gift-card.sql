-- A gift card is spent twice
--
-- racedemo exercise: gift-card
--
-- Several tills charge one gift card at the same moment. Each reads the
-- balance, sees that it is enough, and writes the new balance back.
--
-- Task: never let card 1 pay for more than it holds, and refuse only a purchase
-- that it cannot cover. Give each till one answer, "accepted" or "refused". No
-- rollback takes an answer back.
--
-- Tables: cards (id, balance)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session till
\set price :base + :step * :worker
BEGIN;
SELECT balance FROM cards WHERE id = 1 \gset
\if :balance >= :price
  \set rest :balance - :price
  UPDATE cards SET balance = :rest WHERE id = 1;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param start_balance 50  what the card holds at first
-- @param base 40           till N charges base + step * N
-- @param step -5
-- @check workers=2

-- @setup
CREATE TABLE cards (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO cards (id, balance) VALUES (1, :start_balance);
-- Rows that must not change.
INSERT INTO cards (id, balance) VALUES (0, 1000), (2, 1000);

-- @never another card changes
SELECT id AS card, c.balance, 1000 AS expected
FROM (VALUES (0), (2)) other (id) LEFT JOIN cards c USING (id)
WHERE c.balance IS DISTINCT FROM 1000;

-- @never the card pays for more than it held
SELECT sum(:base + :step * worker) AS spent, :start_balance AS held
FROM effects WHERE name = 'accepted'
HAVING sum(:base + :step * worker) > :start_balance;

-- @never the balance disagrees with the accepted purchases
SELECT c.balance, due.expected FROM (
  SELECT :start_balance - coalesce(sum(:base + :step * worker), 0) AS expected
  FROM effects WHERE name = 'accepted') due
LEFT JOIN cards c ON c.id = 1
WHERE c.balance IS DISTINCT FROM due.expected;

-- @never a purchase is refused although the card covers it
SELECT e.worker AS till, :base + :step * e.worker AS price, c.balance
FROM effects e, cards c
WHERE e.name = 'refused' AND c.id = 1
  AND :base + :step * e.worker <= c.balance;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill race
-- @difficulty easy
-- @size workers=2 start_balance=65
-- @size workers=1 start_balance=34
-- @size workers=3 start_balance=90
-- @size workers=4 start_balance=71 base=90 step=-19
-- @hint A transaction does not stop others from changing a row that it has only
--   read. What can happen between the SELECT and the UPDATE?
-- @hint Either make the second till wait before it reads, or make the check and
--   the write one statement.
-- @hint Add FOR UPDATE to the SELECT. Or subtract in the UPDATE, with balance
--   >= :price in its WHERE, and test :ROW_COUNT.
-- @answer
-- @strategy solution
-- The check is part of the write. A second UPDATE waits for the first, tests
-- its WHERE again on the new balance, and changes no row if that is too low.
-- @session till
\set price :base + :step * :worker
UPDATE cards SET balance = balance - :price WHERE id = 1 AND balance >= :price;
\if :ROW_COUNT = 1
  \effect accepted
\else
  \effect refused
\endif
