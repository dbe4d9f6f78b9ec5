package words

import (
	"fmt"
	"time"
)

// LeavesTransaction is a reason for an inconclusive verdict.
const LeavesTransaction = "the application leaves a transaction open after it has answered"

// ChangedAtStart is a note on a report.
const ChangedAtStart = "The application changed rows as it started. The starting state is what @setup and it left together."

// SQLOutsideRequests is a reason for an inconclusive verdict.
const SQLOutsideRequests = "the application sends SQL outside its requests, as a background job does, and that cannot be scheduled"

// NeverIdle is a reason for an inconclusive verdict.
const NeverIdle = "the application keeps sending SQL, or keeps a transaction open, while it has no request to serve"

// ExitStatusFails is a note on a report.
const ExitStatusFails = "The exit status counts as a failure. If a refusal such as \"sold out\" is a right answer, " +
	"name its status with --ok-exit (curl -f exits with 22 for any HTTP status from 400 up)."

// CurlIgnoresStatus is a note on a report.
const CurlIgnoresStatus = "Without -f, curl exits with 0 whatever the HTTP status, so a request that failed counts as a success."

// UnexplainedSQL is a reason for an inconclusive verdict.
const UnexplainedSQL = "the program sends SQL at times that no answer explains, as a background job or a timer does, and that cannot be scheduled"

// TooManyLateConnections is a reason for an inconclusive verdict.
const TooManyLateConnections = "the application uses too many connections at once"

// LeavesProcess is a reason for an inconclusive verdict.
func LeavesProcess(program string) string {
	return program + " leaves a process running when it exits, whose SQL cannot be scheduled"
}

// SlowExit is a note on a report.
func SlowExit(program string) string {
	return program + " takes seconds to exit after its last statement, and every schedule waits for that. Does it leave a pool open?"
}

// ExitsEarly is a reason for an inconclusive verdict.
func ExitsEarly(program string) string {
	return program + " still has SQL under way when it exits, and that cannot be scheduled"
}

// SendsDifferent is a reason for an inconclusive verdict.
func SendsDifferent(program, once, again string) string {
	return fmt.Sprintf("%s sends different statements under the same schedule: after the same answers it once went on to %s, and once to %s", program, once, again)
}

// SentNothing is a reason for an inconclusive verdict.
func SentNothing(name string, number int) string {
	return fmt.Sprintf("%s %d ended without sending any SQL, which it did send when run alone", name, number)
}

// IgnoredError is a note on a report.
func IgnoredError(status int, message string) string {
	return fmt.Sprintf("A worker ended on an SQL error and still exited with %d, which counts as a success: %s.", status, message)
}

// ProgramFailed is a violation.
func ProgramFailed(program string, status error) string {
	return fmt.Sprintf("%s failed with %s", program, status)
}

// ProgramPolls is a note on a report.
func ProgramPolls(attempts int) string {
	return fmt.Sprintf("The program polls: it made %d attempts with the same answers. It was held between attempts until another "+
		"worker had moved, so what it does when it gives up may not have been tried.", attempts)
}

// NeverConnected is a reason for an inconclusive verdict.
func NeverConnected(program string, after time.Duration) string {
	return fmt.Sprintf("%s stalled on something outside the database: "+
		"after %s it had not connected to the one in DATABASE_URL, PG* and DB_*", program, after)
}

// StallsAlone is a reason for an inconclusive verdict.
func StallsAlone(program string, silent time.Duration) string {
	return fmt.Sprintf("%s stalled on something outside the database: run alone, it neither sent SQL nor ended for %s", program, silent)
}

// Stalls is a reason for an inconclusive verdict.
func Stalls(program string, silent time.Duration) string {
	return fmt.Sprintf("%s stalled on something outside the database, such as a lock that another worker holds: "+
		"it neither sent SQL nor ended for %s", program, silent)
}

// PoolRanOut is a note on a report.
func PoolRanOut(size int) string {
	return fmt.Sprintf("The application's pool ran out of its %d connections. Orders that need more at once were not tried.", size)
}

// TooManyConnections is a reason for an inconclusive verdict.
func TooManyConnections(program string, most int) string {
	return fmt.Sprintf("%s uses more than %d connections at once, so not every order of its statements can be tried", program, most)
}

const moreThreads = "give it more threads or processes, and its pool more connections"

// OneAtATime is a reason for an inconclusive verdict.
const OneAtATime = "the server handles one request at a time, so requests never overlapped; " + moreThreads

// NeverOverlapped is the same for a server that handles a few.
func NeverOverlapped(handled, workers int) string {
	return fmt.Sprintf("the server handles only %d requests at a time, so %d never overlapped; %s", handled, workers, moreThreads)
}

// AfterError adds to a program's failure the last SQL error that it got.
func AfterError(failure, message string) string { return failure + " after the error: " + message }

// NotAllScheduled turns the reason for an inconclusive verdict into a note on a broken one.
func NotAllScheduled(reason string) string { return "Not every statement was paced: " + reason + "." }

// OwnTimeLimit is a reason for an inconclusive verdict.
func OwnTimeLimit(program string, waited time.Duration) string {
	return fmt.Sprintf("%s seems to have met a time limit of its own, after racedemo kept it waiting for %s; raise that limit for the check", program, waited)
}
