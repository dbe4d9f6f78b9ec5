BEGIN;
SELECT balance FROM accounts WHERE id = 1;
SELECT count(*) FROM entries;
UPDATE accounts SET balance = balance + 10 WHERE id = 1;
INSERT INTO entries (account_id, amount) VALUES (1, 10);
COMMIT;
