-- The policy compares current_user with a name that the setup stored.
-- @check workers=1
-- @expect safe
-- @setup
CREATE TABLE notes (owner name DEFAULT current_user, n int);
INSERT INTO notes VALUES (DEFAULT, 0), ('someone else', 0);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (owner = current_user);
-- @never the wrong notes are changed
SELECT * FROM notes WHERE n <> (owner <> 'someone else')::int;
-- @session editor
UPDATE notes SET n = n + 1;
