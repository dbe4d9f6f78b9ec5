package footprint

import "github.com/bits-and-blooms/bitset"

// Order is a set of things that steps use in turn, though they share no row: the
// numbers of a sequence, the places of a table's rows, and the time. Who came
// first matters only where something observes it. An Order is immutable.
type Order struct{ bits *bitset.BitSet }

// After these, each relation has a bit.
const (
	clockBit = iota
	waitBit  // whether a lock is held for longer than need be, which only NOWAIT and the like can tell
	firstRelationBit
)

var (
	clockOrder = Order{new(bitset.BitSet).Set(clockBit)}
	waitOrder  = Order{new(bitset.BitSet).Set(waitBit)}
)

// Union holds what either does.
func (o Order) Union(other Order) Order { return Order{union(o.bits, other.bits)} }

// Covers reports whether o holds all that other does.
func (o Order) Covers(other Order) bool {
	return other.empty() || o.bits != nil && o.bits.IsSuperSet(other.bits)
}

func (o Order) empty() bool { return o.bits == nil || o.bits.None() }

func (o Order) with(r *Relation) Order {
	return o.Union(Order{new(bitset.BitSet).Set(uint(firstRelationBit + r.Position))})
}

func (o Order) within(other Order) Order {
	if !meet(o.bits, other.bits) {
		return Order{}
	}
	return Order{o.bits.Intersection(other.bits)}
}

func (o Order) without(other Order) Order {
	if !meet(o.bits, other.bits) {
		return o
	}
	return Order{o.bits.Difference(other.bits)}
}

// meets reports whether both hold something that is observed.
func (o Order) meets(other, observed Order) bool {
	return meet(o.bits, observed.bits) && meet(o.within(observed).bits, other.bits)
}
