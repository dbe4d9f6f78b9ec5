// Package race reads race files: the one format for built-in scenarios and for
// users' own bugs.
package race

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
)

// File is a parsed race file.
type File struct {
	Name        string // a scenario's name or a file's path, as typed
	Title       string // the first line of the opening comment
	Description string // the rest of it
	Params      []Param
	Check       Size
	Bench       Size
	Strategies  []*Strategy // at least one

	source   *source
	includes fs.FS
}

// Param is a value that every section can read.
type Param struct {
	Name    string
	Default expr.Value
	Help    string
}

// Size is what a @check or @bench line sets.
type Size struct {
	Workers int // 0 when not given
	Params  map[string]expr.Value
}

// Strategy is one way to write the code. It holds what the file gives every
// strategy as well as its own, so it can be run by itself.
type Strategy struct {
	Pos      Pos
	Name     string
	About    string         // the comment under the directive
	Expect   result.Verdict // empty, Broken or Safe
	Crash    bool
	Serial   bool // it has a @serial
	Ignores  []Ignore
	Setup    []*Statement
	OwnSetup []*Statement // the end of Setup, which is not shared
	Nevers   []Never
	Show     *Statement // may be nil
	Sessions []*Session // may be empty, when a program is the worker
}

// Never is a rule: its query selects rows that must not exist.
type Never struct {
	Pos   Pos
	Text  string
	Query *Statement
}

// Session is what one worker does.
type Session struct {
	Pos   Pos
	Name  string
	Retry []string // SQLSTATEs
	Catch []string
	Body  []Command
}

// Command is one item of a session: *Statement, *If, *Set, *Sleep, *Wait, *Retry, *Fail or *Effect.
type Command interface{ Position() Pos }

// Statement is one SQL statement, without its semicolon.
type Statement struct {
	Pos
	SQL   string // as written
	Parts []Part // SQL, cut at its variables
	Gset  bool
	// Prefix goes before the column names that \gset stores.
	Prefix string
	// Until, if set, has the statement sent again and again until it holds.
	Until *Until
	// Included marks a statement that came through \i or \ir, or in a pasted dump.
	Included bool
	// CopyData holds the rows that follow COPY ... FROM stdin, and is nil otherwise.
	CopyData []byte

	names []string // what its session may set, to suggest for an unknown variable
}

// Part is a run of SQL or, when Variable is set, one variable.
type Part struct {
	SQL      string
	Variable string
	AsText   bool // written :'name'
}

// If runs the first branch whose condition is true.
type If struct {
	Pos
	Branches []Branch
}

// Branch is an \if, an \elif or, with no condition, an \else.
type Branch struct {
	Pos
	Condition *expr.Expr
	Body      []Command
}

// Set computes a variable.
type Set struct {
	Pos
	Name  string
	Value *expr.Expr
}

// Sleep stands for slow application work that lasts Amount times Unit.
type Sleep struct {
	Pos
	Amount *expr.Expr
	Unit   time.Duration
}

// Until is the condition that ends a statement's polling.
type Until struct {
	Pos
	Condition *expr.Expr
}

// Wait takes a notification from a channel, and waits for one if none has arrived.
type Wait struct {
	Pos
	Channel string
}

// Retry rolls back and starts the session again.
type Retry struct{ Pos }

// Fail says that what the worker read is wrong.
type Fail struct {
	Pos
	Text string
}

// Effect is something outside the database that no rollback undoes.
type Effect struct {
	Pos
	Name string
}

// Pos is a place in a race file or in a file that it includes.
type Pos struct {
	File string
	Line int
}

// Position returns p, so that whatever embeds a Pos is a Command.
func (p Pos) Position() Pos { return p }

// Source is "file:line".
func (p Pos) Source() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Errorf reports a mistake at p. The format may wrap an error with %w.
func (p Pos) Errorf(format string, args ...any) error {
	return &Mistake{Pos: p, Err: fmt.Errorf(format, args...)}
}

// ErrEmptySession is the Mistake of a session with nothing in it.
var ErrEmptySession = errors.New("does nothing")

// Mistake is an error in a race file. It is never a verdict.
type Mistake struct {
	Pos Pos
	Err error
}

func (m *Mistake) Error() string {
	return fmt.Sprintf("%s:%d: %v", m.Pos.File, m.Pos.Line, m.Err)
}

func (m *Mistake) Unwrap() error { return m.Err }

// SessionOf is what a worker does: workers, counted from 1, take the sessions in turn.
func SessionOf(sessions []*Session, worker int) *Session { return sessions[(worker-1)%len(sessions)] }

// HasRules reports whether the strategy says what must not happen, with a @never or a \fail.
func (s *Strategy) HasRules() bool {
	for _, session := range s.Sessions {
		for command := range Walk(session.Body) {
			if _, ok := command.(*Fail); ok {
				return true
			}
		}
	}
	return len(s.Nevers) > 0
}
