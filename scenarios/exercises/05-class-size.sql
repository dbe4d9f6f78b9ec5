-- A full course takes one more student
--
-- racedemo exercise: class-size
--
-- A course has a fixed number of places. Enrolment counts the students, and
-- adds one if there is room.
--
-- Task: never go over the limit, and refuse a student only when the course is
-- full. Answer each with "accepted" or "refused". Your fix must also work on a
-- course that nobody has joined yet.
--
-- Tables: courses (id), enrolments (course, student)

-- ========================== YOUR PART STARTS HERE ===========================
-- New to \gset, \if or @catch? Run: racedemo help syntax
-- @strategy mine
-- @setup
-- Constraints, indexes, columns and functions go here, if you need any.

-- @session student
\set course 1 + :worker % :courses
BEGIN;
SELECT count(*) AS students FROM enrolments WHERE course = :course \gset
\if :students < :places
  INSERT INTO enrolments (course, student) VALUES (:course, :worker);
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
-- =========================== YOUR PART ENDS HERE ============================
-- Leave the rest as it is, and the line at the top that names the exercise.

-- @shared
-- @param places 3          the limit for each course
-- @param courses 1         how many courses the students spread over
-- @param start_students 2  how many are on each course at first
-- @check workers=2

-- @setup
CREATE TABLE courses (id int PRIMARY KEY);
CREATE TABLE enrolments (course int NOT NULL, student int NOT NULL);
INSERT INTO courses (id) SELECT generate_series(1, :courses);
INSERT INTO enrolments (course, student)
SELECT c, 1000 + n
FROM generate_series(1, :courses) c, generate_series(1, :start_students) n;
-- Rows that must not change.
WITH other AS (INSERT INTO courses (id) VALUES (99) RETURNING id)
INSERT INTO enrolments (course, student) SELECT id, 2000 FROM other;

-- @never a course has more students than places
SELECT n.course, count(*) AS students FROM enrolments n
GROUP BY n.course HAVING count(*) > :places;

-- @never the students are not those at the start plus those accepted
SELECT course, student, sum(stored) AS stored, sum(due) AS expected FROM (
  SELECT n.course, n.student, 1 AS stored, 0 AS due FROM enrolments n
  UNION ALL
  SELECT c, 1000 + n, 0, 1
  FROM generate_series(1, :courses) c, generate_series(1, :start_students) n
  UNION ALL
  SELECT 99, 2000, 0, 1
  UNION ALL
  SELECT 1 + worker % :courses, worker, 0, 1
  FROM effects WHERE name = 'accepted') tally
GROUP BY course, student HAVING sum(stored) <> sum(due);

-- @never a student is refused although there is room
SELECT e.worker AS student FROM effects e
WHERE e.name = 'refused' AND :places > (
  SELECT count(*) FROM enrolments n WHERE n.course = 1 + e.worker % :courses);

-- @never a request gets no answer, or more than one
SELECT w AS worker, count(e.name) AS answers
FROM generate_series(1, :workers) w
LEFT JOIN effects e ON e.worker = w AND e.name IN ('accepted', 'refused')
GROUP BY w HAVING count(e.name) <> 1;

-- ============================= FOR THE TEACHER ==============================
-- @skill race
-- @difficulty medium
-- @size workers=2 places=1 start_students=0
-- @size workers=2 places=4
-- @size workers=1 start_students=3
-- @size workers=3 start_students=1
-- @size workers=4 places=2 courses=3 start_students=1
-- @hint The row that spoils the count does not exist yet, so it cannot be
--   locked. What do all who join one course have in common?
-- @hint Lock the course's own row. A statement sees only what was committed
--   when it began, even if it then waits for a lock.
-- @hint After BEGIN, select the course FOR UPDATE. Count in the next statement,
--   not in the same one.
-- @answer
-- @strategy solution
-- A row that does not exist yet cannot be locked, so students queue on the
-- course. The count is a statement of its own: at READ COMMITTED it then sees
-- whatever was committed during the wait.
-- @session student
\set course 1 + :worker % :courses
BEGIN;
SELECT id FROM courses WHERE id = :course FOR UPDATE;
SELECT count(*) AS students FROM enrolments WHERE course = :course \gset
\if :students < :places
  INSERT INTO enrolments (course, student) VALUES (:course, :worker);
  COMMIT;
  \effect accepted
\else
  ROLLBACK;
  \effect refused
\endif
