package sqltext

import (
	"slices"
	"strings"
)

// Class is what kind of statement something is, going by its first words.
type Class int

// The classes.
const (
	Other       Class = iota // not SQL that racedemo knows
	Query                    // SELECT, VALUES, TABLE, and WITH, which may also write
	Write                    // INSERT, UPDATE, DELETE, MERGE
	Copy                     // COPY
	Call                     // CALL
	Do                       // DO
	Lock                     // LOCK TABLE
	Begin                    // BEGIN, START TRANSACTION
	Commit                   // COMMIT, END
	Rollback                 // ROLLBACK, ABORT, also to a savepoint
	Savepoint                // SAVEPOINT, RELEASE
	TwoPhase                 // PREPARE TRANSACTION, COMMIT PREPARED, ROLLBACK PREPARED
	Constraints              // SET CONSTRAINTS
	Set                      // SET, RESET
	Show                     // SHOW
	Listen                   // LISTEN, UNLISTEN
	Notify                   // NOTIFY
	Declare                  // DECLARE
	Fetch                    // FETCH, MOVE
	Close                    // CLOSE
	Deallocate               // DEALLOCATE
	Discard                  // DISCARD
	DDL                      // changes the schema or privileges, or works on a table as a whole
)

var classes = map[string]Class{
	"select": Query, "with": Query, "values": Query, "table": Query, "(": Query,
	"insert": Write, "update": Write, "delete": Write, "merge": Write,
	"copy": Copy, "call": Call, "do": Do, "lock": Lock,
	"begin": Begin, "start": Begin, "commit": Commit, "end": Commit, "rollback": Rollback, "abort": Rollback,
	"savepoint": Savepoint, "release": Savepoint, "set": Set, "reset": Set, "show": Show,
	"listen": Listen, "unlisten": Listen, "notify": Notify,
	"declare": Declare, "fetch": Fetch, "move": Fetch, "close": Close, "deallocate": Deallocate, "discard": Discard,
	"create": DDL, "alter": DDL, "drop": DDL, "truncate": DDL, "refresh": DDL, "grant": DDL, "revoke": DDL, "comment": DDL,
	"analyze": DDL, "vacuum": DDL, "cluster": DDL, "reindex": DDL, "import": DDL, "security": DDL, "reassign": DDL,
}

// Classify says what kind of statement the tokens start with.
func Classify(statement []Token) Class {
	first, second := At(statement, 0), At(statement, 1)
	switch {
	case first.Kind != Word && first.Kind != Symbol:
		return Other
	case first.Is("commit", "rollback") && second.Is("prepared"), first.Is("prepare") && second.Is("transaction"):
		return TwoPhase
	case first.Is("set") && second.Is("constraints"):
		return Constraints
	}
	return classes[first.Value()]
}

// In reports whether c is one of the classes.
func (c Class) In(classes ...Class) bool { return slices.Contains(classes, c) }

// TakesSnapshot reports whether running or preparing such a statement fixes its transaction's snapshot.
func (c Class) TakesSnapshot() bool {
	return !c.In(Begin, Commit, Rollback, Savepoint, Constraints, Set, Show, Lock, Listen, Notify)
}

// TakesParameters reports whether PostgreSQL accepts $1 in such a statement.
func (c Class) TakesParameters() bool { return c.In(Query, Write, Call) }

// Level is an isolation level. A higher one is stricter.
type Level int

// The levels.
const (
	ReadCommitted Level = iota
	RepeatableRead
	Serializable
)

// LevelIn is the strictest level that some text names.
func LevelIn(text string) Level {
	switch text = strings.ToLower(text); {
	case strings.Contains(text, "serializable"):
		return Serializable
	case strings.Contains(text, "repeatable"):
		return RepeatableRead
	}
	return ReadCommitted
}

// Advisory describes one of PostgreSQL's advisory lock functions.
type Advisory struct {
	Unlocks bool
	Tries   bool // it returns false rather than wait
	Shared  bool
	Xact    bool // the lock ends with the transaction
}

// AdvisoryFunction describes the function with that name, if it is about advisory locks.
func AdvisoryFunction(name string) (Advisory, bool) {
	tries := strings.HasPrefix(name, "pg_try_advisory_")
	if !tries && !strings.HasPrefix(name, "pg_advisory_") {
		return Advisory{}, false
	}
	return Advisory{
		Unlocks: strings.Contains(name, "_unlock"), Tries: tries,
		Shared: strings.HasSuffix(name, "_shared"), Xact: strings.Contains(name, "_xact_"),
	}, true
}

// At is the token at i, or an empty one.
func At(tokens []Token, i int) Token {
	if i < 0 || i >= len(tokens) {
		return Token{}
	}
	return tokens[i]
}
