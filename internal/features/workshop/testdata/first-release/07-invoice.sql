-- An invoice is left without its client
--
-- racedemo exercise: invoice
--
-- Billing makes sure that a client exists before it writes an invoice. A
-- clean-up job, which belongs to another team, deletes clients without a look
-- at their invoices.
--
-- Task: make the database refuse an invoice without a client, whoever writes.
-- An invoice is a legal record and must never be lost. Billing answers "\effect
-- accepted", or "\effect refused" when the client is gone, and never an error.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

-- @param billed 1  the client that billing writes an invoice for
-- @param purged 1  the client that the clean-up deletes
-- @param stray 0   1: the other team also files an invoice for unknown client 9
-- @check workers=2

-- @setup
CREATE TABLE clients (id int PRIMARY KEY);
CREATE TABLE invoices (number int PRIMARY KEY, client int NOT NULL);
INSERT INTO clients (id) VALUES (1), (2), (3);
INSERT INTO invoices (number, client) VALUES (0, 3);

-- @never an invoice has no client
SELECT i.number, i.client FROM invoices i
WHERE i.client NOT IN (SELECT c.id FROM clients c);

-- @never the invoices are not the one at the start plus those accepted
SELECT number, client, sum(stored) AS stored, sum(due) AS expected FROM (
  SELECT i.number, i.client, 1 AS stored, 0 AS due FROM invoices i
  UNION ALL
  SELECT 0, 3, 0, 1
  UNION ALL
  SELECT worker, :billed, 0, 1
  FROM effects WHERE name = 'accepted' AND worker % 2 = 1) tally
GROUP BY number, client HAVING sum(stored) <> sum(due);

-- @never the clients are not those at the start less the one cleaned up
SELECT n AS client, c.id IS NOT NULL AS stored
FROM generate_series(1, 9) n LEFT JOIN clients c ON c.id = n
WHERE (c.id IS NULL) <> (n > 3 OR n = :purged AND EXISTS (
  SELECT FROM effects WHERE name = 'accepted' AND worker % 2 = 0));

-- @never billing or the clean-up is refused for no reason
SELECT e.worker FROM effects e WHERE e.name = 'refused' AND CASE e.worker % 2
  WHEN 1 THEN :billed IN (SELECT c.id FROM clients c)
  ELSE :purged NOT IN (SELECT i.client FROM invoices i) END;

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ========================== YOUR PART STARTS HERE ===========================
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session billing
SELECT count(*) AS found FROM clients WHERE id = :billed \gset
\if :found = 1
  INSERT INTO invoices (number, client) VALUES (:worker, :billed);
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================

-- @session clean-up
-- Not yours to change.
-- It reports whatever the database refuses, and tries again after a conflict.
-- @catch 23000 23001 23502 23503 23505 23514 23P01 P0001
-- @retry 40001 40P01
\if :stray
  INSERT INTO invoices (number, client) VALUES (99, 9);
\endif
DELETE FROM clients WHERE id = :purged;
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
