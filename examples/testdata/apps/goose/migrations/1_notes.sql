-- +goose Up
CREATE TABLE notes (id int PRIMARY KEY);
