-- @strategy solution
-- The CHECK stops both writers. It only sees the value being written, so the
-- subtraction has to happen in SQL: a total worked out from an old read is
-- wrong, yet not negative.
-- @setup
ALTER TABLE parts ADD CHECK (on_hand >= 0);

-- @session workshop
-- @catch 23514
UPDATE parts SET on_hand = on_hand - :take WHERE id = 1;
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
