-- @strategy solution
-- The check is part of the write. A second UPDATE waits for the first, tests
-- its WHERE again on the new balance, and changes no row if that is too low.
-- @session till
\set price :base + :step * :worker
UPDATE cards SET balance = balance - :price WHERE id = 1 AND balance >= :price;
\if :ROW_COUNT = 1
  \effect accepted
\else
  \effect refused
\endif
