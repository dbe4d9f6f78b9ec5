-- A full course takes one more student
--
-- racedemo exercise: class-size
--
-- A course has a fixed number of places. Enrolment counts the students, and
-- adds one if there is room.
--
-- Task: never go over the limit, and refuse a student only when the course is
-- full. Answer each with "\effect accepted" or "\effect refused". Your fix must
-- also work on a course that nobody has joined yet.
--
-- Edit your part, further down. Leave the rest, and the line that names the
-- exercise, as they are. Then: racedemo workshop grade THIS-FILE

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

-- ========================== YOUR PART STARTS HERE ===========================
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
