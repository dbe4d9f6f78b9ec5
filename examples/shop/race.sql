-- What must never happen in the example shop.

-- @setup
\ir schema.sql

-- @never a product is oversold
SELECT name, stock FROM products WHERE stock < 0;

-- @never a balance differs from its payments
SELECT email, balance, sum(amount) AS payments
FROM users JOIN payments ON payments.user_id = users.id
GROUP BY users.id HAVING balance <> sum(amount);

-- @never a gift card is paid out twice
SELECT count(*) AS payouts FROM payments WHERE reason = 'gift card' HAVING count(*) > 1;

-- @never a cart lists a product twice
SELECT user_id, product_id, count(*) AS lines
FROM cart_items GROUP BY user_id, product_id HAVING count(*) > 1;
