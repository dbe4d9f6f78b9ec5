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

	text       string
	class      sqltext.Class // of its first statement
	several    bool          // it has more than one
	things     things
	touches    []touch
	writes     []write
	everything bool // it conflicts with every step
	untraced   bool // after it, plans and reported rows cannot be relied on
	misplanned bool // its plan on racedemo's connection may not show what it does on a worker's
	compound   bool // its count of rows says little about what it locks
	asksLocks  bool // it takes locks by name: FOR UPDATE, LOCK TABLE, advisory
	manyTables bool
	upserts    bool // it has an ON CONFLICT
	defaults   bool // an update may assign a column's default
	catches    bool // a function may undo a part of its work and go on
	deferrable bool // some of its checks may be left for the commit

	listens, notifies bool
	advisoryCalls     int
	hiddenAdvisory    bool // it uses an advisory lock that its plan does not show

	level          sqltext.Level // the isolation level that it names
	setsLevel      bool          // it sets one through a setting, perhaps to a value that it does not show
	ownTransaction bool          // it is a SET TRANSACTION, whose level ends with the transaction

	flow
	objects
}

func (s *Statement) changesRows() bool { return len(s.writes) > 0 || s.Unknown }

// HasParts reports whether a run that affected so many rows wrote or locked more than
// one row or ran more than one statement, so that others could act in between.
func (s *Statement) HasParts(rows int64) bool {
	return len(s.Functions) > 0 || s.changesRows() && (rows > 1 || s.compound) || s.LockingQuery && rows > 1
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
	return s.asksLocks && (rows > 1 || s.compound || s.changesRows() || s.manyTables || len(s.Functions) > 0)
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
	a.text, a.Shape = sql, shape(tokens)
	statements := sqltext.Statements(sql)
	a.class, a.several, a.compound = sqltext.Classify(tokens), len(statements) > 1, len(statements) > 1
	for _, statement := range statements {
		a.statement(statement)
	}
	if a.Unknown {
		a.dynamic(sql)
	}
	a.LockingQuery = !a.several && a.class == sqltext.Query && a.asksLocks && !a.changesRows()
	a.Fetches = a.Fetches && !a.several
	c.analysed[sql] = a.finish()
	return c.analysed[sql]
}

func (a *analysis) statement(tokens []sqltext.Token) {
	switch class := sqltext.Classify(tokens); class {
	case sqltext.Commit, sqltext.Rollback, sqltext.Constraints:
		if a.Local, a.Releases = false, true; class != sqltext.Rollback {
			a.Functions = append(a.Functions, a.catalog.deferred()...)
		}
	case sqltext.Begin, sqltext.Savepoint, sqltext.Show, sqltext.Set, sqltext.Deallocate, sqltext.Close:
		for _, token := range tokens {
			a.setting(token)
		}
		a.ownTransaction = at(tokens, 1).Is("transaction")
		// Drivers ask for the style that racedemo uses anyway.
		a.untraced = a.untraced && !strings.Contains(strings.ToUpper(at(tokens, 3).Text), "ISO")
	case sqltext.Listen, sqltext.Notify:
		a.useChannels(class == sqltext.Notify)
	case sqltext.Discard:
		a.Local, a.Advisory, a.hiddenAdvisory = false, true, true
	case sqltext.Do:
		a.Local, a.compound = false, true
		for i, token := range tokens {
			if token.Kind == sqltext.String {
				a.scanAt(place{scope: inner}, token.Value(), true)
			}
			a.Unknown = a.Unknown || token.Is("language") && at(tokens, i+1).Value() != "plpgsql"
		}
	case sqltext.Query, sqltext.Write, sqltext.Call, sqltext.Lock, sqltext.Declare:
		if a.Local = false; class == sqltext.Declare {
			a.Declares, a.Holds, a.deferrable, a.picksRows = true, true, true, true // WITH HOLD runs the query at the commit
		}
		a.compound = a.compound || tokens[0].Is("with")
		a.scan(tokens, false)
		a.scanAt(place{scope: inner}, a.catalog.Ambient, false)
	default:
		a.Local, a.Fetches = false, class == sqltext.Fetch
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

var at = sqltext.At
