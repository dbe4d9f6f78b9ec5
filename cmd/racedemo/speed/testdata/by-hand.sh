# The oversell without racedemo: a new cluster, 50 buyers, the result, and clearing up.
set -e
data=$(mktemp -d)
export PGHOST=$data PGUSER=postgres PGDATABASE=postgres
initdb --no-sync --auth trust --username postgres "$data" >/dev/null
pg_ctl start --pgdata "$data" --log "$data/log" --options "-k $data -h '' -F" >/dev/null
psql --quiet <<'SQL'
CREATE TABLE products (id int PRIMARY KEY, stock int NOT NULL);
CREATE TABLE orders (id serial PRIMARY KEY, product_id int NOT NULL REFERENCES products);
INSERT INTO products VALUES (1, 10);
SQL
pgbench --no-vacuum --client 50 --transactions 1 --file - >/dev/null <<'SQL'
BEGIN;
SELECT stock FROM products WHERE id = 1 \gset
\if :stock > 0
\sleep 5 ms
UPDATE products SET stock = stock - 1 WHERE id = 1;
INSERT INTO orders (product_id) VALUES (1);
\endif
COMMIT;
SQL
psql --command 'SELECT stock AS "final stock", (SELECT count(*) FROM orders) AS sold FROM products'
pg_ctl stop --pgdata "$data" --mode immediate >/dev/null
rm -r "$data"
