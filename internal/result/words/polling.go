package words

import "fmt"

// Until is the condition of an \until, with the values of its variables, and its answer.
func Until(condition string, holds bool) string {
	if holds {
		return "until " + condition + ": yes"
	}
	return "until " + condition + ": not yet"
}

// Notified is the answer to a \wait.
func Notified(notified bool) string {
	if notified {
		return "notified"
	}
	return "no notification yet"
}

// AllListen says why the workers of a free run are stuck in a \wait.
const AllListen = "workers wait for ever for a notification that nobody is left to send"

// Listens says that a worker is stuck in a \wait.
func Listens(worker, channel string, inTransaction bool) string {
	if inTransaction {
		return fmt.Sprintf("%s waits for ever on channel %s: no notification is delivered inside a transaction", worker, channel)
	}
	return fmt.Sprintf("%s waits for ever on channel %s: nobody is left to notify it", worker, channel)
}
