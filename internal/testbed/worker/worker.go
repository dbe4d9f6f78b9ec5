// Package worker is the contract between what runs SQL (a race file's sessions,
// or a user's program behind the proxy) and what paces it (a free run, or the
// scheduler). A worker announces each step and takes it when told.
package worker

import (
	"context"
	"errors"
	"time"

	"racedemo/internal/result"
)

// Group is the workers of one strategy on one database.
type Group interface {
	// Slots is how many workers can be at work at once.
	Slots() int
	// Describe says what is known about a worker before it runs.
	Describe(number int) Profile
	// Work runs one worker to its end. It returns what the worker did wrong, if
	// anything. When the pacer fails or ctx ends, it drops the worker's
	// connections and returns that error; after ErrCrash, only once the server
	// has released their locks.
	Work(ctx context.Context, role Role, pacer Pacer) (*result.Violation, error)
	// Reset makes the slots as good as new. No worker is at work.
	Reset(ctx context.Context, seed uint64) error
	Close()
}

// Role is what one worker is given.
type Role struct {
	Number int // from 1
	Slot   int // from 0; no two workers use a slot at once
	Seed   uint64
}

// Profile is what is known about a worker before it runs.
type Profile struct {
	Name string // such as "buyer"
	// Twin is the first worker that behaves exactly as this one does, which may be itself.
	Twin int
	// Random means that what the worker does depends on the seed.
	Random bool
	// Seeded means that SQL's own random() follows the seed on its connection.
	Seeded bool
	// Sources holds the statements that it may send, where they are known.
	Sources []string
	// Decides names the variables whose values it acts on outside SQL, other than by testing for NULL.
	Decides []string
	// StartsAlone means that how far it gets depends on who has started before it, so workers start in order.
	StartsAlone bool
	// Restarts means that after a deadlock it starts again from the top, remembering nothing.
	Restarts bool
	// Effects is how many effects it may have.
	Effects int
}

// Pacer tells one worker when to act, and hears what it did.
type Pacer interface {
	// Await announces the next step and returns when it is to be taken.
	Await(Step) (Order, error)
	// Report gives the answer to the step, once the server has released whatever
	// locks it is going to release.
	Report(Answer)
	// Note records what the application did between steps.
	Note(kind result.NoteKind, text string)
	// Effect does something that no rollback undoes.
	Effect(name string) error
	// Sleep stands for slow application work.
	Sleep(time.Duration) error
	// Retry says that the next step starts a new attempt. The SQLSTATE is that
	// of the error behind it, if there was one.
	Retry(sqlState string) error
}

// Step is what a worker is about to send.
type Step struct {
	Kind   result.StepKind // Statement or Commit
	SQL    string          // with its values, for people
	Source string          // as written, for working out what it can touch
	Query  Query           // as the server gets it, before any Reword
	File   string          // the race file that Line is in; empty for a program
	Line   int
	PID    uint32 // the backend that will run it
	// InTransaction means that the worker has a transaction open.
	InTransaction bool
	// Continues means that it was sent together with the previous step, in one string or pipeline.
	Continues bool
	// Channel is set when the step takes a notification from that channel.
	Channel string
}

// Order says how to take a step.
type Order struct {
	// Hold asks for an autocommit statement's commit to be announced as a step of its own.
	Hold bool
	// Block lets a step wait for its notification. Otherwise the worker polls for it.
	Block bool
	// Idle means that the step is taken only because no other worker can move.
	Idle bool
	// Reword, if set, turns the statement into one with the same result that can be paused.
	Reword func(sql string) string
}

// Answer is what the server said to a step.
type Answer struct {
	// SQL replaces the step's, if its values were not known when it was announced.
	SQL      string
	Tag      string
	Rows     []result.Row // at most MaxRows
	RowCount int64
	SQLState string
	Error    string
	Detail   string
	// Changes holds the rows that it wrote, also when it then failed.
	Changes Changes
}

// MaxRows is how many rows of an answer are kept.
const MaxRows = 10

// The SQLSTATEs with which PostgreSQL asks for a transaction to be tried again.
const (
	SerializationFailure = "40001"
	Deadlock             = "40P01"
)

// ErrRestart, from Reset, means that the group cannot be used again, and needs a new testbed.
var ErrRestart = errors.New("the workers must be started again")

// The SQLSTATEs of a statement that gives up, or is made to.
const (
	LockNotAvailable = "55P03" // NOWAIT or lock_timeout
	QueryCanceled    = "57014" // statement_timeout or a cancel request
)

// ErrCrash is how a pacer tells a worker to die.
var ErrCrash = errors.New("the worker was killed")

// Effects counts what workers did outside the database.
type Effects map[Effect]int

// Effect is one row of the table effects.
type Effect struct {
	Name   string
	Worker int
}
