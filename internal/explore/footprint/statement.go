package footprint

import (
	"hash/fnv"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// Statement is what can be told about a statement without running it.
type Statement struct {
	// Shape is the same for statements that differ only in their values.
	Shape uint64
	// Local means that no other worker can tell when it ran, as with BEGIN or SET.
	Local bool
	// LockingQuery means that it is one SELECT, which asks for locks and writes no table.
	LockingQuery bool
	// Declares means that it opens a cursor, and Fetches that it runs one further.
	Declares, Fetches bool
	// Releases means that it may end a transaction or a part of one.
	Releases bool
	// Holds means that it leaves work or locks for a commit to finish.
	Holds bool
	// Unknown means that it may change anything, the schema included.
	Unknown bool
	// Skips means that it may give up on a row or table lock rather than wait,
	// and Tries that it may give up on an advisory one.
	Skips, Tries bool
	// Shares means that it may ask for a shared row or advisory lock.
	Shares bool
	// Timed means that it sets a timeout, so a later wait may end by itself.
	Timed bool
	// Random means that it may choose by SQL's random().
	Random bool
	// ReadsLocks means that it looks at who holds which lock.
	ReadsLocks bool
	// Advisory means that it takes or releases an advisory lock.
	Advisory bool
	// Read lists the relations that it may read.
	Read []*Relation
	// Written lists the tables and sequences that it may change.
	Written []*Relation
	// Locked lists the tables whose rows it may lock or change.
	Locked []*Relation
	// Functions lists the volatile functions with SQL in them that it may run, triggers included.
	Functions []*Function

	footprint  Footprint // while it runs
	published  Footprint // when its transaction commits
	level      level     // the isolation level that it names
	begins     bool
	clock      bool // it reads the time
	timely     bool // it may act on a time that it reads or finds stored
	compound   bool // its count of rows says little about what it locks
	writes     bool
	asksLocks  bool // it takes locks by name: FOR UPDATE, LOCK TABLE, advisory
	manyTables bool
}

// level orders the isolation levels.
type level int

const (
	readCommitted level = iota
	repeatableRead
	serializable
)

func levelIn(text string) level {
	switch text = strings.ToLower(text); {
	case strings.Contains(text, "serializable"):
		return serializable
	case strings.Contains(text, "repeatable"):
		return repeatableRead
	}
	return readCommitted
}

// HasParts reports whether a run that affected so many rows wrote or locked more than
// one row or ran more than one statement, so that others could act in between.
func (s *Statement) HasParts(rows int64) bool {
	return len(s.Functions) > 0 || s.writes && (rows > 1 || s.compound) || s.LockingQuery && rows > 1
}

// LocksRowByRow reports whether it is a query that takes one lock for each row
// that it returns, and no others.
func (s *Statement) LocksRowByRow() bool {
	return s.LockingQuery && !s.compound && !s.manyTables && !s.Advisory && len(s.Functions) == 0 &&
		len(s.Read) == 1 && s.Read[0].Kind == "r"
}

// TakesSeveralLocks reports whether a run that affected so many rows may have
// asked for more than one lock by name.
func (s *Statement) TakesSeveralLocks(rows int64) bool {
	return s.asksLocks && (rows > 1 || s.compound || s.writes || s.manyTables || len(s.Functions) > 0)
}

// GivesUp reports whether it may give up on a lock rather than wait.
func (s *Statement) GivesUp() bool { return s.Skips || s.Tries }

// Defers reports whether some of its work may be left for the commit.
func (s *Statement) Defers() bool {
	return slices.ContainsFunc(s.Functions, func(f *Function) bool { return f.Deferred })
}

// deferred lists the functions that a commit may run. What they touch is
// already in the footprints of the statements that queued them.
func (c *Catalog) deferred() []*Function {
	a := newAnalysis(c)
	for _, function := range c.Functions {
		if function.Deferred {
			a.call(function)
		}
	}
	return a.finish().Functions
}

// Analyse reads a statement, or several with semicolons between them.
func (c *Catalog) Analyse(sql string) *Statement {
	if s, ok := c.analysed[sql]; ok {
		return s
	}
	// A program may write a new value into its SQL each time.
	const remembered = 2000
	if len(c.analysed) == remembered {
		clear(c.analysed)
	}
	tokens := sqltext.Tokens(sql)
	a := newAnalysis(c)
	a.Shape = shape(tokens)
	statements := sqltext.Statements(sql)
	a.compound = len(statements) > 1
	for _, statement := range statements {
		a.statement(statement)
	}
	if a.Unknown {
		a.dynamic(sql)
	}
	a.LockingQuery = len(statements) == 1 && tokens[0].Is("select", "with", "(") && a.asksLocks && !a.writes && !a.Unknown
	a.Fetches = a.Fetches && len(statements) == 1
	c.analysed[sql] = a.finish()
	return c.analysed[sql]
}

func (a *analysis) statement(tokens []sqltext.Token) {
	first, second := tokens[0], at(tokens, 1)
	switch {
	case first.Is("commit", "end", "rollback", "abort") && !second.Is("prepared"), first.Is("set") && second.Is("constraints"):
		a.Local, a.Releases = false, true
		if !first.Is("rollback", "abort") {
			a.Functions = append(a.Functions, a.catalog.deferred()...)
		}
	case first.Is("begin", "start", "savepoint", "release", "show", "set", "reset", "deallocate", "close", "listen", "unlisten", "notify"):
		a.begins = a.begins || first.Is("begin", "start")
		for _, token := range tokens {
			a.setting(token)
		}
	case first.Is("discard"):
		a.Local = false
		a.useAdvisory()
	case first.Is("do"):
		a.Local, a.compound = false, true
		for i, token := range tokens {
			if token.Kind == sqltext.String {
				a.scan(sqltext.Tokens(token.Value()), true)
			}
			a.Unknown = a.Unknown || token.Is("language") && at(tokens, i+1).Value() != "plpgsql"
		}
	case first.Is("select", "with", "values", "table", "(", "insert", "update", "delete", "merge", "call", "lock", "declare"):
		a.Local = false
		if first.Is("declare") {
			a.Declares, a.Holds = true, true // WITH HOLD runs the query at the commit
		}
		a.compound = a.compound || first.Is("with")
		a.scan(tokens, false)
		a.scan(sqltext.Tokens(a.catalog.Ambient), false)
	default:
		a.Local, a.Fetches = false, first.Is("fetch", "move")
		a.reshape(tokens)
	}
}

func shape(tokens []sqltext.Token) uint64 {
	hash := fnv.New64a()
	for _, token := range tokens {
		if token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName {
			// Drivers number their savepoints and cursors afresh on each run.
			name, _, _ := strings.Cut(strings.Map(digitsToSpace, token.Value()), " ")
			hash.Write([]byte(name + " "))
		}
	}
	return hash.Sum64()
}

func digitsToSpace(r rune) rune {
	if r >= '0' && r <= '9' {
		return ' '
	}
	return r
}

// at is the token at i, or an empty one.
func at(tokens []sqltext.Token, i int) sqltext.Token {
	if i < 0 || i >= len(tokens) {
		return sqltext.Token{}
	}
	return tokens[i]
}
