CREATE TABLE products (id int PRIMARY KEY, stock int NOT NULL, version int NOT NULL DEFAULT 0);
CREATE TABLE orders (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES products);
