-- Two meetings overlap in one room
--
-- racedemo exercise: meeting-room
--
-- The booking page looks for a clash before it books a room for two hours. A
-- calendar sync, which belongs to another team, books without looking.
--
-- Task: make the database refuse meetings that overlap in a room, whoever
-- writes. One may start at the hour when another ends. The page answers
-- "\effect accepted", or "\effect refused" for a clash, and never an error.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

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

-- @never two meetings overlap in a room
SELECT a.room, a.starts, a.ends, b.starts AS other_starts, b.ends AS other_ends
FROM meetings a JOIN meetings b ON a.room = b.room AND a.host < b.host
WHERE a.starts < b.ends AND b.starts < a.ends;

-- @never the meetings are not the one at the start plus those accepted
SELECT host, room, starts, sum(stored) AS stored, sum(due) AS expected FROM (
  SELECT m.host, m.room, m.starts, m.ends, 1 AS stored, 0 AS due FROM meetings m
  UNION ALL
  SELECT 0, 1, 0, 6, 0, 1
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

-- ========================== YOUR PART STARTS HERE ===========================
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
