package result

// Outcome is how an answer to an exercise did.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "pass"
	NotPassed Outcome = "fail"
	Undecided Outcome = "inconclusive"
	Ungraded  Outcome = "error" // the file has a mistake
)

// Grade is what came of one answer to an exercise.
type Grade struct {
	File     string
	Exercise string // empty if the file names none
	Number   int    // the exercise's place in its course, from 1
	Outcome  Outcome
	// Reason says why, in its first line. Further lines are advice.
	Reason string
	// Cause is the first line of Reason, without anything that differs from learner to learner.
	Cause string
}
