-- A crash makes money vanish
--
-- racedemo exercise: transfer
--
-- Each customer pays the shop, which is account 0. That takes three writes, and
-- the process may be killed between any two of them.
--
-- Task: make a payment happen whole or not at all. "accepted" is the answer
-- that the customer sees. No rollback takes it back, so give it once, and only
-- for a payment that is stored for good.
--
-- Tables: accounts (id, balance), payments (payer, amount)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session customer
UPDATE accounts SET balance = balance - :amount WHERE id = :worker;
UPDATE accounts SET balance = balance + :amount WHERE id = 0;
INSERT INTO payments (payer, amount) VALUES (:worker, :amount);
\effect accepted
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param amount 30          the size of each payment
-- @param start_balance 100  what each customer has at first
-- @check workers=2
-- @crash

-- @setup
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
CREATE TABLE payments (payer int NOT NULL, amount int NOT NULL);
INSERT INTO accounts (id, balance) VALUES (0, 0);
INSERT INTO accounts (id, balance)
SELECT n, :start_balance FROM generate_series(1, :workers) n;
-- Rows that must not change.
INSERT INTO accounts (id, balance) VALUES (99, 500);

-- @never another customer's account changes
SELECT 99 AS account, a.balance, 500 AS expected
FROM (SELECT) one LEFT JOIN accounts a ON a.id = 99
WHERE a.balance IS DISTINCT FROM 500;

-- @never a balance disagrees with the payments on record
SELECT n AS account, a.balance, due.expected
FROM generate_series(0, :workers) n
LEFT JOIN accounts a ON a.id = n, LATERAL (
  SELECT CASE n WHEN 0 THEN :amount * count(*)
    ELSE :start_balance - :amount * count(*) END AS expected
  FROM payments p WHERE n IN (0, p.payer)) due
WHERE a.balance IS DISTINCT FROM due.expected;

-- @never a payment is recorded twice, or wrongly
SELECT p.payer, sum(p.amount) AS paid FROM payments p GROUP BY p.payer
HAVING count(*) > 1 OR sum(p.amount) <> :amount
  OR p.payer NOT BETWEEN 1 AND :workers;

-- @never a customer is refused, or accepted with no payment on record
SELECT e.worker AS customer, e.name AS answer FROM effects e
WHERE e.name = 'refused'
  OR e.name = 'accepted' AND e.worker NOT IN (SELECT p.payer FROM payments p);

-- @never a worker that did not crash gives no answer, or one gives two
SELECT :workers AS workers, count(*) AS answers
FROM effects WHERE name IN ('accepted', 'refused')
HAVING count(DISTINCT worker) < greatest(:workers - 1, count(*));

-- ============================= FOR THE TEACHER ==============================
-- @skill crash
-- @difficulty easy
-- @size workers=1 amount=7
-- @size workers=4 amount=11 start_balance=64
-- @hint Outside a transaction, each statement commits by itself. What is stored
--   if the process dies after the first?
-- @hint When a connection drops, PostgreSQL rolls back its open transaction.
--   Which writes have to stand or fall together?
-- @hint Put BEGIN; before the three writes and COMMIT; after them. Keep \effect
--   accepted after the COMMIT.
-- @answer
-- @strategy solution
-- When a connection drops, PostgreSQL rolls its open transaction back. The
-- answer comes after COMMIT, because until then the payment can still be
-- undone.
-- @session customer
BEGIN;
UPDATE accounts SET balance = balance - :amount WHERE id = :worker;
UPDATE accounts SET balance = balance + :amount WHERE id = 0;
INSERT INTO payments (payer, amount) VALUES (:worker, :amount);
COMMIT;
\effect accepted
