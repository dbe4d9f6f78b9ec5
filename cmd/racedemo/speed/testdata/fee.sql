BEGIN;
SELECT sum(amount) FROM entries;
SELECT balance FROM accounts WHERE id = 2;
UPDATE accounts SET balance = balance - 1 WHERE id = 1;
INSERT INTO entries (account_id, amount) VALUES (1, -1);
COMMIT;
