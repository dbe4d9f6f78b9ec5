-- Each worker takes the one job if it can, and records that it did it.

-- @setup
CREATE TABLE jobs (id int PRIMARY KEY);
CREATE TABLE done (job text);
INSERT INTO jobs VALUES (1);

-- @never the job is not done exactly once
SELECT count(*) AS times FROM done HAVING count(*) <> 1;
