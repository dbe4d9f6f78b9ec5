-- A failure halfway leaves half of the work saved.
--
-- Resolving a ticket takes three writes: lower its expert's workload, mark it
-- resolved and record the resolution. Each agent has a ticket of their own, so
-- there is no race. One agent's process is killed, or the code throws, and the
-- three writes must still be all or nothing.

-- @setup
\i schema.sql
CREATE TABLE resolutions (ticket_id int NOT NULL REFERENCES tickets);
INSERT INTO customers (id) VALUES (1);
INSERT INTO experts (id, workload) VALUES (1, :workers);
INSERT INTO tickets (customer_id, expert_id)
SELECT 1, 1 FROM generate_series(1, :workers);

-- @never the three writes disagree
SELECT * FROM (
  SELECT :workers - workload AS "workload fell",
         (SELECT count(*) FROM tickets WHERE status = 'resolved') AS resolved,
         (SELECT count(*) FROM resolutions) AS recorded
  FROM experts
) AS counts WHERE resolved <> recorded OR resolved <> "workload fell";

-- @never more tickets stay open than the failures explain
SELECT count(*) AS "open with no exception", 1 AS "killed at most"
FROM tickets WHERE status = 'open' AND id % 2 = 1 HAVING count(*) > 1;

-- @show
SELECT :workers - workload AS "workload fell",
       (SELECT count(*) FROM resolutions) AS recorded
FROM experts;

-- @strategy three-commits
-- With no transaction each write commits by itself. An agent who dies between
-- two of them leaves the workload lowered, and no record of why.
--
-- Laravel: three calls to save() with no DB::transaction. Rails and Django also
-- commit each save by default.
-- @expect broken
-- @crash
-- @session agent
UPDATE experts SET workload = workload - 1 WHERE id =
  (SELECT expert_id FROM tickets WHERE id = :worker AND status = 'open');
\if :ROW_COUNT = 1
  UPDATE tickets SET status = 'resolved' WHERE id = :worker;
  INSERT INTO resolutions VALUES (:worker);
\endif

-- @strategy swallowed-error
-- The code throws after two writes, and a catch inside the transaction hides
-- it. PostgreSQL has seen no error, so COMMIT saves those two.
--
-- Swallowing an SQL error goes wrong differently: the transaction is aborted,
-- and COMMIT quietly rolls everything back.
--
-- Laravel: a try/catch inside the closure of DB::transaction.
-- @expect broken
-- @session agent
-- The mailer throws for every even-numbered ticket.
\set throws :worker % 2 = 0
BEGIN;
UPDATE experts SET workload = workload - 1 WHERE id =
  (SELECT expert_id FROM tickets WHERE id = :worker AND status = 'open');
\if :ROW_COUNT = 1
  UPDATE tickets SET status = 'resolved' WHERE id = :worker;
  \if NOT :throws
    INSERT INTO resolutions VALUES (:worker);
  \endif
\endif
COMMIT;

-- @strategy one-transaction
-- The exception reaches the transaction, which rolls back, and so does a
-- dropped connection. A ticket is either fully resolved or still open.
--
-- Pick it for any writes that must agree. It undoes only table data: objects in
-- memory keep their new values, and an email that was sent stays sent.
--
-- Laravel: DB::transaction, with the try/catch outside it. Rails: transaction.
-- Django: transaction.atomic().
-- @expect safe
-- @crash
-- @session agent
-- The mailer throws for every even-numbered ticket.
\set throws :worker % 2 = 0
BEGIN;
UPDATE experts SET workload = workload - 1 WHERE id =
  (SELECT expert_id FROM tickets WHERE id = :worker AND status = 'open');
\if :ROW_COUNT = 0
  COMMIT;
\else
  UPDATE tickets SET status = 'resolved' WHERE id = :worker;
  \if :throws
    ROLLBACK;
  \else
    INSERT INTO resolutions VALUES (:worker);
    COMMIT;
  \endif
\endif
