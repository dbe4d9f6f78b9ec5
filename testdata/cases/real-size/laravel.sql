-- A Laravel request that pays a merchant: polymorphic rows, a queue, a rate limit, and two shared rows.
-- @setup
CREATE TABLE users (id bigserial PRIMARY KEY, email varchar(255) UNIQUE NOT NULL, deleted_at timestamp(0));
CREATE TABLE personal_access_tokens (id bigserial PRIMARY KEY, tokenable_type varchar(255), tokenable_id bigint, token varchar(64) UNIQUE, last_used_at timestamp(0));
CREATE TABLE cache (key varchar(255) PRIMARY KEY, value text NOT NULL, expiration int NOT NULL);
CREATE TABLE wallets (id bigserial PRIMARY KEY, user_id bigint UNIQUE REFERENCES users, balance int NOT NULL, updated_at timestamp(0));
CREATE TABLE counters (name varchar(255) PRIMARY KEY, value int NOT NULL);
CREATE TABLE transfers (id bigserial PRIMARY KEY, from_id bigint REFERENCES wallets, to_id bigint REFERENCES wallets, number int UNIQUE, amount int, status varchar(255), created_at timestamp(0));
CREATE TABLE entries (id bigserial PRIMARY KEY, transfer_id bigint REFERENCES transfers, wallet_id bigint REFERENCES wallets, amount int, created_at timestamp(0));
CREATE TABLE activity_log (id bigserial PRIMARY KEY, subject_type varchar(255), subject_id bigint, causer_id bigint, properties json, created_at timestamp(0));
CREATE TABLE jobs (id bigserial PRIMARY KEY, queue varchar(255), payload text, available_at int);
INSERT INTO users (email) SELECT n || '@example.com' FROM generate_series(1, 9) n;
INSERT INTO personal_access_tokens (tokenable_type, tokenable_id, token) SELECT 'App\Models\User', n, 't' || n FROM generate_series(1, 8) n;
INSERT INTO wallets (user_id, balance) SELECT n, 100 FROM generate_series(1, 9) n;
INSERT INTO counters VALUES ('receipt', 0);

-- @never money is made or lost
SELECT sum(balance) FROM wallets HAVING sum(balance) <> 900;
-- @never a transfer does not balance
SELECT transfer_id FROM entries GROUP BY transfer_id HAVING sum(amount) <> 0;

-- @expect safe
-- @session payer
\set token 't' || :worker
select * from "personal_access_tokens" where "token" = :'token' limit 1 \gset token_
select * from "users" where "users"."id" = :token_tokenable_id and "users"."deleted_at" is null limit 1 \gset user_
update "personal_access_tokens" set "last_used_at" = now() where "id" = :token_id;
select * from "cache" where "key" in (:'token');
insert into "cache" ("key", "value", "expiration") values (:'token', 'i:0;', 60) on conflict do nothing;
BEGIN;
select * from "cache" where "key" = :'token' limit 1 for update;
update "cache" set "value" = 'i:1;' where "key" = :'token';
COMMIT;
select count(*) as aggregate from "wallets" where "id" = 9;
select exists(select * from "wallets" where "user_id" = :user_id and exists (select * from "users" where "wallets"."user_id" = "users"."id" and "users"."deleted_at" is null)) as "exists";
BEGIN;
select * from "wallets" where "id" in (:worker, 9) order by "id" asc for update;
update "counters" set "value" = "value" + 1 where "name" = 'receipt';
select "value" from "counters" where "name" = 'receipt' limit 1 \gset
insert into "transfers" ("from_id", "to_id", "number", "amount", "status", "created_at") values (:worker, 9, :value, 10, 'pending', now()) returning "id" \gset
update "wallets" set "balance" = "balance" - 10, "updated_at" = now() where "id" = :worker;
update "wallets" set "balance" = "balance" + 10, "updated_at" = now() where "id" = 9;
insert into "entries" ("transfer_id", "wallet_id", "amount", "created_at") values (:id, :worker, -10, now()), (:id, 9, 10, now());
update "transfers" set "status" = 'done' where "id" = :id;
insert into "activity_log" ("subject_type", "subject_id", "causer_id", "properties", "created_at") values ('Transfer', :id, :user_id, '{}', now()) returning "id";
COMMIT;
insert into "jobs" ("queue", "payload", "available_at") values ('default', '{"transfer": ' || :id || '}', 0) returning "id";
select "transfers".*, (select count(*) from "entries" where "transfers"."id" = "entries"."transfer_id") as "entries_count" from "transfers" where "from_id" = :worker order by "created_at" desc limit 15 offset 0;
select * from "entries" where "entries"."transfer_id" in (:id);
select * from "activity_log" where "subject_type" = 'Transfer' and "subject_id" = :id;
