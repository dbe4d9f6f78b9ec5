-- One email address becomes several customers.
--
-- Requests from a new customer arrive together. Each looks the address up,
-- finds nothing and creates it. There must be one customer in the end, and
-- every request must come away with that customer's id.

-- @setup
\i schema.sql

-- @never the address does not have exactly one customer
SELECT count(*) AS customers, 1 AS wanted FROM customers HAVING count(*) <> 1;

-- @show
SELECT count(*) AS customers FROM customers;

-- @strategy naive
-- Requests look before the others have inserted, so each finds nothing and
-- creates a customer of its own.
--
-- Laravel: firstOrCreate, Rails: find_or_create_by, and Django: get_or_create
-- all do this when the table has no unique index.
-- @expect broken
-- @session request
SELECT id FROM customers WHERE email = 'ada@example.com' LIMIT 1 \gset
\if :id IS NULL
  \sleep 10 ms
  INSERT INTO customers (email) VALUES ('ada@example.com') RETURNING id \gset
\endif

-- @strategy lock-missing-row
-- FOR UPDATE locks the rows that it finds. It finds none, so nobody waits.
--
-- Laravel: Customer::where('email', $email)->lockForUpdate()->first().
-- @expect broken
-- @session request
BEGIN;
SELECT id FROM customers
WHERE email = 'ada@example.com' LIMIT 1 FOR UPDATE \gset
\if :id IS NULL
  \sleep 10 ms
  INSERT INTO customers (email) VALUES ('ada@example.com') RETURNING id \gset
\endif
COMMIT;

-- @strategy unique-only
-- The unique index keeps the data right, but each request that loses the race
-- fails with error 23505, which nothing handles.
--
-- Laravel: the unique validation rule, and then create(). Rails: validates
-- with uniqueness: true. Both are only the look-up.
-- @expect broken
-- @setup
CREATE UNIQUE INDEX ON customers (email);
-- @session request
SELECT id FROM customers WHERE email = 'ada@example.com' \gset
\if :id IS NULL
  \sleep 10 ms
  INSERT INTO customers (email) VALUES ('ada@example.com') RETURNING id \gset
\endif

-- @strategy on-conflict
-- The INSERT waits for its rival and then does nothing. It returns no row in
-- that case, so a second statement reads the winner's.
--
-- Pick it first: with no error, it is also safe inside a transaction. It needs
-- the unique index, and a key that is never NULL.
--
-- Laravel: insertOrIgnore. Rails: insert. Django: bulk_create with
-- ignore_conflicts=True.
-- @expect safe
-- @setup
CREATE UNIQUE INDEX ON customers (email);
-- @session request
SELECT id FROM customers WHERE email = 'ada@example.com' \gset
\if :id IS NULL
  \sleep 10 ms
  INSERT INTO customers (email) VALUES ('ada@example.com')
  ON CONFLICT (email) DO NOTHING RETURNING id \gset
\endif
\if :id IS NULL
  SELECT id FROM customers WHERE email = 'ada@example.com' \gset
\endif
\if :id IS NULL
  \fail the request ends with no customer
\endif

-- @strategy catch-and-read
-- Error 23505 means that someone else has created the customer, so the request
-- catches it and looks again.
--
-- Inside a transaction, put a savepoint around the INSERT, or the error aborts
-- everything.
--
-- Given the unique index, this is what firstOrCreate does in Laravel 11 and 12,
-- and get_or_create in Django. Rails: create_or_find_by.
-- @expect safe
-- @setup
CREATE UNIQUE INDEX ON customers (email);
-- @session request
-- @catch 23505
SELECT id FROM customers WHERE email = 'ada@example.com' \gset
\if :id IS NULL
  \sleep 10 ms
  INSERT INTO customers (email) VALUES ('ada@example.com') RETURNING id \gset
  \if :ERROR
    SELECT id FROM customers WHERE email = 'ada@example.com' \gset
  \endif
\endif
\if :id IS NULL
  \fail the request ends with no customer
\endif
