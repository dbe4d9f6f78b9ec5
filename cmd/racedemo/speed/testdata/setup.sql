CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
CREATE TABLE entries (id serial PRIMARY KEY, account_id int NOT NULL, amount int NOT NULL);
INSERT INTO accounts VALUES (1, 100), (2, 100);
