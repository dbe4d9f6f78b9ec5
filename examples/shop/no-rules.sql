-- The example shop, with no rule: outcomes are compared with serial orders.

-- @setup
\ir schema.sql
