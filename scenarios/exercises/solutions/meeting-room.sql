-- @strategy solution
-- An exclusion constraint is UNIQUE with another test than equality. A range
-- leaves out its upper end, so meetings may touch. With the btree_gist
-- extension the first part can be "room WITH =". Two clashing inserts at the
-- same instant can deadlock, hence the retry.
-- @setup
ALTER TABLE meetings ADD EXCLUDE USING gist (
  int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&);

-- @session page
-- @catch 23P01
-- @retry 40P01
\set room 1 + :worker % :rooms
\set starts 9 + :stagger * (:worker - 1)
\set ends :starts + 2
INSERT INTO meetings (room, starts, ends, host)
VALUES (:room, :starts, :ends, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
