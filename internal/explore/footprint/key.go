package footprint

import "slices"

// keyOf picks the rows whose test gives what key gives for a row, or all rows if that row is not known.
func keyOf(test, key *expression, r *row) condition {
	if r == nil {
		return condition{}
	}
	return condition{test, key, r}
}

// checkKeys adds the searches for rows with which a new row would collide.
func (e *Execution) checkKeys(c *change) {
	for _, k := range c.table.Keys {
		// An exclusion constraint also compares columns that its hash leaves out.
		if c.unknown() || c.new != nil && (!k.Exact || c.alters(k.hash.columns)) {
			e.scans = append(e.scans, scan{c.table, keyOf(k.hash, k.hash, c.new), forUpdate, uniqueKey})
		}
	}
}

func (a *Analyzer) checkForeignKeys(e *Execution, c *change) {
	// PostgreSQL checks an unchanged key again if the transaction itself wrote the old row.
	own := slices.ContainsFunc(a.log.changes[c.table.Position], func(earlier *change) bool {
		return earlier != c && earlier.by.transaction == e.transaction && (earlier.unknown() || sameRow(earlier.new, c.old))
	})
	for _, fk := range c.table.ForeignKeys {
		if c.unknown() || c.new != nil && (own || c.alters(fk.Columns)) {
			for _, parent := range a.catalog.family(fk.parent) {
				e.scans = append(e.scans, scan{parent, keyOf(fk.parentHash, fk.childHash, c.new), forKeyShare, parentKey})
			}
		}
	}
	for _, fk := range c.table.referrers {
		if c.unknown() && e.Statement.lockFor(c.table) == forUpdate || c.old != nil && c.alters(fk.ParentColumns) {
			for _, child := range a.catalog.family(fk.child) {
				e.scans = append(e.scans, scan{child, keyOf(fk.childHash, fk.parentHash, c.old), forUpdate, childKey})
			}
		}
	}
}
