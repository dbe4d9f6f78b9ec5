ALTER TABLE notes ADD body text;
INSERT INTO runs VALUES (1);
