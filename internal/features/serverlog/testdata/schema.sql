CREATE TABLE accounts (id int PRIMARY KEY, owner text NOT NULL, balance int NOT NULL);
CREATE TABLE transfers (id serial PRIMARY KEY, memo text);
CREATE TABLE entries (transfer_id int NOT NULL REFERENCES transfers, amount int NOT NULL);
CREATE TABLE users (id serial PRIMARY KEY, email text NOT NULL UNIQUE, name text);
CREATE TABLE doctors (id int PRIMARY KEY, on_call bool NOT NULL);
INSERT INTO accounts VALUES (1, 'Ada', 100), (2, 'Bo', 100), (3, 'Cy', 100);
INSERT INTO doctors VALUES (1, true), (2, true);
