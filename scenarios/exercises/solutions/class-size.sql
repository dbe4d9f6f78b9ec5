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
