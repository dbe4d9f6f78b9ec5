// Package footprint works out what a statement can touch, from its text and the
// schema. The search skips an order of two steps only when their footprints do
// not conflict, and the reset restores only what they name, so a footprint may
// say too much but never too little.
package footprint

import "github.com/bits-and-blooms/bitset"

// Footprint is the shared things that a step reads and changes. Two steps whose
// footprints do not conflict give the same result in either order. It is immutable.
type Footprint struct {
	reads, writes *bitset.BitSet
}

// What a footprint is made of. After these, each relation has two things: its
// committed rows, and its locks and uncommitted rows.
const (
	schema       = iota // read by every step that is not local; changed by what conflicts with them all
	advisory            // every advisory lock
	clock               // the order of timestamps
	predicates          // SERIALIZABLE's record of who read what
	queue               // the order of waits, which decides deadlocks
	anyCommitted        // read by a snapshot that outlives its statement
	anySnapshot         // read by a commit that such a snapshot could miss
	firstRelation
)

func committed(relation int) uint { return uint(firstRelation + 2*relation) }
func locks(relation int) uint     { return committed(relation) + 1 }

func reading(thing uint) Footprint { return Footprint{reads: new(bitset.BitSet).Set(thing)} }
func writing(thing uint) Footprint { return Footprint{writes: new(bitset.BitSet).Set(thing)} }

// Everything conflicts with every step that is not local.
func Everything() Footprint { return writing(schema) }

// Wait is added to a step that waited for a lock.
func Wait() Footprint { return writing(queue) }

// Union is the footprint of doing both.
func (f Footprint) Union(other Footprint) Footprint {
	return Footprint{union(f.reads, other.reads), union(f.writes, other.writes)}
}

// Conflicts reports whether the order of two steps can matter.
func (f Footprint) Conflicts(other Footprint) bool {
	return meet(f.writes, other.writes) || meet(f.writes, other.reads) || meet(f.reads, other.writes) ||
		f.has(anyCommitted) && other.has(anySnapshot) || f.has(anySnapshot) && other.has(anyCommitted)
}

// Empty reports whether the step concerns its own worker alone.
func (f Footprint) Empty() bool { return f.reads == nil && f.writes == nil }

func (f Footprint) has(thing uint) bool { return f.reads != nil && f.reads.Test(thing) }

func union(a, b *bitset.BitSet) *bitset.BitSet {
	switch {
	case a == nil:
		return b
	case b == nil || a.IsSuperSet(b):
		return a
	}
	return a.Union(b)
}

func meet(a, b *bitset.BitSet) bool {
	return a != nil && b != nil && a.IntersectionCardinality(b) > 0
}
