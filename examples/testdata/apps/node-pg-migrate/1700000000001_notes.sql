-- Up Migration
CREATE TABLE notes (id int PRIMARY KEY);
