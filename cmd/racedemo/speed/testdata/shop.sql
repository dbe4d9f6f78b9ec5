CREATE TABLE products (id int PRIMARY KEY, stock int NOT NULL);
CREATE TABLE orders (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES products);
INSERT INTO products SELECT id, 100000000 FROM generate_series(1, 100) id;
