package exercises

const all = 0 // no limit on a size's schedules

// All returns the exercises, easiest first. Each has a size with one worker
// alone, one at which everyone should succeed, and one with a crowd.
func All() []Exercise {
	return []Exercise{
		{
			Name: "transfer", Skill: Crash, Difficulty: Easy,
			Sizes: []Size{{2, "", all}, {1, "amount=7", all}, {4, "amount=11 start_balance=64", 60}},
			Hints: []string{
				"Outside a transaction, each statement commits by itself. What is stored if the process dies after the first?",
				"When a connection drops, PostgreSQL rolls back its open transaction. Which writes have to stand or fall together?",
				`Put BEGIN; before the three writes and COMMIT; after them. Keep \effect accepted after the COMMIT.`,
			},
		},
		{
			Name: "gift-card", Skill: Race, Difficulty: Easy,
			Sizes: []Size{{2, "", all}, {2, "start_balance=65", all}, {1, "start_balance=34", all}, {3, "start_balance=90", 300}, {4, "start_balance=71 base=90 step=-19", 60}},
			Hints: []string{
				"A transaction does not stop others from changing a row that it has only read. What can happen between the SELECT and the UPDATE?",
				"Either make the second till wait before it reads, or make the check and the write one statement.",
				"Add FOR UPDATE to the SELECT. Or subtract in the UPDATE, with balance >= :price in its WHERE, and test :ROW_COUNT.",
			},
		},
		{
			Name: "username", Skill: Constraint, Difficulty: Easy,
			Sizes: []Size{{2, "", all}, {2, "names=2", all}, {1, "", all}, {4, "", 200}, {4, "names=3 start_users=1", 60}},
			Hints: []string{
				"No lock in your session helps, since the import never asks for it. Only the table can bind both writers.",
				"Under your @setup, add a UNIQUE constraint on the name. Then grade again, and see what the loser of the race gets.",
				`A duplicate key is error 23505. Put "-- @catch 23505" under your @session and test :ERROR after the INSERT. Or use ON CONFLICT DO NOTHING and test :ROW_COUNT.`,
			},
		},
		{
			Name: "seat-change", Skill: Crash, Difficulty: Medium,
			Sizes: []Size{{2, "", all}, {2, "choices=2", all}, {1, "", all}, {4, "choices=3", 60}},
			Hints: []string{
				"There are two ways to lose a seat here, and only one of them is a crash.",
				"A transaction deals with the crash. But an INSERT that adds no row is no error: what does COMMIT then store?",
				"Start with BEGIN. COMMIT when the INSERT added a row, and ROLLBACK when it did not.",
			},
		},
		{
			Name: "class-size", Skill: Race, Difficulty: Medium,
			Sizes: []Size{
				{2, "", all},
				{2, "places=1 start_students=0", all},
				{2, "places=4", all},
				{1, "start_students=3", all},
				{3, "start_students=1", 300},
				{4, "places=2 courses=3 start_students=1", 60},
			},
			Hints: []string{
				"The row that spoils the count does not exist yet, so it cannot be locked. What do all who join one course have in common?",
				"Lock the course's own row. A statement sees only what was committed when it began, even if it then waits for a lock.",
				"After BEGIN, select the course FOR UPDATE. Count in the next statement, not in the same one.",
			},
		},
		{
			Name: "stockroom", Skill: Constraint, Difficulty: Medium,
			Sizes: []Size{{2, "", all}, {2, "take=4 start_parts=8", all}, {1, "start_parts=2", all}, {3, "start_parts=7", 300}, {4, "take=2 start_parts=11", 60}},
			Hints: []string{
				"The scanner checks nothing, so the table has to. Which constraint tests a value in one row?",
				"CHECK (on_hand >= 0) is half of it. It cannot tell that a total was worked out from an old read.",
				`Subtract in the UPDATE itself. A failed CHECK is error 23514: put "-- @catch 23514" under your @session and test :ERROR.`,
			},
		},
		{
			Name: "invoice", Skill: Constraint, Difficulty: Medium,
			Sizes: []Size{{2, "", all}, {2, "billed=2", all}, {2, "stray=1", all}, {1, "billed=7", all}, {3, "billed=2 purged=2", 300}, {4, "purged=3", 60}},
			Hints: []string{
				"A lock on the client only delays the clean-up. Something has to refuse its DELETE.",
				"Add a foreign key from invoices to clients. What would ON DELETE CASCADE do to an invoice that was accepted?",
				`The client can still go between your SELECT and your INSERT. That is error 23503: put "-- @catch 23503" under your @session and test :ERROR.`,
			},
		},
		{
			Name: "on-call", Skill: Race, Difficulty: Hard,
			Sizes: []Size{{2, "", all}, {2, "start_doctors=3", all}, {1, "skip=1", all}, {3, "start_doctors=3", 300}, {4, "start_doctors=4", 60}},
			Hints: []string{
				"Locking your own row stops nobody. The decision rests on the rows that you read, and do not write.",
				"Locking only the other doctors ends in a deadlock, and REPEATABLE READ sees no conflict between writes to different rows.",
				`Lock every doctor, ORDER BY id, before you count. Or use BEGIN ISOLATION LEVEL SERIALIZABLE, with "-- @retry 40001" under your @session.`,
			},
		},
		{
			Name: "job-queue", Skill: Crash, Difficulty: Hard,
			Sizes: []Size{{2, "", all}, {1, "start_jobs=3 start_done=1", all}, {2, "start_done=1", all}, {4, "start_jobs=3", 60}},
			Hints: []string{
				"Two things go wrong: two runners pick one job, and a job stays 'running' after its runner has died.",
				"You need a claim that ends by itself when the connection drops. A row lock does.",
				"Do it all in one transaction, and pick the job with FOR UPDATE SKIP LOCKED.",
			},
		},
		{
			Name: "two-wallets", Skill: Race, Difficulty: Hard,
			Sizes: []Size{{2, "", all}, {2, "senders=1 start_balance=50", all}, {2, "senders=1 start_balance=60", all}, {1, "amount=101", all}, {4, "senders=1 amount=33", 60}},
			// A third payment can reorder the rows between two that lock them alike.
			DeadlockSizes: []Size{{3, "", 500}},
			Hints: []string{
				"An UPDATE locks its row too. List the locks that each payment takes, in order.",
				"Two workers cannot wait for each other if both take their locks in the same order.",
				"Before reading the balance, lock both wallets in one SELECT with ORDER BY id FOR UPDATE.",
			},
		},
		{
			Name: "meeting-room", Skill: Constraint, Difficulty: Hard,
			Sizes: []Size{{2, "", all}, {2, "stagger=2", all}, {2, "rooms=2 stagger=0", all}, {1, "stagger=5", all}, {3, "stagger=-1", 300}, {4, "rooms=2 stagger=0", 150}, {4, "rooms=3 stagger=0", 60}},
			Hints: []string{
				"UNIQUE compares for equality, and meetings that start at different hours can still overlap. Look up exclusion constraints.",
				"int4range(starts, ends) && int4range(9, 11) tests for overlap. The constraint must compare the room as well; room WITH = needs CREATE EXTENSION btree_gist.",
				"Add EXCLUDE USING gist (int4range(room, room, '[]') WITH &&, int4range(starts, ends) WITH &&), and catch its error, 23P01.",
			},
		},
	}
}
