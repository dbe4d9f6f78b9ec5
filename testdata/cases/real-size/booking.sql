-- A Rails request that books a seat: sessions with expiry, joins, counters kept by triggers, and a shared daily total.
-- @setup
CREATE TABLE accounts (id bigserial PRIMARY KEY, email text NOT NULL, credit int NOT NULL DEFAULT 100, bookings int NOT NULL DEFAULT 0,
  created_at timestamp NOT NULL DEFAULT now(), updated_at timestamp NOT NULL DEFAULT now());
CREATE UNIQUE INDEX ON accounts (lower(email));
CREATE TABLE sessions (id bigserial PRIMARY KEY, token text UNIQUE NOT NULL, account_id bigint NOT NULL REFERENCES accounts,
  expires_at timestamptz NOT NULL, updated_at timestamptz);
CREATE TABLE roles (account_id bigint REFERENCES accounts, name text, PRIMARY KEY (account_id, name));
CREATE TABLE shows (id bigserial PRIMARY KEY, title text NOT NULL, price int NOT NULL, seats int NOT NULL, updated_at timestamptz);
CREATE TABLE baskets (id bigserial PRIMARY KEY, account_id bigint NOT NULL REFERENCES accounts, state text NOT NULL);
CREATE TABLE basket_lines (id bigserial PRIMARY KEY, basket_id bigint NOT NULL REFERENCES baskets ON DELETE CASCADE,
  show_id bigint NOT NULL REFERENCES shows, seats int NOT NULL);
CREATE TABLE bookings (id bigserial PRIMARY KEY, code uuid UNIQUE NOT NULL DEFAULT gen_random_uuid(), account_id bigint NOT NULL REFERENCES accounts,
  show_id bigint NOT NULL REFERENCES shows, seats int NOT NULL, state text NOT NULL, created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL);
CREATE TABLE payments (id bigserial PRIMARY KEY, booking_id bigint NOT NULL UNIQUE REFERENCES bookings, amount int NOT NULL);
CREATE TABLE takings (day date PRIMARY KEY, amount int NOT NULL);
CREATE TABLE versions (id bigserial PRIMARY KEY, item_type text NOT NULL, item_id bigint NOT NULL, event text, object jsonb, created_at timestamptz DEFAULT now());
CREATE TABLE mails (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, payload jsonb NOT NULL, run_at timestamptz NOT NULL);
CREATE VIEW open_lines AS SELECT b.account_id, l.show_id, l.seats FROM baskets b JOIN basket_lines l ON l.basket_id = b.id WHERE b.state = 'open';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at := now(); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER touch BEFORE UPDATE ON shows FOR EACH ROW EXECUTE FUNCTION touch();
CREATE FUNCTION count_booking() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE accounts SET bookings = bookings + 1 WHERE id = NEW.account_id;
  INSERT INTO versions (item_type, item_id, event, object) VALUES (TG_TABLE_NAME, NEW.id, TG_OP, to_jsonb(NEW));
  RETURN NEW;
END $$;
CREATE TRIGGER count_booking AFTER INSERT ON bookings FOR EACH ROW EXECUTE FUNCTION count_booking();
INSERT INTO accounts (email) SELECT 'Guest' || n || '@example.com' FROM generate_series(1, 8) n;
INSERT INTO sessions (token, account_id, expires_at) SELECT 'token' || n, n, now() + '1 day' FROM generate_series(1, 8) n;
INSERT INTO roles SELECT n, 'guest' FROM generate_series(1, 8) n;
INSERT INTO shows (title, price, seats) VALUES ('Hamlet', 20, 3);
INSERT INTO baskets (account_id, state) SELECT n, 'open' FROM generate_series(1, 8) n;
INSERT INTO basket_lines (basket_id, show_id, seats) SELECT n, 1, 1 FROM generate_series(1, 8) n;

-- @never seats are lost or made
SELECT s.seats, sum(b.seats) AS booked FROM shows s JOIN bookings b ON b.show_id = s.id GROUP BY s.id HAVING s.seats + sum(b.seats) <> 3;
-- @never a booking is not paid for
SELECT id FROM bookings b WHERE NOT EXISTS (SELECT FROM payments p WHERE p.booking_id = b.id) ORDER BY id;
-- @never the takings are wrong
SELECT amount FROM takings WHERE amount <> (SELECT sum(amount) FROM payments);

-- @expect safe
-- @session guest
\set token 'token' || :worker
SELECT a.id AS account, a.email FROM sessions s JOIN accounts a ON a.id = s.account_id WHERE s.token = :'token' AND s.expires_at > now() LIMIT 1 \gset
UPDATE sessions SET expires_at = now() + interval '1 day', updated_at = now() WHERE token = :'token';
SELECT 1 AS one FROM roles WHERE account_id = :account AND name IN ('guest', 'admin') LIMIT 1;
SELECT * FROM accounts WHERE lower(email) = lower(:'email') ORDER BY id LIMIT 1;
INSERT INTO versions (item_type, item_id, event) VALUES ('Account', :account, 'visit') RETURNING id;
SELECT show_id, seats AS wanted FROM open_lines WHERE account_id = :account \gset
SELECT title, price FROM shows WHERE id = :show_id \gset
BEGIN;
SELECT credit FROM accounts WHERE id = :account FOR UPDATE \gset
INSERT INTO bookings (account_id, show_id, seats, state, created_at, updated_at) VALUES (:account, :show_id, :wanted, 'new', now(), now()) RETURNING id AS booking \gset
UPDATE shows SET seats = seats - :wanted WHERE id = :show_id AND seats >= :wanted;
\if :ROW_COUNT = 1
  INSERT INTO payments (booking_id, amount) VALUES (:booking, :price * :wanted) RETURNING id AS payment \gset
  UPDATE accounts SET credit = :credit - :price * :wanted WHERE id = :account;
  INSERT INTO takings VALUES (current_date, :price * :wanted) ON CONFLICT (day) DO UPDATE SET amount = takings.amount + excluded.amount;
  UPDATE bookings SET state = 'paid', updated_at = now() WHERE id = :booking;
  COMMIT;
  DELETE FROM baskets WHERE account_id = :account AND state = 'open';
  INSERT INTO mails (payload, run_at) VALUES (jsonb_build_object('booking', :booking), now() + interval '5 minutes') RETURNING id;
\else
  ROLLBACK;
\endif
SELECT b.*, p.amount FROM bookings b LEFT JOIN payments p ON p.booking_id = b.id WHERE b.account_id = :account ORDER BY b.created_at DESC LIMIT 10;
SELECT count(*) FROM baskets WHERE account_id = :account;
INSERT INTO versions (item_type, item_id, event) VALUES ('Account', :account, 'done') RETURNING id;
