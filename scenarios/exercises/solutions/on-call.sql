-- @strategy solution
-- This is write skew: each changes a row that the other only read. REPEATABLE
-- READ allows it. SERIALIZABLE fails one of the two with 40001, and the retry
-- sees the new rota. Locking all the doctors in order of id works too.
-- @session doctor
-- @retry 40001
\set me :worker + :skip
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT count(*) AS others FROM doctors WHERE on_call AND id <> :me \gset
\if :others > 0
  UPDATE doctors SET on_call = false WHERE id = :me;
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
