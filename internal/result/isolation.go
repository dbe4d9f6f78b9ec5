package result

import "strings"

// Isolation is the level of transactions that do not name their own.
type Isolation string

// The levels, spelled as on the command line.
const (
	ReadCommitted  Isolation = "read-committed"
	RepeatableRead Isolation = "repeatable-read"
	Serializable   Isolation = "serializable"
)

// Isolations lists the levels, weakest first.
func Isolations() []Isolation {
	return []Isolation{ReadCommitted, RepeatableRead, Serializable}
}

// SQL spells the level as PostgreSQL does.
func (i Isolation) SQL() string {
	return strings.ToUpper(strings.ReplaceAll(string(i), "-", " "))
}
