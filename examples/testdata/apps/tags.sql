-- @param indexed true  whether the name has a unique index

-- @setup
CREATE TABLE tags (id serial PRIMARY KEY, name text NOT NULL);
CREATE UNIQUE INDEX ON tags (name) WHERE :indexed;

-- @never a tag exists twice
SELECT name FROM tags GROUP BY name HAVING count(*) > 1;
