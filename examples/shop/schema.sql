CREATE TABLE users (
  id serial PRIMARY KEY,
  email text NOT NULL UNIQUE,
  balance int NOT NULL DEFAULT 0,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE sessions (
  token text PRIMARY KEY,
  user_id int NOT NULL REFERENCES users,
  csrf text NOT NULL,
  seen_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE settings (name text PRIMARY KEY, value text NOT NULL);
CREATE TABLE features (name text PRIMARY KEY, enabled boolean NOT NULL);
CREATE TABLE roles (id serial PRIMARY KEY, user_id int NOT NULL REFERENCES users, name text NOT NULL);
CREATE TABLE bans (id serial PRIMARY KEY, user_id int NOT NULL REFERENCES users, reason text NOT NULL);
CREATE TABLE addresses (id serial PRIMARY KEY, user_id int NOT NULL REFERENCES users, city text NOT NULL);
CREATE TABLE banners (id serial PRIMARY KEY, text text NOT NULL);
CREATE TABLE products (
  id serial PRIMARY KEY,
  name text NOT NULL,
  price int NOT NULL,
  stock int NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE cart_items (
  id serial PRIMARY KEY,
  user_id int NOT NULL REFERENCES users,
  product_id int NOT NULL REFERENCES products,
  quantity int NOT NULL
);
CREATE TABLE gift_cards (code text PRIMARY KEY, amount int NOT NULL, redeemed_by int REFERENCES users);
CREATE TABLE payments (
  id serial PRIMARY KEY,
  user_id int NOT NULL REFERENCES users,
  amount int NOT NULL,
  reason text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE orders (
  id serial PRIMARY KEY,
  user_id int NOT NULL REFERENCES users,
  reference text NOT NULL UNIQUE,
  status text NOT NULL,
  total int NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE order_items (
  id serial PRIMARY KEY,
  order_id int NOT NULL REFERENCES orders,
  product_id int NOT NULL REFERENCES products,
  quantity int NOT NULL
);
CREATE TABLE reviews (
  id serial PRIMARY KEY,
  order_id int NOT NULL UNIQUE REFERENCES orders,
  stars int NOT NULL
);
CREATE TABLE audit_events (
  id serial PRIMARY KEY,
  request_id uuid NOT NULL,
  user_id int REFERENCES users,
  action text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  updated_at timestamptz NOT NULL DEFAULT now()
);

INSERT INTO settings VALUES ('currency', 'EUR'), ('largest_top_up', '500');
INSERT INTO features VALUES ('shop_open', true);
INSERT INTO banners (text) VALUES ('Free delivery this week');
INSERT INTO products (name, price, stock) VALUES ('Teapot', 30, 1), ('Mug', 10, 20);
INSERT INTO gift_cards VALUES ('WELCOME', 25, NULL);

-- Two customers. Each is signed in, has the last teapot in the cart, and has bought one before.
INSERT INTO users (email, balance) VALUES ('ada@example.com', 90), ('bob@example.com', 90);
INSERT INTO sessions (token, user_id, csrf) SELECT 'session-' || id, id, 'csrf' FROM users;
INSERT INTO roles (user_id, name) SELECT id, 'customer' FROM users;
INSERT INTO addresses (user_id, city) SELECT id, 'Lisbon' FROM users;
INSERT INTO cart_items (user_id, product_id, quantity) SELECT id, 1, 1 FROM users;
INSERT INTO orders (user_id, reference, status, total) SELECT id, 'first-' || id, 'paid', 30 FROM users;
INSERT INTO order_items (order_id, product_id, quantity) SELECT id, 1, 1 FROM orders;
INSERT INTO payments (user_id, amount, reason) SELECT id, 120, 'top-up' FROM users;
INSERT INTO payments (user_id, amount, reason) SELECT id, -30, 'order' FROM users;
