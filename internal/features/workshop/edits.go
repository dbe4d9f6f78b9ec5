package workshop

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// foul is a reason to fail an answer whatever its schedules would show. Its
// first line says what is wrong, and its second what to do.
type foul string

func (f foul) Error() string { return string(f) }

func foulf(format string, args ...any) error { return foul(fmt.Sprintf(format, args...)) }

const restore = "\nput it back as it was; racedemo workshop init NEW-DIR writes a fresh copy"

// attempts picks the strategies to grade. A learner may keep the starting code,
// or a failed try marked as such, beside the answer.
func attempts(original, file *race.File) []*race.Strategy {
	start := original.Strategies[0]
	graded := slices.DeleteFunc(slices.Clone(file.Strategies), func(s *race.Strategy) bool {
		return s.Expect == result.Broken || sameSetup(s, start) && slices.EqualFunc(s.Sessions, start.Sessions, sameSession)
	})
	if len(graded) == 0 {
		return file.Strategies[:1]
	}
	return graded
}

// vetEdits makes sure that a file still sets the original's task. It can then
// be searched as it stands, so the command that replays a failure works on it.
func vetEdits(original, file *race.File, attempt *race.Strategy) error {
	start := original.Strategies[0]
	for _, param := range original.Params {
		if !slices.ContainsFunc(file.Params, func(p race.Param) bool { return p.Name == param.Name && p.Default == param.Default }) {
			return foulf("the @param %s was changed or removed\nput back: -- @param %s %s", param.Name, param.Name, param.Default.Text)
		}
	}
	for _, never := range start.Nevers {
		if !slices.ContainsFunc(attempt.Nevers, func(n race.Never) bool { return sameSQL(n.Query, never.Query) }) {
			return foulf("the rule \"@never %s\" was changed or removed"+restore, never.Text)
		}
	}
	switch {
	case file.Check.Workers != original.Check.Workers || !maps.Equal(file.Check.Params, original.Check.Params):
		return foulf("the @check line was changed or removed\nput back: -- @check workers=%d", original.Check.Workers)
	case start.Crash && !attempt.Crash:
		return foul("the @crash line was removed\nput back: -- @crash")
	case attempt.Crash && !start.Crash:
		return foul("a @crash line was added\ntake it out: this exercise's rules expect every worker to answer")
	case attempt.Expect == result.Broken:
		return foul("the answer is marked @expect broken\ntake that line out: the task is to make the code safe")
	case len(attempt.Sessions) != len(start.Sessions):
		return foulf("a @session was added or removed\nthe exercise has these, in this order: %s", sessionNames(start))
	}
	for i, other := range start.Sessions[1:] {
		if !sameBody(attempt.Sessions[i+1].Body, other.Body) {
			return foulf("the session %q is not yours, and was changed or moved"+restore, other.Name)
		}
	}
	if err := vetKnowledge(original, attempt.Sessions[0]); err != nil {
		return err
	}
	return vetSchemaChanges(attempt)
}

func sessionNames(strategy *race.Strategy) string {
	var names []string
	for _, session := range strategy.Sessions {
		names = append(names, session.Name)
	}
	return strings.Join(names, ", ")
}

// vetKnowledge refuses a session that reads what no application knows, since it
// could work out the final state in advance.
func vetKnowledge(original *race.File, session *race.Session) error {
	if session.Reads("workers") {
		return foul("your session reads :workers\nan application does not know how many requests it is racing with")
	}
	for _, param := range original.Params {
		if session.Reads(param.Name) && !original.Strategies[0].Sessions[0].Reads(param.Name) {
			return foulf("your session reads :%s, which an application would not know\nread what you need from the tables", param.Name)
		}
	}
	return nil
}

// vetSchemaChanges keeps the schema as the setup left it, which is when it is inspected.
func vetSchemaChanges(attempt *race.Strategy) error {
	const text = "line %d may change the schema while the workers run\n" +
		"CREATE, ALTER and DROP go directly under your @setup, and a function may not EXECUTE text"
	for _, statement := range attempt.Setup {
		if tokens := sqltext.Tokens(statement.SQL); definesRoutine(tokens) && slices.ContainsFunc(tokens, bodyChangesSchema) {
			return foulf(text, statement.Line)
		}
	}
	for command := range race.Walk(attempt.Sessions[0].Body) {
		if statement, ok := command.(*race.Statement); ok {
			tokens := sqltext.Tokens(statement.SQL)
			if changesSchema(tokens) || tokens[0].Is("do") && slices.ContainsFunc(tokens, bodyChangesSchema) {
				return foulf(text, statement.Line)
			}
		}
	}
	return nil
}

func bodyChangesSchema(body sqltext.Token) bool {
	return body.Kind == sqltext.String && changesSchema(sqltext.Tokens(body.Value()))
}

func definesRoutine(tokens []sqltext.Token) bool {
	const lead = 4 // the words of CREATE OR REPLACE FUNCTION
	return tokens[0].Is("create") && slices.ContainsFunc(tokens[:min(lead, len(tokens))], func(t sqltext.Token) bool {
		return t.Is("function", "procedure")
	})
}

func changesSchema(tokens []sqltext.Token) bool {
	for i := 1; i < len(tokens); i++ {
		word, next := tokens[i-1], tokens[i]
		// A temporary table is the worker's own, and a leading EXECUTE runs a prepared statement.
		if word.Is("create") && !next.Is("temp", "temporary") || word.Is("alter", "drop") && next.Kind == sqltext.Word && !next.Is("as") ||
			word.Is("execute") && i > 1 {
			return true
		}
	}
	return false
}

func sameSetup(a, b *race.Strategy) bool { return slices.EqualFunc(a.Setup, b.Setup, sameSQL) }

func sameSession(a, b *race.Session) bool {
	return slices.Equal(a.Retry, b.Retry) && slices.Equal(a.Catch, b.Catch) && sameBody(a.Body, b.Body)
}

func sameSQL(a, b *race.Statement) bool { return sameText(a.SQL, b.SQL) }

// sameText ignores what a formatter changes: spacing, comments and the case of words.
func sameText(a, b string) bool {
	return slices.EqualFunc(sqltext.Tokens(a), sqltext.Tokens(b), func(x, y sqltext.Token) bool {
		return x.Kind == y.Kind && x.Value() == y.Value() || x.Is("<>", "!=") && y.Is("<>", "!=")
	})
}

func sameBody(a, b []race.Command) bool { return sameText(spell(a), spell(b)) }

// spell writes commands out, for comparison only.
func spell(body []race.Command) string {
	var text strings.Builder
	for _, command := range body {
		fmt.Fprintf(&text, "%T ", command)
		switch c := command.(type) {
		case *race.Statement:
			fmt.Fprintln(&text, c.Gset, c.Prefix, c.SQL)
		case *race.Set:
			fmt.Fprintln(&text, sqltext.Quote(c.Name), c.Value)
		case *race.Effect:
			fmt.Fprintln(&text, sqltext.Quote(c.Name))
		case *race.If:
			for _, branch := range c.Branches {
				fmt.Fprintln(&text, branch.Condition, "(", spell(branch.Body), ")")
			}
		}
	}
	return text.String()
}
