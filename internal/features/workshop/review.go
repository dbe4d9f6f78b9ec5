package workshop

import (
	"context"
	"slices"

	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/scenarios/exercises"
)

// technique is one means by which an answer can hold.
type technique struct {
	Name string `json:"name"`
	Why  string `json:"why"`
	Cost string `json:"cost"`
}

var (
	tableLock = technique{
		"a table lock", "Requests take turns with the whole table, so nothing changes between the check and the write.",
		"Every writer of the table waits, even for other rows, so it serves one request at a time. In the default mode plain SELECTs wait too.",
	}
	rowLock = technique{
		"a row lock", "Whoever wants to lock or change the same row waits until the transaction ends.",
		"Requests for that row queue for the whole transaction. Code that reads without the lock is not protected.",
	}
	orderedLocks = technique{
		"row locks in one order", "Whoever wants the same rows waits at the first of them, so no two can each hold what the other needs.",
		"Requests for any of those rows queue for the whole transaction, and all code must keep to the order.",
	}
	skipLocked = technique{
		"SKIP LOCKED", "The row lock is the claim. Others pass that row over, and the claim ends with the connection.",
		"The transaction stays open while the work is done, and rows may finish out of order.",
	}
	advisoryLock = technique{
		"an advisory lock", "Requests that ask for the same key take turns.",
		"It binds only code that asks for that key, and nothing in the schema says so.",
	}
	conditionalUpdate = technique{
		"a conditional UPDATE", "The check is in the WHERE. An UPDATE that had to wait tests it again on the new row.",
		"It guards only the row that it changes, and the code must test how many rows changed.",
	}
	onConflict = technique{
		"ON CONFLICT", "An INSERT that clashes waits for the other one, and raises no error.",
		"The code must test whether a row was added.",
	}
	serializable = technique{
		"SERIALIZABLE", "PostgreSQL fails a transaction with 40001 rather than let it leave what no one-at-a-time order could.",
		"Every writer must use it and retry, and retries multiply under contention.",
	}
	repeatableRead = technique{
		"REPEATABLE READ", "Changing a row that someone else has changed since the transaction's first query fails with 40001.",
		"The code must retry, and it does not protect rows that are only read.",
	}
	deadlockRetry = technique{
		"a retry after deadlocks", "PostgreSQL ends one transaction of a deadlock, and its request starts again.",
		"By default each deadlock stalls its requests for a second before it is noticed.",
	}
	transaction = technique{
		"a transaction", "Its writes are stored together or not at all, also when the process dies.",
		"Each row that it writes stays locked until it ends.",
	}
	// guardTechniques are by a guard's kind.
	guardTechniques = map[string]technique{
		"unique": {
			"a unique index", "It binds every writer. The second of two equal rows waits for the first, and is then refused.",
			"There is one more index to keep up, and every writer must expect the refusal.",
		},
		"check": {
			"a CHECK constraint", "It binds every writer: a row that fails the test is refused with 23514.",
			"It sees only the row being written, and every writer must expect the error.",
		},
		"foreign key": {
			"a foreign key", "It binds every writer. Its check locks the parent row against deletion.",
			"Deleting a parent searches the child table, which then needs an index.",
		},
		"exclusion": {
			"an exclusion constraint", "It binds every writer. The second of two clashing rows waits for the first, and is then refused.",
			"Its index is slower than a unique one, and two plain INSERTs that clash can deadlock.",
		},
		"trigger": {
			"a trigger", "It runs inside the statement that fires it, whoever sends that.",
			"Readers of the application's code do not see it, and a trigger that reads other rows needs locks of its own.",
		},
	}
)

// Review says why an answer holds, beside the model answer.
type Review struct {
	Yours []technique `json:"yours"`
	Model []technique `json:"model"`
}

// review takes the model's techniques from its SQL version, which need not be run to be seen.
func (g *Grader) review(ctx context.Context, s Submission, yours []technique) (*Review, error) {
	file, err := race.Parse(s.Exercise.Name, []byte(s.Exercise.Versions[exercises.SQL].Solution), nil)
	if err != nil {
		return nil, err
	}
	model := answer{Submission: s, file: file, strategy: file.Strategies[0]}
	var seen evidence
	for command := range race.Walk(model.strategy.Sessions[0].Body) {
		if statement, ok := command.(*race.Statement); ok {
			seen.statements = append(seen.statements, statement.SQL)
		}
	}
	job, err := model.job(engine.Request{Mode: result.Check}, nil)
	if err == nil {
		seen.added, err = model.vetStart(ctx, job.Trials(g.Server)[0])
	}
	return &Review{Yours: yours, Model: seen.techniques(false)}, err
}

// techniques lists what the statements and the schema show.
func (e *evidence) techniques(retriesDeadlocks bool) []technique {
	var found []technique
	add := func(t technique, used bool) {
		if used && !slices.Contains(found, t) {
			found = append(found, t)
		}
	}
	var statements [][]sqltext.Token
	for _, sql := range e.statements {
		statements = append(statements, sqltext.Statements(sql)...)
	}
	for _, g := range e.added {
		t, named := guardTechniques[g.kind]
		add(t, named)
		statements = append(statements, routineStatements(g.body)...)
	}
	for _, tokens := range statements {
		class := sqltext.Classify(tokens)
		locks := follows(tokens, "for", "update", "share", "no", "key")
		skips := follows(tokens, "skip", "locked")
		ordered := follows(tokens, "order", "by") && !sqltext.Has(tokens, "limit")
		add(tableLock, class == sqltext.Lock)
		add(skipLocked, skips)
		add(orderedLocks, locks && !skips && ordered)
		add(rowLock, locks && !skips && !ordered)
		add(advisoryLock, slices.ContainsFunc(tokens, isAdvisoryFunction))
		add(conditionalUpdate, testsWhatItSets(tokens))
		add(onConflict, follows(tokens, "on", "conflict"))
		add(serializable, class.In(sqltext.Begin, sqltext.Set) && sqltext.Has(tokens, "serializable"))
		add(repeatableRead, class.In(sqltext.Begin, sqltext.Set) && sqltext.Has(tokens, "repeatable"))
	}
	add(deadlockRetry, retriesDeadlocks && !slices.Contains(found, guardTechniques["exclusion"]))
	// Most of the others need a transaction too, and an ORM may open one for a single write.
	add(transaction, (len(found) == 0 || slices.Equal(found, []technique{onConflict})) &&
		slices.ContainsFunc(statements, func(s []sqltext.Token) bool { return sqltext.Classify(s) == sqltext.Begin }))
	return found
}

// follows reports whether any of the words comes directly after the first.
func follows(tokens []sqltext.Token, first string, words ...string) bool {
	for i, token := range tokens {
		if token.Is(first) && sqltext.At(tokens, i+1).Is(words...) {
			return true
		}
	}
	return false
}

func isAdvisoryFunction(token sqltext.Token) bool {
	_, is := sqltext.AdvisoryFunction(token.Value())
	return is
}

// testsWhatItSets recognises an UPDATE whose WHERE names a column that it assigns.
func testsWhatItSets(tokens []sqltext.Token) bool {
	where := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("where") })
	if !sqltext.At(tokens, 0).Is("update") || where < 0 {
		return false
	}
	end := slices.IndexFunc(tokens[where:], func(t sqltext.Token) bool { return t.Is("returning", "select") })
	condition := tokens[where:]
	if end >= 0 {
		condition = condition[:end]
	}
	for i, column := range tokens[:where] {
		assigned := sqltext.At(tokens, i-1).Is("set", ",") && tokens[i+1].Is("=")
		if assigned && slices.ContainsFunc(condition, func(t sqltext.Token) bool { return t.Value() == column.Value() }) {
			return true
		}
	}
	return false
}
