-- Two deploys migrate at once. The second migration adds one row.

-- @setup
CREATE TABLE runs (n int);

-- @never the migration does not run exactly once
SELECT count(*) AS times FROM runs HAVING count(*) <> 1;
