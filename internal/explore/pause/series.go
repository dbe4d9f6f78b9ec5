package pause

import (
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/syntax/sqltext"
)

// parts lists the statements that s is made of: itself or its DO block's, and those of its functions.
func (s Statement) parts() [][]sqltext.Token {
	parts := sqltext.Statements(s.SQL)
	for _, statement := range slices.Clone(parts) {
		if block, ok := doBlock(statement); ok {
			parts = append(parts, sqltext.Statements(block.Value())...)
		}
	}
	for _, function := range s.Functions {
		parts = append(parts, sqltext.Statements(function.Body)...)
	}
	return parts
}

// NeedsFine reports whether others can act inside s at a place where it has no
// Nth point, and where no lock of its own can be held against it.
func (s Statement) NeedsFine() bool {
	if _, ok := doBlock(sqltext.Tokens(s.SQL)); ok {
		return true
	}
	top := len(sqltext.Statements(s.SQL))
	for i, part := range s.parts() {
		if catches(part) || actsTwice(part, i >= top) || (s.Skips || s.Shares) && s.locksUnseen(part, i >= top) {
			return true
		}
	}
	return false
}

// FineCoversLocks reports whether s has a Fine point between any two locks that it names.
func (s Statement) FineCoversLocks() bool {
	// DO UPDATE locks the rows that its WHERE turns down, and passes no point at them.
	return !slices.ContainsFunc(s.parts(), func(part []sqltext.Token) bool {
		conflict := onConflict(part)
		return conflict != nil && sqltext.Has(conflict, "update") && sqltext.Has(conflict, "where")
	})
}

func catches(part []sqltext.Token) bool {
	return part[0].Is("exception") && sqltext.At(part, 1).Is("when")
}

// actsTwice reports whether a call on a sequence or an advisory lock may follow
// another in the same statement, or a read that can be out of date by then.
func actsTwice(part []sqltext.Token, body bool) bool {
	calls, unheld := 0, false
	for i, token := range part {
		if callsWrapped(part, i) {
			advisory, isAdvisory := sqltext.AdvisoryFunction(token.Value())
			// An exclusive lock that is waited for and kept is a point in itself.
			calls, unheld = calls+1, unheld || !isAdvisory || advisory.Tries || advisory.Unlocks || advisory.Shared
		}
	}
	// An assignment that only draws a number has no Nth point before it.
	assigns := body && !sqltext.Has(part, "select", "perform", "insert", "update")
	return unheld && (calls > 1 || assigns || sqltext.Has(part, "from"))
}

// locksUnseen reports whether a query within s locks rows in an order that can matter.
func (s Statement) locksUnseen(part []sqltext.Token, body bool) bool {
	queries := lockingQueries(part, body)
	if len(queries) != 1 || len(s.Locked) > 1 || sqltext.Has(part, "lateral") {
		return len(queries) > 0
	}
	// The usual claim of one job from a queue takes one lock.
	limit := slices.IndexFunc(queries[0], func(token sqltext.Token) bool { return token.Is("limit") })
	return limit < 0 || sqltext.At(queries[0], limit+1).Text != "1" || sqltext.Has(queries[0][1:], "select", "join")
}

// onConflict is what follows ON CONFLICT in a statement, or nil.
func onConflict(part []sqltext.Token) []sqltext.Token {
	for i := 1; i < len(part)-1; i++ {
		if part[i-1].Is("on") && part[i].Is("conflict") {
			return part[i+1:]
		}
	}
	return nil
}

// mayArbitrateExclusion reports whether ON CONFLICT may deal with an exclusion
// constraint in s. PostgreSQL then settles a tie without a deadlock.
func (s Statement) mayArbitrateExclusion() bool {
	return slices.ContainsFunc(s.parts(), func(part []sqltext.Token) bool {
		return sqltext.At(onConflict(part), 0).Is("do", "on")
	})
}

// OneSnapshot reports whether s reads all that it does as of one moment, so that
// others can affect it part-way only through its locks.
func (s Statement) OneSnapshot() bool {
	return !s.NeedsFine() && !slices.ContainsFunc(s.Functions, func(f *footprint.Function) bool {
		// A function that only inserts what it is given, as an audit trigger does, reads nothing.
		return sqltext.Has(sqltext.Tokens(f.Body), "select", "perform", "update", "delete", "merge", "execute", "table", "conflict", "commit")
	})
}
