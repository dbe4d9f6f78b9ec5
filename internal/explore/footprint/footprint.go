// Package footprint works out what a step touches: which rows it looks for,
// locks and changes. The search skips an order of two steps only when their
// footprints do not conflict, and the reset restores only the tables that they
// name, so a footprint may say too much but never too little.
//
// A Statement is what the text and the schema tell, in whole tables. An Execution
// narrows that to rows by asking PostgreSQL: its plan gives the conditions,
// triggers report the rows written, and it tests the one on the other.
package footprint

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// Footprint is what a step touches. Two steps whose footprints do not conflict
// give the same result in either order.
type Footprint struct {
	things
	parts []part
	// snapshots holds the transactions whose one snapshot the step may take.
	snapshots []*transaction
	// ends holds the transactions whose table locks it may release.
	ends []*transaction
}

// part is what a step does of one execution.
type part struct {
	*Execution
	phase phase
}

type phase int

const (
	runs      phase = 1 << iota
	releases        // its locks
	publishes       // its changes
)

// things holds what a step reads and changes besides rows and advisory locks.
type things struct{ reads, writes *bitset.BitSet }

const (
	schema     = iota // read by every step that is not local; changed by what conflicts with them all
	predicates        // SERIALIZABLE's record of who read what
	queue             // read by a wait; changed by a deadlock, whose victim depends on the order of waits
)

func reading(thing uint) Footprint {
	return Footprint{things: things{reads: new(bitset.BitSet).Set(thing)}}
}

func writing(thing uint) Footprint {
	return Footprint{things: things{writes: new(bitset.BitSet).Set(thing)}}
}

// Wait is added to a step that waited for a lock.
func Wait() Footprint { return reading(queue) }

// Deadlock is added to a step that ended in one.
func Deadlock() Footprint { return writing(queue) }

// Union is the footprint of doing both.
func (f Footprint) Union(other Footprint) Footprint {
	return Footprint{
		things{union(f.reads, other.reads), union(f.writes, other.writes)},
		merge(f.parts, other.parts), merge(f.snapshots, other.snapshots), merge(f.ends, other.ends),
	}
}

// Empty reports whether the step concerns its own worker alone.
func (f Footprint) Empty() bool { return f.reads == nil && f.writes == nil && f.parts == nil }

func union(a, b *bitset.BitSet) *bitset.BitSet {
	switch {
	case a == nil:
		return b
	case b == nil || a.IsSuperSet(b):
		return a
	}
	return a.Union(b)
}

func merge[T comparable](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	merged := slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			merged = append(merged, item)
		}
	}
	return merged
}

func (t things) meet(other things) bool {
	return meet(t.writes, other.writes) || meet(t.writes, other.reads) || meet(t.reads, other.writes)
}

func meet(a, b *bitset.BitSet) bool {
	return a != nil && b != nil && a.IntersectionCardinality(b) > 0
}
