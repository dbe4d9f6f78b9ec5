-- Two meetings overlap in one room
--
-- racedemo exercise: meeting-room
--
-- The booking page looks for a clash before it books a room for two hours. A
-- calendar sync, which belongs to another team, books without looking.
--
-- Task: make the database refuse meetings that overlap in a room, whoever
-- writes. One may start at the hour when another ends. The page answers
-- "accepted", or "refused" for a clash, and never an error.
--
-- Tables: meetings (room, starts, ends, host)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session page
\set room 1 + :worker % :rooms
\set starts 9 + :stagger * (:worker - 1)
\set ends :starts + 2
SELECT count(*) AS clashes FROM meetings
WHERE room = :room AND starts < :ends AND ends > :starts \gset
\if :clashes = 0
  INSERT INTO meetings (room, starts, ends, host)
  VALUES (:room, :starts, :ends, :worker);
  \effect accepted
\else
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @session sync
-- Not yours to change.
-- It reports whatever the database refuses, and tries again after a conflict.
-- @catch 23000 23001 23502 23503 23505 23514 23P01 P0001
-- @retry 40001 40P01
\set room 1 + :worker % :rooms
\set starts 9 + :stagger * (:worker - 1)
\set ends :starts + 2
INSERT INTO meetings (room, starts, ends, host)
VALUES (:room, :starts, :ends, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif

-- @shared
-- @param rooms 1    how many rooms the workers spread over
-- @param stagger 1  hours from one worker's meeting to the next worker's
-- @check workers=2

-- @setup
CREATE TABLE meetings (
  room int NOT NULL,
  starts int NOT NULL, -- an hour of the day
  ends int NOT NULL,
  host int NOT NULL
);
INSERT INTO meetings (room, starts, ends, host) VALUES (1, 0, 6, 0);
-- Rows that must not change.
INSERT INTO meetings (room, starts, ends, host) VALUES (99, 8, 18, 99);

-- @never two meetings overlap in a room
SELECT a.room, a.starts, a.ends, b.starts AS other_starts, b.ends AS other_ends
FROM meetings a JOIN meetings b ON a.room = b.room AND a.host < b.host
WHERE a.starts < b.ends AND b.starts < a.ends;

-- @never the meetings are not those at the start plus those accepted
SELECT host, room, starts, sum(stored) AS stored, sum(due) AS expected FROM (
  SELECT m.host, m.room, m.starts, m.ends, 1 AS stored, 0 AS due FROM meetings m
  UNION ALL
  VALUES (0, 1, 0, 6, 0, 1), (99, 99, 8, 18, 0, 1)
  UNION ALL
  SELECT worker, 1 + worker % :rooms,
    9 + :stagger * (worker - 1), 11 + :stagger * (worker - 1), 0, 1
  FROM effects WHERE name = 'accepted') tally
GROUP BY host, room, starts, ends HAVING sum(stored) <> sum(due);

-- @never a meeting is refused although the room is free
SELECT e.worker AS host FROM effects e WHERE e.name = 'refused' AND NOT EXISTS (
  SELECT FROM meetings m WHERE m.room = 1 + e.worker % :rooms
  AND m.starts < 11 + :stagger * (e.worker - 1)
  AND m.ends > 9 + :stagger * (e.worker - 1));

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill constraint
-- @difficulty hard
-- @size workers=2 stagger=2
-- @size workers=2 rooms=2 stagger=0
-- @size workers=1 stagger=5
-- @size workers=3 stagger=-1
-- @size workers=4 rooms=2 stagger=0 schedules=150
-- @size workers=4 rooms=3 stagger=0
-- @hint UNIQUE compares for equality, and meetings that start at different
--   hours can still overlap. Look up exclusion constraints.
-- @hint int4range(starts, ends) && int4range(9, 11) tests for overlap. The
--   constraint must compare the room as well; room WITH = needs CREATE
--   EXTENSION btree_gist.
-- @hint Under your @setup, add EXCLUDE USING gist (int4range(room, room, '[]')
--   WITH &&, int4range(starts, ends) WITH &&). Catch its error, 23P01. Two
--   clashing inserts can also deadlock, so put "-- @retry 40P01" under
--   your @session.
-- @answer
-- @strategy solution
-- An exclusion constraint is UNIQUE with another test than equality. A range
-- leaves out its upper end, so meetings may touch. With the btree_gist
-- extension the first part can be "room WITH =". Two clashing inserts at the
-- same instant can deadlock, hence the retry.
-- @setup
ALTER TABLE meetings ADD EXCLUDE USING gist (
  int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&);

-- @session page
-- @catch 23P01
-- @retry 40P01
\set room 1 + :worker % :rooms
\set starts 9 + :stagger * (:worker - 1)
\set ends :starts + 2
INSERT INTO meetings (room, starts, ends, host)
VALUES (:room, :starts, :ends, :worker);
\if :ERROR
  \effect refused
\else
  \effect accepted
\endif
