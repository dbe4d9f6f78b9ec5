-- Two replicas create one table. The loser may meet any of three errors, and expects them all.
-- @expect safe
-- @setup
CREATE TABLE other (n int);
-- @session replica
-- @catch 23505 42P07 42710
CREATE TABLE IF NOT EXISTS versions (id int PRIMARY KEY);
INSERT INTO versions VALUES (1) ON CONFLICT DO NOTHING;
