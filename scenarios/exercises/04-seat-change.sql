-- Changing seats leaves you with none
--
-- racedemo exercise: seat-change
--
-- Passenger N sits in seat N and asks for a better one. The code gives up the
-- old seat and then takes the new one. The process may be killed at any point,
-- and the new seat may have gone to someone else.
--
-- Task: every passenger always ends with exactly one seat. Answer "accepted"
-- after a move, and "refused" only if the seat is taken.
--
-- Tables: seats (seat, passenger)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session passenger
\set wanted 100 + :worker % :choices
DELETE FROM seats WHERE passenger = :worker;
INSERT INTO seats (seat, passenger) VALUES (:wanted, :worker)
ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 1
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param choices 1  how many different seats are asked for, from seat 100 on
-- @check workers=2
-- @crash

-- @setup
CREATE TABLE seats (seat int PRIMARY KEY, passenger int NOT NULL);
INSERT INTO seats (seat, passenger)
SELECT n, n FROM generate_series(1, :workers) n;
-- Rows that must not change.
INSERT INTO seats (seat, passenger) VALUES (50, 50);

-- @never a passenger who asked for nothing loses their seat
SELECT 50 AS passenger, 50 AS seat
EXCEPT SELECT s.passenger, s.seat FROM seats s;

-- @never a passenger has no seat, two seats, or one they never asked for
SELECT w AS passenger, count(s.seat) AS seats, min(s.seat) AS seat
FROM generate_series(1, :workers) w LEFT JOIN seats s ON s.passenger = w
GROUP BY w
HAVING count(s.seat) <> 1 OR min(s.seat) NOT IN (w, 100 + w % :choices);

-- @never an answer disagrees with where the passenger sits
SELECT e.worker AS passenger, e.name AS answer, s.seat
FROM effects e JOIN seats s ON s.passenger = e.worker
WHERE e.name = CASE s.seat WHEN e.worker THEN 'accepted' ELSE 'refused' END;

-- @never a move is refused although no passenger has the seat
SELECT e.worker AS passenger FROM effects e
WHERE e.name = 'refused' AND 100 + e.worker % :choices NOT IN (
  SELECT s.seat FROM seats s WHERE s.passenger BETWEEN 1 AND :workers);

-- @never a worker that did not crash gives no answer, or one gives two
SELECT :workers AS workers, count(*) AS answers
FROM effects WHERE name IN ('accepted', 'refused')
HAVING count(DISTINCT worker) < greatest(:workers - 1, count(*));

-- ============================= FOR THE TEACHER ==============================
-- @skill crash
-- @difficulty medium
-- @size workers=2 choices=2
-- @size workers=1
-- @size workers=4 choices=3
-- @hint There are two ways to lose a seat here, and only one of them is a
--   crash.
-- @hint A transaction deals with the crash. But an INSERT that adds no row is
--   no error: what does COMMIT then store?
-- @hint Start with BEGIN. COMMIT when the INSERT added a row, and ROLLBACK when
--   it did not.
-- @answer
-- @strategy solution
-- The transaction covers the crash. Inserting no row is not an error, so
-- nothing rolls back by itself: the code has to, or the DELETE is committed
-- alone.
-- @session passenger
\set wanted 100 + :worker % :choices
BEGIN;
DELETE FROM seats WHERE passenger = :worker;
INSERT INTO seats (seat, passenger) VALUES (:wanted, :worker)
ON CONFLICT DO NOTHING;
\if :ROW_COUNT = 1
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
