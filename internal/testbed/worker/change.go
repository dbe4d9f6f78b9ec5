package worker

// Query is a statement with its parameters, as the server gets it.
type Query struct {
	SQL     string
	Types   []uint32 // may be short, or 0, where the server is left to choose
	Formats []int16
	Values  [][]byte
}

// ChangeCode is the SQLSTATE of the notices in which racedemo's own triggers
// report each row that a statement writes. A program must never be shown one.
const ChangeCode = "RD001"

// maxChanges bounds what is kept of a bulk write.
const maxChanges = 500

// Changes holds the messages of a statement's notices with ChangeCode.
type Changes struct {
	Messages []string
	TooMany  bool // some were left out
}

// Add takes in a notice, and reports whether it is one of these.
func (c *Changes) Add(sqlState, message string) bool {
	if sqlState != ChangeCode {
		return false
	}
	if c.TooMany = len(c.Messages) == maxChanges; !c.TooMany {
		c.Messages = append(c.Messages, message)
	}
	return true
}
