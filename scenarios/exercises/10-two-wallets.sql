-- Two friends pay each other and deadlock
--
-- racedemo exercise: two-wallets
--
-- A payment locks the sender's wallet, so that its balance cannot change
-- between the check and the write. That stopped the overdrafts. Now payments in
-- opposite directions sometimes fail.
--
-- Task: get rid of the error without bringing overdrafts back. Answer
-- "accepted", or "refused" only when the sender has too little.
--
-- Tables: wallets (id, balance)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session payment
\set sender 1 + (:worker - 1) % :senders
\set receiver 3 - :sender
BEGIN;
SELECT balance FROM wallets WHERE id = :sender FOR UPDATE \gset
\if :balance >= :amount
  UPDATE wallets SET balance = balance - :amount WHERE id = :sender;
  UPDATE wallets SET balance = balance + :amount WHERE id = :receiver;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param amount 30          the size of each payment
-- @param senders 2          1: wallet 1 sends them all; 2: the two take turns
-- @param start_balance 100  what each wallet holds at first
-- @check workers=2

-- @setup
CREATE TABLE wallets (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO wallets (id, balance)
VALUES (1, :start_balance), (2, :start_balance);
ANALYZE wallets;
-- A row that must not change. The UPDATE stores wallet 1 after wallet 2.
WITH moved AS (UPDATE wallets SET balance = balance WHERE id = 1)
INSERT INTO wallets (id, balance) VALUES (3, 500);

-- @never a third wallet changes
SELECT 3 AS wallet, w.balance, 500 AS expected
FROM (SELECT) one LEFT JOIN wallets w ON w.id = 3
WHERE w.balance IS DISTINCT FROM 500;

-- @never a wallet is overdrawn
SELECT w.id AS wallet, w.balance FROM wallets w WHERE w.balance < 0;

-- @never a balance disagrees with the accepted payments
SELECT n AS wallet, w.balance, due.expected
FROM generate_series(1, 2) n LEFT JOIN wallets w ON w.id = n, LATERAL (
  SELECT :start_balance + :amount * coalesce(sum(
    CASE 1 + (worker - 1) % :senders WHEN n THEN -1 ELSE 1 END), 0) AS expected
  FROM effects WHERE name = 'accepted') due
WHERE w.balance IS DISTINCT FROM due.expected;

-- @never a payment is refused although the sender has enough
SELECT e.worker, :start_balance - :amount * count(paid.worker) AS at_least
FROM effects e LEFT JOIN effects paid
  ON paid.name = 'accepted' AND (paid.worker - e.worker) % :senders = 0
WHERE e.name = 'refused' GROUP BY e.worker
HAVING :start_balance - :amount * count(paid.worker) >= :amount;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill race
-- @difficulty hard
-- @size workers=2 senders=1 start_balance=50
-- @size workers=2 senders=1 start_balance=60
-- @size workers=1 amount=101
-- @deadlock-size workers=3 senders=1 start_balance=30 schedules=180
-- @size workers=4 senders=1 amount=33
-- @hint An UPDATE locks its row too. List the locks that each payment takes, in
--   order.
-- @hint Two workers cannot wait for each other if both take their locks in the
--   same order.
-- @hint Before reading the balance, lock both wallets in one SELECT with ORDER
--   BY id FOR UPDATE.
-- @answer
-- @strategy solution
-- Every payment locks both wallets, lower id first, so no two can each hold
-- what the other wants. Retrying on 40P01 is correct too, but by default each
-- deadlock stalls its workers for a second.
-- @session payment
\set sender 1 + (:worker - 1) % :senders
\set receiver 3 - :sender
BEGIN;
SELECT id FROM wallets WHERE id IN (:sender, :receiver) ORDER BY id FOR UPDATE;
SELECT balance FROM wallets WHERE id = :sender \gset
\if :balance >= :amount
  UPDATE wallets SET balance = balance - :amount WHERE id = :sender;
  UPDATE wallets SET balance = balance + :amount WHERE id = :receiver;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
