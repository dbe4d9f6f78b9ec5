package words

import (
	"fmt"
	"time"
)

// Notes on a bench.
const (
	NoFsync = "The private server does not fsync, so these figures are too high, most of all where a lock is held through a commit. " +
		"Use --dsn for your own server's."
	BenchVerdicts = "Verdicts come from the load and from a short search at the size that check uses."
)

// FoundBySearch says what broke a bench, and follows the words "found by".
func FoundBySearch(workers int) string {
	return fmt.Sprintf("a search at the size that check uses (workers=%d), not by the load", workers)
}

// ShortDeadlockTimeout is a note on a free run that had deadlocks.
func ShortDeadlockTimeout(timeout time.Duration) string {
	return fmt.Sprintf("deadlock_timeout is shortened to %s here. By default each deadlock stalls its workers for 1s.", timeout)
}

// TimeRanOut is why a result is inconclusive.
func TimeRanOut(timeout time.Duration) string {
	return fmt.Sprintf("time ran out after %s; --timeout allows more", timeout)
}
