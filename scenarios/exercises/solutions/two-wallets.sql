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
