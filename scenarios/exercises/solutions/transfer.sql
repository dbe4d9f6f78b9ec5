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
