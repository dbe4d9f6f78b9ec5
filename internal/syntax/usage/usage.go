// Package usage tells what a piece of SQL does with each value that it names:
// whether it stores it, returns it, matches it, sorts by it or computes with it.
// It reads tokens and no grammar, so whatever it does not recognise is Computed.
package usage

import "racedemo/internal/syntax/sqltext"

// Kind is what an operand is.
type Kind int

// The kinds of operand.
const (
	Name     Kind = iota // a column, a whole row, or some other word
	Star                 // every column
	Variable             // of a race file
	Constant             // a literal or a placeholder
	Clock                // now() or the like
)

// Operand is a value that SQL names.
type Operand struct {
	Kind            Kind
	Qualifier, Name string
}

// Role is what is done with an operand.
type Role int

// The roles.
const (
	Computed Role = iota // anything else
	Tested               // part of a condition
	Matched              // compared with Others, for equality alone
	Sorted               // in ORDER BY, min or max
	Stored               // written to Into
	Returned             // given to the client as Into.Name
	Counted              // only tested for NULL, counted or grouped by
)

// Use is one mention of an operand.
type Use struct {
	Operand
	Role   Role
	Others []Operand
	Into   Target
	// Part means that what is stored or returned is computed from the operand.
	Part bool
}

// Target is a column that is written, or a column of the result.
type Target struct {
	Table string // empty for NEW
	Name  string // empty where an INSERT names no columns
	Index int    // in the VALUES row
}

// Usage is what a piece of SQL does.
type Usage struct {
	Uses []Use
	// Tables maps each alias, and each table's own name, to the tables that it stands for.
	Tables map[string][]string
	// Assigned lists the columns that a SET clause writes.
	Assigned []string
	// Supplied lists the columns to which an INSERT gives a value. One with an
	// Index of -1 stands for all.
	Supplied []Target
	// PicksRows means that the result may depend on the order in which rows are found.
	PicksRows bool
}

// Of reads a statement. With nested it is in a function, a view or the like,
// whose results do not go straight to the client.
func Of(tokens []sqltext.Token, nested bool) Usage {
	r := &reader{tokens: tokens, nested: nested, selected: -1, Usage: Usage{Tables: map[string][]string{}}}
	r.frames = []frame{{query: true, client: !nested && !sqltext.Has(tokens, "union", "intersect", "except")}}
	for i := 0; i < len(tokens); {
		i = r.read(i)
	}
	if sqltext.Has(tokens, "natural") {
		r.useAllColumns()
	}
	return r.Usage
}

// IsClock reports whether a name reads the time.
func IsClock(name string) bool {
	switch name {
	case "now", "current_timestamp", "current_time", "localtime", "localtimestamp",
		"transaction_timestamp", "statement_timestamp", "clock_timestamp", "timeofday":
		return true
	}
	return false
}
