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
			e.scans = append(e.scans, scan{table: c.table, condition: keyOf(k.hash, k.hash, c.new), lock: forUpdate, kind: uniqueKey})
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
				check := scan{table: parent, condition: keyOf(fk.parentHash, fk.childHash, c.new), lock: forKeyShare, kind: parentKey}
				if a.alreadyLocked(e, check) {
					check.lock = 0
				}
				e.scans = append(e.scans, check)
			}
		}
	}
	for _, fk := range c.table.referrers {
		if c.unknown() && e.Statement.lockFor(c.table) == forUpdate || c.old != nil && c.alters(fk.ParentColumns) {
			for _, child := range a.catalog.family(fk.child) {
				e.scans = append(e.scans, scan{table: child, condition: keyOf(fk.childHash, fk.parentHash, c.old), lock: forUpdate, kind: childKey})
			}
		}
	}
}

// alreadyLocked reports whether an earlier statement of e's transaction is sure to hold the
// row that a foreign key's check finds. No lock is weaker than the check's, so it adds nothing.
func (a *Analyzer) alreadyLocked(e *Execution, check scan) bool {
	if check.test == nil || e.transaction.undone {
		return false
	}
	for _, earlier := range e.transaction.executions {
		for _, h := range earlier.holds {
			if earlier != e && h.sure != 0 && h.table == check.table && slices.ContainsFunc(h.rows, func(r *row) bool { return a.surelyPicks(check.condition, r) }) {
				return true
			}
		}
	}
	return false
}
