package locks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/testbed"
)

// How much is spelt out.
const (
	maxStatement = 300
	maxKey       = 60
	namedRows    = 4 // of one table; more are counted
)

const failed = "its transaction is aborted, so type ROLLBACK;"

// hold is a lock that is held, with a remark on how long it lasts or what it stops.
type hold struct{ what, remark string }

func (h hold) same(other hold) bool { return h.what == other.what }

func state(b backend) string {
	return cmp.Or(map[string]string{
		"active":                        "running a statement",
		"idle":                          "not in a transaction",
		"idle in transaction":           "in a transaction",
		"idle in transaction (aborted)": failed,
	}[b.State], "connected")
}

// tableMode is a table lock's name in LOCK TABLE, and what it stops that a learner would notice.
func tableMode(mode string) (name, stops string) {
	const writes = ", which keeps other writers out"
	words := map[string][2]string{
		"AccessShareLock":          {"ACCESS SHARE"},
		"RowShareLock":             {"ROW SHARE"},
		"RowExclusiveLock":         {"ROW EXCLUSIVE"},
		"ShareUpdateExclusiveLock": {"SHARE UPDATE EXCLUSIVE", ", which keeps schema changes out"},
		"ShareLock":                {"SHARE", writes},
		"ShareRowExclusiveLock":    {"SHARE ROW EXCLUSIVE", writes},
		"ExclusiveLock":            {"EXCLUSIVE", ", which lets others only read"},
		"AccessExclusiveLock":      {"ACCESS EXCLUSIVE", ", which keeps even readers out"},
	}[mode]
	return words[0], words[1]
}

func (l lock) words() string {
	switch {
	case l.Type == "advisory" && l.Mode == "ShareLock":
		return "shared advisory lock " + l.Key
	case l.Type == "advisory":
		return "advisory lock " + l.Key
	case l.Type == "relation" && l.OID != 0:
		mode, _ := tableMode(l.Mode)
		return "table " + l.Table + " in " + mode + " mode"
	}
	return "a lock (" + l.Type + ")"
}

func rowWords(r testbed.RowLock, table string) string {
	return "row " + view.Cut(cmp.Or(r.Key, r.Tuple), maxKey) + " of " + table
}

// holds lists a backend's locks that matter. The table locks that every query
// takes are among them only while they keep someone waiting.
func (s scene) holds(b backend, scopes map[lock]string) []hold {
	var holds []hold
	for _, l := range b.Locks {
		_, stops := tableMode(l.Mode)
		switch {
		case !l.Granted:
		case l.Type == "advisory":
			holds = append(holds, hold{l.words(), scopes[l]})
		case l.Type == "relation" && l.OID != 0 && (stops != "" || s.blocksOn(b, l.OID)):
			holds = append(holds, hold{l.words(), stops})
		}
	}
	for _, table := range rowTables(b) {
		for _, rows := range s.rowsHeld(b, table) {
			holds = append(holds, hold{what: rows})
		}
	}
	return holds
}

// rowTables has one lock for each table in which a backend may have locked or written rows.
func rowTables(b backend) []lock {
	tables := slices.DeleteFunc(slices.Clone(b.Locks), func(l lock) bool { return !l.Granted || !l.locksRows() })
	return slices.CompactFunc(tables, func(a, b lock) bool { return a.OID == b.OID })
}

func (s scene) blocksOn(holder backend, table uint32) bool {
	return slices.ContainsFunc(s.backends, func(b backend) bool {
		wanted, _ := b.awaited()
		return wanted.Type == "relation" && wanted.OID == table && slices.Contains(s.waits[b.PID], holder.PID)
	})
}

func (s scene) rowsHeld(b backend, table lock) []string {
	var rows []string
	xids := b.xids()
	for _, row := range s.rows[table.OID] {
		if slices.Contains(xids, row.XID) {
			rows = append(rows, "a lock on "+rowWords(row, table.Table))
		}
	}
	switch rows = slices.Compact(rows); {
	case len(rows) <= namedRows:
		return rows
	case len(s.rows[table.OID]) == maxRows:
		return []string{fmt.Sprintf("locks on at least %d rows of %s", len(rows), table.Table)}
	}
	return []string{fmt.Sprintf("locks on %d rows of %s", len(rows), table.Table)}
}

func (b backend) awaited() (lock, bool) { return b.find(func(l lock) bool { return !l.Granted }) }

func (b backend) find(wanted func(lock) bool) (lock, bool) {
	if i := slices.IndexFunc(b.Locks, wanted); i >= 0 {
		return b.Locks[i], true
	}
	return lock{}, false
}

// wait says whom a backend waits for and why, or nothing if it does not wait.
func (s scene) wait(b backend, name func(pid uint32) string) string {
	blockers := view.Distinct(s.waits[b.PID], name)
	wanted, waits := b.awaited()
	if len(blockers) == 0 {
		return ""
	}
	slices.Sort(blockers)
	who := "waits for " + strings.Join(blockers, " and ")
	// Whoever waits for a row holds, or queues for, a lock on that row's place in the table.
	place, onRow := b.find(func(l lock) bool { return l.Type == "tuple" && l.OID != 0 })
	switch {
	case b.Event == "SafeSnapshot":
		return who + " to finish, for a safe snapshot"
	case !waits:
		return "" // the wait began after its locks were read
	case onRow:
		for _, row := range s.rows[place.OID] {
			if row.Tuple == place.Tuple {
				return who + ": it wants " + rowWords(row, place.Table)
			}
		}
		return who + ": it wants a row of " + place.Table
	case wanted.Type == "transactionid":
		return who + " to commit or roll back: they need the same row or unique key" + s.sharedTables(b)
	}
	return who + ": it wants " + wanted.words()
}

// sharedTables names the tables in which both a waiter and its blockers have been at work.
func (s scene) sharedTables(waiter backend) string {
	var tables []string
	for _, table := range rowTables(waiter) {
		if slices.ContainsFunc(s.backends, func(b backend) bool {
			_, there := b.find(func(l lock) bool { return l.locksRows() && l.OID == table.OID })
			return there && slices.Contains(s.waits[waiter.PID], b.PID)
		}) {
			tables = append(tables, table.Table)
		}
	}
	if len(tables) == 0 {
		return ""
	}
	return " in " + strings.Join(tables, " or ")
}
