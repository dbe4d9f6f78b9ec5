-- A volatile function takes a new snapshot for each query, however it is spelled.

-- @setup
CREATE TABLE pending (id int);
CREATE TABLE done (id int);
INSERT INTO pending VALUES (1);

-- @session mover
WITH moved AS (DELETE FROM pending RETURNING id) INSERT INTO done SELECT id FROM moved;
-- @session reader
SELECT known() \gset
\if NOT :known
  \fail the job is in neither table
\endif

-- @strategy elsif
-- @expect broken
-- @setup
CREATE FUNCTION known() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (TABLE done) THEN RETURN true;
  ELSIF EXISTS (TABLE pending) THEN RETURN true;
  END IF;
  RETURN false;
END $$;

-- @strategy declare
-- @expect broken
-- @setup
CREATE FUNCTION known() RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
  finished bool := EXISTS (SELECT FROM done);
  waiting bool := EXISTS (SELECT FROM pending);
BEGIN
  RETURN finished OR waiting;
END $$;

-- @strategy stable
-- @expect safe
-- @setup
CREATE FUNCTION known() RETURNS bool LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF EXISTS (TABLE done) THEN RETURN true; END IF;
  RETURN EXISTS (TABLE pending);
END $$;

-- @strategy atomic
-- PostgreSQL 13 lacks this form, and gets the quoted one.
-- @expect broken
-- @setup
DO $$ BEGIN
  EXECUTE 'CREATE FUNCTION waiting() RETURNS bool BEGIN ATOMIC SELECT EXISTS (SELECT FROM pending); END';
EXCEPTION WHEN syntax_error THEN
  CREATE FUNCTION waiting() RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM pending)';
END $$;
CREATE FUNCTION known() RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM done) OR waiting()';

-- @strategy return
-- PostgreSQL 13 lacks this form, and gets the quoted one.
-- @expect broken
-- @setup
DO $$ BEGIN
  EXECUTE 'CREATE FUNCTION waiting() RETURNS bool RETURN EXISTS (SELECT FROM pending)';
EXCEPTION WHEN syntax_error THEN
  CREATE FUNCTION waiting() RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM pending)';
END $$;
CREATE FUNCTION known() RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM done) OR waiting()';
