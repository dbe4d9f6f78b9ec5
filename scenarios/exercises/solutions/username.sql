-- @strategy solution
-- A unique constraint binds every writer. The second INSERT waits for the first
-- to commit and then fails with 23505, which the form turns into an answer.
-- @setup
ALTER TABLE users ADD UNIQUE (name);

-- @session sign-up
-- @catch 23505
\set wanted 'ada' || (:worker - 1) % :names
INSERT INTO users (name, made_by) VALUES (:wanted, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
