-- A rule that lives only in the application gets skipped.
--
-- The help desk has two rules: a resolved ticket has an expert, and a ticket's
-- expert exists. The models check both. A mass update loads no models, and a
-- check made before a write can go stale. Constraints bind every path.

-- @setup
\i schema.sql
INSERT INTO customers (id) VALUES (1);
INSERT INTO experts (id) VALUES (1), (2);
INSERT INTO tickets (customer_id, expert_id) VALUES (1, 1), (1, NULL);

-- @never a resolved ticket has no expert
SELECT count(*) FILTER (WHERE expert_id IS NULL) AS "with no expert",
       count(*) AS "of"
FROM tickets WHERE status = 'resolved' HAVING bool_or(expert_id IS NULL);

-- @never a ticket's expert does not exist
SELECT id AS ticket, expert_id AS "missing expert" FROM tickets
WHERE expert_id IS NOT NULL AND expert_id NOT IN (SELECT id FROM experts);

-- @show
SELECT count(*) AS "invalid tickets" FROM tickets
LEFT JOIN experts ON experts.id = expert_id
WHERE experts.id IS NULL AND (status = 'resolved' OR expert_id IS NOT NULL);

-- @strategy mass-update
-- The agent's code checks for an expert and refuses. The clean-up job sends
-- one UPDATE for all tickets, so that check never runs. It takes no race.
--
-- Laravel: Ticket::where(...)->update([...]) fires no model events. Rails'
-- update_all and Django's QuerySet.update() skip the model too.
-- @expect broken
-- @session cleanup
UPDATE tickets SET status = 'resolved' WHERE status = 'open';
-- @session agent
SELECT expert_id FROM tickets WHERE id = 2 \gset
\if :expert_id IS NOT NULL
  UPDATE tickets SET status = 'resolved' WHERE id = 2;
\endif

-- @strategy constraint
-- A CHECK refuses the whole mass update with error 23514. The job has to face
-- the rule, and resolves only the tickets that have an expert.
--
-- Pick it for any rule about one row. Keep the model's check for its message.
--
-- Laravel: DB::statement in a migration. Rails: add_check_constraint.
-- Django: CheckConstraint.
-- @expect safe
-- @setup
ALTER TABLE tickets ADD CHECK (status <> 'resolved' OR expert_id IS NOT NULL);
-- @never the job leaves a ticket that it could resolve
SELECT id AS ticket FROM tickets
WHERE status = 'open' AND expert_id IS NOT NULL;
-- @session cleanup
-- @catch 23514
UPDATE tickets SET status = 'resolved' WHERE status = 'open';
\if :ERROR
  UPDATE tickets SET status = 'resolved'
  WHERE status = 'open' AND expert_id IS NOT NULL;
\endif
-- @session agent
SELECT expert_id FROM tickets WHERE id = 2 \gset
\if :expert_id IS NOT NULL
  UPDATE tickets SET status = 'resolved' WHERE id = 2;
\endif

-- @strategy orphan
-- An agent checks that the expert exists while an admin checks that the expert
-- has no tickets. Both are right, both go ahead, and the ticket is orphaned.
--
-- Laravel: the exists validation rule with no foreign key. Rails: belongs_to
-- and dependent: :restrict_with_error with no foreign key.
-- @expect broken
-- @setup
ALTER TABLE tickets DROP CONSTRAINT tickets_expert_id_fkey;
-- @session agent
SELECT count(*) AS found FROM experts WHERE id = 2 \gset
\if :found = 1
  \sleep 10 ms
  UPDATE tickets SET expert_id = 2 WHERE id = 2;
\endif
-- @session admin
SELECT count(*) AS assigned FROM tickets WHERE expert_id = 2 \gset
\if :assigned = 0
  \sleep 10 ms
  DELETE FROM experts WHERE id = 2;
\endif

-- @strategy foreign-key
-- The foreign key locks the expert while it checks. Whichever of the two comes
-- second waits, and then gets error 23503.
--
-- Pick it for every reference. Add NOT NULL if the reference is required.
--
-- Laravel: foreignId('expert_id')->constrained(). Rails: add_foreign_key.
-- Django: ForeignKey creates one.
-- @expect safe
-- @catch 23503
-- @never both the assignment and the removal are refused
SELECT id AS "unassigned ticket" FROM tickets
WHERE expert_id IS NULL AND EXISTS (SELECT FROM experts WHERE id = 2);
-- @session agent
SELECT count(*) AS found FROM experts WHERE id = 2 \gset
\if :found = 1
  \sleep 10 ms
  UPDATE tickets SET expert_id = 2 WHERE id = 2;
\endif
-- @session admin
SELECT count(*) AS assigned FROM tickets WHERE expert_id = 2 \gset
\if :assigned = 0
  \sleep 10 ms
  DELETE FROM experts WHERE id = 2;
\endif
