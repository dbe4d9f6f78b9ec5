package pause

import (
	"context"
	"fmt"
	"slices"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/syntax/sqltext"
)

// called lists the functions that s is likely to run. One that cannot be analysed
// counts as running them all, which would blame it for what it never calls.
func (s Statement) called() []*footprint.Function {
	tokens := sqltext.Tokens(s.SQL)
	if !s.Unknown || sqltext.Classify(tokens) == sqltext.Write {
		return s.Functions
	}
	if block, ok := doBlock(tokens); ok {
		tokens = sqltext.Tokens(block.Value())
	} else if sqltext.Classify(tokens) == sqltext.DDL {
		return nil
	}
	var called []*footprint.Function
	for i := 0; i < len(tokens); i++ {
		for _, function := range s.Functions {
			if function.Name == tokens[i].Value() && !slices.Contains(called, function) {
				called, tokens = append(called, function), append(tokens, sqltext.Tokens(function.Body)...)
			}
		}
	}
	return called
}

// Foreign reports whether s runs code in a procedural language that can be given no points.
func (s Statement) Foreign() bool {
	tokens := sqltext.Tokens(s.SQL)
	if _, plpgsql := doBlock(tokens); sqltext.Classify(tokens) == sqltext.Do && !plpgsql {
		return true
	}
	return slices.ContainsFunc(s.called(), func(f *footprint.Function) bool {
		return !slices.Contains([]string{"sql", "plpgsql", "c", "internal"}, f.Language)
	})
}

// ConcurrentlyMeets reports whether s is DDL that commits as it goes, as CREATE INDEX
// CONCURRENTLY does, and other is DDL on the same table. No lock of s can be held still.
func (s Statement) ConcurrentlyMeets(other Statement) bool {
	own, others := sqltext.Tokens(s.SQL), sqltext.Tokens(other.SQL)
	if sqltext.Classify(own) != sqltext.DDL || !sqltext.Has(own, "concurrently") || sqltext.Has(own, "refresh") || sqltext.Classify(others) != sqltext.DDL {
		return false
	}
	return slices.ContainsFunc(s.Written, func(table *footprint.Relation) bool {
		names := func(token sqltext.Token) bool { return token.Value() == table.Name }
		return slices.ContainsFunc(own, names) && slices.ContainsFunc(others, names)
	})
}

// WaitsInCatalog reports whether the backend pid, in the middle of writing a system
// catalog, waits for another's uncommitted row. No point can go inside such a change.
func (c *Controller) WaitsInCatalog(ctx context.Context, pid uint32) (bool, error) {
	rows, err := c.query(ctx, fmt.Sprintf(`SELECT FROM pg_locks WHERE pid = %d
		HAVING bool_or(locktype = 'transactionid' AND NOT granted) AND bool_or(relation < 16384 AND mode = 'RowExclusiveLock')`, pid))
	return len(rows) > 0, err
}

// Target is the name of the table that s writes, if it is a plain write.
func (s Statement) Target() string {
	tokens := sqltext.Tokens(s.SQL)
	if sqltext.Classify(tokens) != sqltext.Write {
		return ""
	}
	i := 1
	for sqltext.At(tokens, i).Is("into", "from", "only", ".") || sqltext.At(tokens, i+1).Is(".") {
		i++
	}
	return sqltext.At(tokens, i).Value()
}

// MayLockUncounted reports whether s can find or lock a row that is not in its count of rows.
func (s Statement) MayLockUncounted() bool {
	tokens := sqltext.Tokens(s.SQL)
	return onConflict(tokens) != nil || !sqltext.Classify(tokens).In(sqltext.Query, sqltext.Write)
}

// MayFindEntryOf reports whether s, an upsert or an insert that wrote nothing, can meet the uncommitted entry that other has
// made in an exclusion constraint. Which conflicting entry it finds first depends on the index's pages.
func (s Statement) MayFindEntryOf(other Statement, wrote bool) bool {
	tokens := sqltext.Tokens(s.SQL)
	return slices.ContainsFunc(s.Written, func(table *footprint.Relation) bool {
		return slices.Contains(other.Written, table) && slices.ContainsFunc(table.Keys, func(k *footprint.Key) bool { return !k.Exact })
	}) && (s.mayArbitrateExclusion() || !wrote && onConflict(tokens) == nil && sqltext.At(tokens, 0).Is("insert")) && !other.mayArbitrateExclusion()
}
