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

// Point names a lock in terms that hold in any database built by the same setup.
// The zero Point is none.
type Point struct {
	Kind    Kind
	A, B, C int64
}

// Kind is a pause point's letter in a schedule.
type Kind byte

// The kinds of pause point.
const (
	Nth      Kind = 'p' // the Ath row written or function statement reached; 0 is Start
	Row      Kind = 'r' // row B, in stored order, of relation A
	Upgrade  Kind = 'u' // the same, but only when more than a shared lock is wanted
	Table    Kind = 't' // relation A in lock mode B
	Advisory Kind = 'a' // the classid, objid and objsubid of an advisory lock
)

// Start is just after a statement has taken its snapshot. A lock that it then gets
// without waiting may have been held, and rows changed, since that snapshot.
var Start = Point{Kind: Nth}

// suits reports whether s would wait at the pause point. One that gives up on it would
// fail in a way that it never really could. Other workers may give up on it: to
// them it is the lock that s has just got, unless s wants only a shared one.
func (g Point) suits(s *footprint.Statement) bool {
	return g.Kind == Nth || g.Kind == Advisory && !s.Tries || g.Kind != Advisory && !s.Skips
}

var arity = map[Kind]int{Nth: 1, Row: 2, Upgrade: 2, Table: 2, Advisory: 3}

func (g Point) String() string {
	if g.Kind == 0 {
		return ""
	}
	parts := strings.Split(fmt.Sprintf("%c%d.%d.%d", g.Kind, g.A, g.B, g.C), ".")
	return strings.Join(parts[:arity[g.Kind]], ".")
}

var syntax = regexp.MustCompile(`^[pruta]\d{1,10}(\.\d{1,10})*$`)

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

// Every is how many of a statement's rows or points are each tried as a pause point.
// Beyond that the gaps grow, or a bulk update would take a search per row.
const Every = 48

// After is the next position worth trying, counting from 1.
func After(position int64) int64 {
	if position < Every {
		return position + 1
	}
	return position + position/2
}
