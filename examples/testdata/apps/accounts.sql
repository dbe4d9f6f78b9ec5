-- Each worker deposits 1.

-- @setup
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO accounts VALUES (1, 0);

-- @never a deposit is lost
SELECT balance FROM accounts WHERE balance <> :workers;
