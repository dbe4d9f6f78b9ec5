-- Ids, times and tokens differ from run to run, and must neither accuse nor excuse.
-- @setup
CREATE TABLE accounts (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text, key text DEFAULT md5(random()::text),
  paid_until timestamptz DEFAULT now(), profile jsonb DEFAULT '{"visits": 0}');
INSERT INTO accounts (name) VALUES ('ada');
CREATE TABLE orders (id serial PRIMARY KEY, account uuid REFERENCES accounts, buyer int, reference text,
  token uuid DEFAULT gen_random_uuid(), stamp text DEFAULT clock_timestamp()::text, details jsonb);
CREATE TABLE items (id serial PRIMARY KEY, order_id int, buyer int);

-- @strategy own-order
-- Each buyer draws the ids in another order, and there is no foreign key.
-- @expect safe
-- @session buyer
SELECT count(*) FROM items;
INSERT INTO orders (account, buyer) SELECT id, :worker FROM accounts RETURNING id \gset
UPDATE orders SET reference = 'ORD-' || id, details = jsonb_build_object(token::text, id, 'at', now()) WHERE id = :id;
INSERT INTO items (order_id, buyer) VALUES (:id, :worker);
UPDATE accounts SET key = md5(clock_timestamp()::text);

-- @strategy latest-order
-- new rows in items that refer to the wrong rows
-- @expect broken
-- @session buyer
INSERT INTO orders (buyer) VALUES (:worker);
INSERT INTO items (order_id, buyer) SELECT max(id), :worker FROM orders;

-- @strategy count-in-a-document
-- lost update: profile
-- @expect broken
-- @session visitor
SELECT (profile ->> 'visits')::int AS visits FROM accounts \gset
UPDATE accounts SET profile = jsonb_build_object('visits', :visits + 1, 'at', clock_timestamp());

-- @strategy extend-from-a-read
-- lost update: paid_until
-- @expect broken
-- @session payer
SELECT greatest(paid_until, now()) AS since FROM accounts \gset
UPDATE accounts SET paid_until = :since + interval '30 days';

-- @strategy extend-in-place
-- @expect safe
-- @session payer
SELECT paid_until FROM accounts;
UPDATE accounts SET paid_until = greatest(paid_until, now()) + interval '30 days';
