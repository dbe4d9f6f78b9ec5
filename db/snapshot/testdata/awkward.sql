-- One of each thing that a restore could get wrong.
CREATE TABLE plain (id serial PRIMARY KEY, n int);
INSERT INTO plain (n) VALUES (3), (1), (2);

CREATE TABLE empty (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int);

CREATE TABLE counted (id serial, n int);
INSERT INTO counted (n) SELECT g FROM generate_series(1, 20) g;
CREATE INDEX ON counted (n) WHERE n > 5;
ANALYZE counted;

CREATE TABLE long (id serial PRIMARY KEY, n int, pad text);
INSERT INTO long (n, pad) SELECT g, repeat('x', g * 7 % 90) FROM generate_series(1, 520) g;

CREATE TABLE loose (id serial PRIMARY KEY, n int) WITH (fillfactor = 30);
INSERT INTO loose (n) SELECT generate_series(1, 10);

CREATE SCHEMA "odd ""schema";
CREATE TABLE "odd ""schema"."it's 100%s $1" (
  id int GENERATED ALWAYS AS IDENTITY, gone int, n int, twice int GENERATED ALWAYS AS (n * 2) STORED,
  r text, "A b" float8, at timestamptz, span interval, list int[], doc json, raw bytea, rel regclass
);
ALTER TABLE "odd ""schema"."it's 100%s $1" DROP gone;
INSERT INTO "odd ""schema"."it's 100%s $1" (n, r, "A b", at, span, list, doc, raw, rel) VALUES
  (1, E'"(a,\\b)"\n', 0.1::float8 + 0.2, '2020-03-04 05:06:07.89+02', '-1 day 2 hours', '[0:1]={1,NULL}', '{"a":  1}', '\x00ff', 'plain'),
  (NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE toasted (id serial, n int, body text);
INSERT INTO toasted (n, body) SELECT 1, string_agg(md5(g::text), '') FROM generate_series(1, 400) g;

CREATE TABLE nothing ();
INSERT INTO nothing SELECT FROM generate_series(1, 2);

CREATE TABLE hen (id serial PRIMARY KEY, n int, egg int);
CREATE TABLE egg (id serial PRIMARY KEY, n int, hen int REFERENCES hen ON DELETE CASCADE);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED NOT VALID;
WITH h AS (INSERT INTO hen (n, egg) VALUES (1, 2), (2, 1)) INSERT INTO egg (n, hen) VALUES (1, 1), (2, 2);

CREATE TABLE elder (id serial, n int);
CREATE TABLE heir (extra int) INHERITS (elder);
INSERT INTO elder (n) VALUES (1);
INSERT INTO heir (n) VALUES (2);

CREATE TABLE split (id serial PRIMARY KEY, n int, plain int REFERENCES plain ON DELETE CASCADE) PARTITION BY HASH (id);
CREATE TABLE split0 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE split1 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE splinter (id serial, n int, split int REFERENCES split ON DELETE CASCADE);
INSERT INTO split (n, plain) SELECT g, 1 + g % 3 FROM generate_series(1, 6) g;
INSERT INTO splinter (n, split) VALUES (1, 1), (2, 3);

CREATE TABLE log (id serial, n int);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.log (n) VALUES (0); RETURN NULL; END';
CREATE TRIGGER note AFTER INSERT OR DELETE ON split FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER wipe AFTER TRUNCATE ON split EXECUTE FUNCTION note();

CREATE TABLE watched (id serial, n int CHECK (n > -100));
INSERT INTO watched (n) VALUES (1), (2);
CREATE TRIGGER note AFTER INSERT OR DELETE OR TRUNCATE ON watched EXECUTE FUNCTION note();
CREATE RULE note AS ON INSERT TO watched DO ALSO INSERT INTO log (n) VALUES (1);

CREATE TABLE insistent (id serial, n int);
INSERT INTO insistent (n) VALUES (1), (2);
CREATE TRIGGER always AFTER INSERT OR DELETE OR TRUNCATE ON insistent EXECUTE FUNCTION note();
CREATE TRIGGER replica AFTER INSERT OR DELETE ON insistent EXECUTE FUNCTION note();
CREATE RULE always AS ON INSERT TO insistent DO ALSO INSERT INTO log (n) VALUES (2);
ALTER TABLE insistent ENABLE ALWAYS TRIGGER always, ENABLE REPLICA TRIGGER replica, ENABLE ALWAYS RULE always;

CREATE TABLE secret (id serial, n int);
INSERT INTO secret (n) VALUES (-1), (1), (2);
CREATE POLICY positive ON secret USING (n >= 0);
ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

CREATE SEQUENCE unused START 7;
