// Package pause stops a statement part-way, so that other workers can act while
// it is running. A pause point is a lock that racedemo holds and that the statement
// will need. It only ever delays the statement, as a busy machine could.
package pause

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"racedemo/internal/explore/footprint"
)

// Statement is a statement to pause: its text, and what that can touch.
type Statement struct {
	*footprint.Statement
	SQL string
}

// Point names a pause point in terms that hold in any database built by the same
// setup. The zero Point is none.
type Point struct {
	Kind    Kind
	A, B, C int64
}

// Kind is a pause point's letter in a schedule.
type Kind byte

// The kinds of point that a statement counts as it passes them. It stops at the Ath.
const (
	// Nth counts rows written or returned locked, and statements of functions. 0 is Start.
	Nth Kind = 'p'
	// Fine counts those too, and what only rewriting reaches: statements of a DO block,
	// rows that a subquery locks, and calls on sequences and advisory locks. Unlike
	// Nth's, its count survives an EXCEPTION block's rollback.
	Fine Kind = 'q'
	// Entries counts rows that are about to get their index entries.
	Entries Kind = 'i'
	// Check counts rows that are in an exclusion constraint's index and not yet checked against it.
	Check Kind = 'c'
)

// The kinds of point that are a lock which the statement itself asks for.
const (
	Row      Kind = 'r' // row B, in stored order, of relation A
	Upgrade  Kind = 'u' // the same, but only when more than a shared lock is wanted
	Table    Kind = 't' // relation A in lock mode B
	Advisory Kind = 'a' // the classid, objid and objsubid of an advisory lock
)

// Counted reports whether such points are numbered in the order passed. Their
// locks are racedemo's own, and in no other worker's way.
func (k Kind) Counted() bool { return k == Nth || k == Fine || k.InIndex() }

// InIndex reports whether such points need a database whose indexes are made anew.
func (k Kind) InIndex() bool { return k == Entries || k == Check }

// Start is just after a statement has taken its snapshot. A lock that it then gets
// without waiting may have been held, and rows changed, since that snapshot.
var Start = Point{Kind: Nth}

// suits reports whether s would wait at the point. One that gives up on it would
// fail in a way that it never really could. Other workers may give up on it: to
// them it is the lock that s has just got, unless s wants only a shared one.
func (p Point) suits(s Statement) bool {
	switch p.Kind {
	case Nth, Fine, Entries:
		return true
	case Check:
		return !s.mayArbitrateExclusion()
	case Advisory:
		return !s.Tries
	}
	return !s.Skips
}

var arity = map[Kind]int{Nth: 1, Fine: 1, Entries: 1, Check: 1, Row: 2, Upgrade: 2, Table: 2, Advisory: 3}

func (p Point) String() string {
	if p.Kind == 0 {
		return ""
	}
	parts := strings.Split(fmt.Sprintf("%c%d.%d.%d", p.Kind, p.A, p.B, p.C), ".")
	return strings.Join(parts[:arity[p.Kind]], ".")
}

var syntax = regexp.MustCompile(`^[a-z]\d{1,10}(\.\d{1,10})*$`)

// Parse reads what String wrote.
func Parse(text string) (Point, bool) {
	if !syntax.MatchString(text) {
		return Point{}, false
	}
	kind, parts := Kind(text[0]), strings.Split(text[1:], ".")
	if len(parts) != arity[kind] {
		return Point{}, false
	}
	var numbers [3]int64
	for i, part := range parts {
		numbers[i], _ = strconv.ParseInt(part, 10, 64) // the syntax allows only what fits
	}
	return Point{kind, numbers[0], numbers[1], numbers[2]}, true
}

// Every is how many of a statement's points are tried one by one. Beyond that the
// steps grow, or a bulk update would take a search for each row, and the search
// comes back to those in between where they can make a difference.
const Every = 16

// After is the next position to try, counting from 1.
func After(position int64) int64 {
	if position < Every {
		return position + 1
	}
	return position + position/2
}
