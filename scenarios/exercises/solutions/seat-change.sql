-- @strategy solution
-- The transaction covers the crash. Inserting no row is not an error, so
-- nothing rolls back by itself: the code has to, or the DELETE is committed
-- alone.
-- @session passenger
\set wanted 100 + :worker % :choices
BEGIN;
DELETE FROM seats WHERE passenger = :worker;
INSERT INTO seats (seat, passenger) VALUES (:wanted, :worker)
ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 1
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
