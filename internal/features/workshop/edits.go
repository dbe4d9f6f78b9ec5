package workshop

import (
	"maps"
	"slices"
	"strings"

	"racedemo/internal/features/listing"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

const restore = "\nput it back as it was; racedemo workshop init NEW-DIR writes a fresh copy"

// vetEdits makes sure that a race file still sets the original's task. It can then
// be searched as it stands, so the command that replays a failure works on it.
func (a answer) vetEdits() error {
	original, start, file, attempt := a.Exercise.Race, a.original(), a.file, a.strategy
	for _, param := range original.Params {
		if !slices.ContainsFunc(file.Params, func(p race.Param) bool { return p.Name == param.Name && p.Default == param.Default }) {
			return failf("the @param %s was changed or removed\nput back: -- @param %s %s", param.Name, param.Name, param.Default.Text)
		}
	}
	for _, never := range start.Nevers {
		if !slices.ContainsFunc(attempt.Nevers, func(n race.Never) bool { return sameSQL(n.Query, never.Query) }) {
			return failf("the rule \"@never %s\" was changed or removed"+restore, never.Text)
		}
	}
	switch {
	case file.Check.Workers != original.Check.Workers || !maps.Equal(file.Check.Params, original.Check.Params):
		return failure("the @check line was changed or removed" + restore)
	case start.Crash && !attempt.Crash:
		return failure("the @crash line was removed\nput back: -- @crash")
	case attempt.Crash && !start.Crash:
		return failure("a @crash line was added\ntake it out: this exercise's rules expect every worker to answer")
	case attempt.Serial != start.Serial || !slices.EqualFunc(attempt.Ignores, start.Ignores, sameIgnore):
		return failure("a @serial or @ignore line was added, changed or removed" + restore)
	case attempt.Expect == result.Broken && start.Expect != result.Broken:
		return failure("the answer is marked @expect broken\ntake that line out: the task is to make the code safe")
	case len(attempt.Sessions) != len(start.Sessions):
		return failf("a @session was added or removed\nthe exercise has these, in this order: %s", sessionNames(start))
	}
	for i, other := range start.Sessions[1:] {
		if !sameBody(attempt.Sessions[i+1], other) {
			return failf("the session %q is not yours, and was changed or moved"+restore, other.Name)
		}
	}
	if a.isProgram() { // the learner's session does not run
		return nil
	}
	return vetSession(original, attempt.Sessions[0])
}

func sessionNames(strategy *race.Strategy) string {
	var names []string
	for _, session := range strategy.Sessions {
		names = append(names, session.Name)
	}
	return strings.Join(names, ", ")
}

// vetSession refuses a session that reads what no application knows, since it could
// work out the final state in advance, or that changes the schema after it was inspected.
func vetSession(original *race.File, session *race.Session) error {
	start := original.Strategies[0].Sessions[0]
	if session.Reads("workers") && !start.Reads("workers") {
		return failure("your session reads :workers\nan application does not know how many requests it is racing with")
	}
	for _, param := range original.Params {
		if session.Reads(param.Name) && !start.Reads(param.Name) {
			return failf("your session reads :%s, which an application would not know\nread what you need from the tables", param.Name)
		}
	}
	for command := range race.Walk(session.Body) {
		if statement, ok := command.(*race.Statement); ok && changesSchema(statement.SQL) {
			return failf("line %d may change the schema while the workers run\n"+
				"CREATE, ALTER and DROP go directly under your @setup, and a DO block may not EXECUTE text", statement.Line)
		}
	}
	return nil
}

// changesSchema reports whether SQL that a worker sends may change more than the worker's own temporary tables.
func changesSchema(sql string) bool {
	return slices.ContainsFunc(sqltext.Statements(sql), func(statement []sqltext.Token) bool {
		if sqltext.Classify(statement) == sqltext.Do {
			return slices.ContainsFunc(statement, func(t sqltext.Token) bool { return t.Kind == sqltext.String && routineChangesSchema(t.Value()) })
		}
		return isLastingDDL(statement)
	})
}

func routineChangesSchema(body string) bool {
	return sqltext.Has(sqltext.Tokens(body), "execute") || slices.ContainsFunc(routineStatements(body), isLastingDDL)
}

func isLastingDDL(statement []sqltext.Token) bool {
	return sqltext.Classify(statement) == sqltext.DDL && !sqltext.At(statement, 1).Is("temp", "temporary")
}

// routineStatements cuts the body of a function wherever PL/pgSQL lets a statement start.
func routineStatements(body string) [][]sqltext.Token {
	var all [][]sqltext.Token
	for _, tokens := range sqltext.Statements(body) {
		all = append(all, tokens)
		for i, token := range tokens {
			if token.Is("begin", "then", "else", "loop") {
				all = append(all, tokens[i+1:])
			}
		}
	}
	return all
}

func sameSetup(a, b *race.Strategy) bool { return slices.EqualFunc(a.Setup, b.Setup, sameSQL) }

func sameSession(a, b *race.Session) bool {
	return slices.Equal(a.Retry, b.Retry) && slices.Equal(a.Catch, b.Catch) && sameBody(a, b)
}

func sameBody(a, b *race.Session) bool {
	return slices.EqualFunc(listing.Of(a), listing.Of(b), func(x, y listing.Line) bool { return sameText(x.String(), y.String()) })
}

func sameIgnore(a, b race.Ignore) bool { return slices.Equal(a.Name, b.Name) }

func sameSQL(a, b *race.Statement) bool { return sameText(a.SQL, b.SQL) }

// sameText ignores what a formatter changes: spacing, comments and the case of words.
func sameText(a, b string) bool {
	return slices.EqualFunc(sqltext.Tokens(a), sqltext.Tokens(b), func(x, y sqltext.Token) bool {
		return x.Kind == y.Kind && x.Value() == y.Value() || x.Is("<>", "!=") && y.Is("<>", "!=")
	})
}
