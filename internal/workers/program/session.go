package program

import (
	"context"
	"maps"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// session is the state of a client's backend, as far as its SQL shows.
type session struct {
	// settings holds the statement behind each setting that the scheduler must know of.
	// A pooled connection sets them once, so the scheduler is told afresh for each worker.
	settings map[string]string
	strict   bool // the open transaction has named a level that keeps its snapshot
	snapshot bool // it has taken one

	functions map[string]string // the body of each temporary function
	channels  []string          // those that its worker has had it listen on

	// A pool sets a new connection up before the first request uses it.
	setup   []string          // the statements with which it did
	initial map[string]string // the settings after them; nil until they are over
	used    bool              // since it was last cleaned
	altered bool              // by more than drawing from sequences
}

// learn follows the session through an answered statement.
func (c *client) learn(r *request, answer worker.Answer) {
	if answer.SQLState != "" {
		return
	}
	c.snapshot = c.snapshot || slices.ContainsFunc(r.statements, takesSnapshot)
	if r.Prepares || len(r.statements) == 0 {
		return
	}
	statement := slices.Concat(r.statements...)
	switch class := sqltext.Classify(statement); {
	case setsSession(statement):
		c.remember(r.SQL, statement)
	case class.In(sqltext.Set, sqltext.Begin):
		c.strict = c.strict || keepsSnapshot(r.SQL)
	case class == sqltext.Discard && sqltext.Has(statement, "all"), sqltext.Has(statement, "pg_advisory_unlock_all"):
		c.locks.Store(0)
	case tempFunction(statement) != "":
		if body := slices.IndexFunc(statement, func(t sqltext.Token) bool { return t.Is("as") }); body >= 0 {
			c.functions[tempFunction(statement)] = sqltext.At(statement, body+1).Value()
		}
		return
	case statement[0].Is("drop"): // so the temporary table was a request's own
		c.setup = slices.DeleteFunc(c.setup, isTempSetup)
	default:
		c.countLocks(statement, answer)
	}
	switch sets := setsSession(statement) || r.weight <= lookup && sqltext.Has(statement, "set_config"); {
	case c.initial == nil && (sets || createsTemp(statement)):
		c.setup = append(c.setup, r.SQL)
	case sets, sqltext.Has(statement, "set_config", "temp", "temporary", "pg_temp", "hold"):
		c.altered = true
	}
}

func setsSession(statement tokens) bool {
	return sqltext.Classify(statement) == sqltext.Set && !sqltext.At(statement, 1).Is("local", "transaction")
}

func (s *session) remember(sql string, set tokens) {
	if name := condition(set); name != "" {
		s.settings[name] = sql
		if strings.Trim(set[len(set)-1].Text, "'") == "0" { // no timeout
			delete(s.settings, name)
		}
	}
}

func (c *client) countLocks(statement tokens, answer worker.Answer) {
	for _, token := range statement {
		switch function, ok := sqltext.AdvisoryFunction(token.Value()); {
		case !ok || !isName(token) || function.Xact || refused(answer):
		case !function.Unlocks:
			c.locks.Add(1)
		case c.locks.Load() > 0:
			c.locks.Add(-1)
		}
	}
}

func refused(answer worker.Answer) bool {
	return len(answer.Rows) == 1 && len(answer.Rows[0]) == 1 && answer.Rows[0][0].Text == "false"
}

// use notes that a request has sent a statement that matters.
func (s *session) use(r *request) {
	if s.used = true; s.initial == nil && r.weight == work && !slices.ContainsFunc(r.statements, createsTemp) {
		s.initial = maps.Clone(s.settings)
	}
}

// clean puts a pooled connection back as its pool set it up, so that no schedule depends on an
// earlier one. Its prepared statements stay, since the driver remembers them.
func (c *client) clean(ctx context.Context) error {
	return c.Exec(ctx, func() (statements []string) {
		if c.used {
			statements = append(statements, "DISCARD SEQUENCES")
		}
		if c.initial != nil && (c.altered || c.used && slices.ContainsFunc(c.setup, isTempSetup)) {
			statements = slices.Concat(statements, []string{"CLOSE ALL; DISCARD TEMP; RESET ROLE; RESET ALL"}, c.setup)
			c.settings = maps.Clone(c.initial)
		}
		c.used, c.altered = false, false
		return statements
	})
}

func isTempSetup(sql string) bool { return createsTemp(sqltext.Tokens(sql)) }
