-- A shop. Nothing here guards the stock: each strategy brings its own defence.
CREATE TABLE products (
  id      int PRIMARY KEY,
  stock   int NOT NULL,
  version int NOT NULL DEFAULT 0
);
CREATE TABLE orders (
  id         serial PRIMARY KEY,
  product_id int NOT NULL REFERENCES products
);

-- Its help desk. open_count and workload are copies of a count of open
-- tickets, which the application has to keep true.
CREATE TABLE customers (
  id         serial PRIMARY KEY,
  email      varchar(254),
  open_count int NOT NULL DEFAULT 0
);
CREATE TABLE experts (
  id       int PRIMARY KEY,
  workload int NOT NULL DEFAULT 0
);
CREATE TABLE tickets (
  id          serial PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  expert_id   int REFERENCES experts,
  status      varchar(10) NOT NULL DEFAULT 'open'
);
