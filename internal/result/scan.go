package result

// Task is one of the sessions, commands or requests that a scan pairs.
type Task struct {
	Number   int    `json:"number"` // from 1
	Name     string `json:"name"`
	Strategy string `json:"strategy"`
	Alone    Alone  `json:"alone"`
	Reason   string `json:"reason,omitempty"` // how it fails
}

// Alone is what a task does when nothing races it.
type Alone string

// What a task may do alone.
const (
	Writes        Alone = "writes"
	WritesNothing Alone = "writes nothing"
	Fails         Alone = "fails"
)

// Pairing says which two tasks a result is about.
type Pairing struct {
	Pair      [2]int    `json:"pair"` // their numbers, the lower first
	PairNames [2]string `json:"pair_names"`
	// Finding is the same for the broken pairs of a scan that show one race. The worst is 1.
	Finding int `json:"finding,omitempty"`
	// Check is the command that checks this pair alone, ready to paste.
	Check string `json:"check,omitempty"`
}
