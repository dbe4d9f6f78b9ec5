// Package words has the sentences that results carry, in JSON too: what a
// worker did between steps, where a statement paused, and why workers are stuck.
// The layers that fill in a result call it, and word nothing themselves.
package words

import (
	"fmt"
	"time"
)

// Why a worker starts a new attempt.
const (
	StartsAgain = "starts again"
	RollsBack   = "rolls back and starts again"
	TriesAgain  = "tries again"
)

// Decides is a condition, with the values of its variables, and its answer.
func Decides(condition string, holds bool) string {
	if holds {
		return "if " + condition + ": yes"
	}
	return "if " + condition + ": no"
}

// Sets is an assignment to a variable.
func Sets(name, value string) string { return "set " + name + " = " + value }

// Works is slow application work.
func Works(d time.Duration) string { return "works for " + d.String() }

// Catches is an SQL error that the worker handles.
func Catches(sqlState string) string { return "catches " + sqlState }

// Fails is a worker's own report that what it read is wrong.
func Fails(text string) string { return "fails: " + text }

// Effect is something done outside the database.
func Effect(name string) string { return "effect: " + name }

// MissesEffect is an effect that a crash came before.
func MissesEffect(name string) string { return "never reaches effect: " + name }

// Why the workers of a free run are stuck.
const (
	AllPoll = "workers poll for ever: nobody is left who could change what they find"
	AllWait = "workers wait for ever for a lock that nobody is left to release"
)

// Polls says that a worker is stuck in a loop.
func Polls(worker string) string {
	return worker + " polls for ever: nobody is left who could change what it finds"
}

// Waits says that a worker is stuck behind a lock.
func Waits(worker, holder string) string {
	return fmt.Sprintf("%s waits for ever for a lock that %s never releases", worker, holder)
}
