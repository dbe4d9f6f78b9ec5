package footprint

import (
	"regexp"
	"slices"
	"strings"
)

// A heartbeat is the update with which nearly every request marks its session as
// in use. Two requests of one user meet there before they do anything else, which
// multiplies their schedules by four. Where outcomes are compared with serial
// orders, times do not count, so heartbeats are tried in one order.

var (
	lastSeen     = regexp.MustCompile(`(?i)^(last_?(seen|activ|access)|seen_?at$)`)
	sessionTable = regexp.MustCompile(`(?i)^((user|web|http|auth|login|django)_?)?sessions?$`)
	sessionTime  = regexp.MustCompile(`(?i)^(expire|updated|touched|accessed)`)
)

// beats reports whether a change only moves such a time on.
func (c *change) beats() bool {
	if c.old == nil || c.new == nil {
		return false
	}
	for i, column := range c.table.Columns {
		named := lastSeen.MatchString(column.Name) || sessionTable.MatchString(c.table.Name) && sessionTime.MatchString(column.Name)
		if c.old.values[i] != c.new.values[i] && (!named || !strings.HasPrefix(column.Type, "timestamp") || c.old.values[i] == null || c.new.values[i] == null) {
			return false
		}
	}
	return true
}

// isHeartbeat needs a statement that commits by itself and writes one row, since that cannot deadlock.
func (e *Execution) isHeartbeat() bool {
	return e.transaction != nil && e.transaction.single && len(e.advisory) == 0 && !e.Statement.indirect &&
		len(e.changes) == 1 && e.changes[0].beats() && e.changes[0].old.text != e.changes[0].new.text
}

// ignoresHeartbeat reports whether writer is a heartbeat, and e another one or a
// plain read, which finds the row both before and after it.
func (a *Analyzer) ignoresHeartbeat(e, writer *Execution) bool {
	if !a.code.Program || len(a.code.Rules) > 0 || !writer.isHeartbeat() || e.Statement.Holds && !e.isHeartbeat() {
		return false
	}
	c := writer.changes[0]
	return !slices.ContainsFunc(e.scans, func(s scan) bool {
		if s.table.Position != c.table.Position {
			return false
		}
		before, sure := a.decide(s.condition, c.old)
		after, sureToo := a.decide(s.condition, c.new)
		return before != after || !sure || !sureToo
	})
}
