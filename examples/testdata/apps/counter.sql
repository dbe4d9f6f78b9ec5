-- Each request adds one to the counter.

-- @setup
CREATE TABLE counter (n int);
CREATE TABLE users (seen timestamptz);
CREATE TABLE roles ();
CREATE TABLE flags ();
CREATE TABLE audits (n int);
INSERT INTO counter VALUES (0);
INSERT INTO users VALUES (NULL);

-- @never an update is lost
SELECT n FROM counter WHERE n <> :workers;
