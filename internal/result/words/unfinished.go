package words

import "fmt"

// Why a schedule could not be run to its end. These and the functions below are the reasons for an inconclusive verdict.
const (
	PoolExhausted       = "every request was waiting for a connection from the application's pool; give it more connections"
	EarlierRequestHarms = "after a request that comes before the pair, the application had to be restarted"
)

// StillRetrying is a worker whose loop has no end in sight.
func StillRetrying(worker string, attempts int) string {
	return fmt.Sprintf("%s was still retrying, and changing rows, after %d attempts", worker, attempts)
}

// RetriesWithoutSQL is a loop that the scheduler cannot step.
func RetriesWithoutSQL(worker int) string {
	return fmt.Sprintf("worker %d retries again and again without sending any SQL", worker)
}

// TooManySteps is a schedule that went past the limit.
func TooManySteps(limit int) string {
	return fmt.Sprintf("one schedule went on for more than %d steps", limit)
}

// Diverged says that the same start of a schedule, which may be empty, had different sequels.
func Diverged(schedule string) string {
	where := "from the start"
	if schedule != "" {
		where = "after the steps " + schedule
	}
	return "the workers did not repeat themselves: " + where + " they went on differently from one run to the next, " +
		"so not every schedule could be reached. " +
		"Code that depends on the time, on random ids, on transaction ids or on other sessions can do that; try racedemo run"
}
