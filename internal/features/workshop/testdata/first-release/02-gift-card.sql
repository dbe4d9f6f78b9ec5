-- A gift card is spent twice
--
-- racedemo exercise: gift-card
--
-- Several tills charge one gift card at the same moment. Each reads the
-- balance, sees that it is enough, and writes the new balance back.
--
-- Task: never let the card pay for more than it holds, and refuse only a
-- purchase that it cannot cover. Give each till one answer, "\effect accepted"
-- or "\effect refused". No rollback takes an answer back.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

-- @param start_balance 50  what the card holds at first
-- @param base 40           till N charges base + step * N
-- @param step -5
-- @check workers=2

-- @setup
CREATE TABLE cards (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO cards (id, balance) VALUES (1, :start_balance);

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
WHERE e.name = 'refused' AND :base + :step * e.worker <= c.balance;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ========================== YOUR PART STARTS HERE ===========================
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
