package footprint

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// objects is what a statement has to do with the schema. It goes by names, since
// a table that a worker creates is in no catalog, and may not be there yet.
type objects struct {
	mentions map[string]bool // all that it uses, columns and keywords among them
	derived  []string        // those that PostgreSQL may have made up for a part of a table, such as notes_id_seq
	// defines holds what its DDL changes, and fills the workers' own tables that it writes.
	defines, fills []string
	locks          []string // those of defines that are there already, and that others must wait for
	// confined means that nothing else about it is unknown, so it need not conflict with every step.
	confined bool
	removes  bool            // its DDL does more than add
	creates  []sqltext.Token // its CREATE statement
	// It may read the system catalogs, and lock the tables that it finds there.
	listsObjects, opensObjects bool

	// After it, writes to links may reach other tables, any use of disguises may
	// do anything, and with blind so may any write to a worker's own table.
	links, disguises []string
	blind            bool
}

func (o *objects) mentionsAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return o.mentions[name] || slices.ContainsFunc(o.derived, func(derived string) bool { return strings.HasPrefix(derived, name+"_") })
	})
}

// Confined reports whether an Unknown statement changes only the objects that it names.
func (s *Statement) Confined() bool { return s.confined }

// awaits reports whether a statement may wait for one of holder's locks on an
// object, or on a row of a worker's own table.
func (s *Statement) awaits(holder *Statement) bool {
	return s.defines != nil && holder.defines != nil && (s.mentionsAny(holder.defines) || holder.mentionsAny(s.defines)) ||
		s.mentionsAny(holder.locks) || holder.mentionsAny(s.locks) || s.opensObjects && holder.locks != nil ||
		s.locksRowsOf(holder.fills) || holder.locksRowsOf(s.fills)
}

// locksRowsOf takes any sequence to be one that numbers the rows.
func (s *Statement) locksRowsOf(tables []string) bool {
	return tables != nil && (s.asksLocks && s.mentionsAny(tables) || s.mentions["nextval"] || s.mentions["setval"] ||
		slices.ContainsFunc(s.fills, func(name string) bool { return slices.Contains(tables, name) }))
}

// sees reports whether what a statement finds can depend on whether writer has committed.
func (s *Statement) sees(writer *Statement) bool {
	onlyCreates := s.defines != nil && s.locks == nil && !s.several
	return s.mentionsAny(writer.fills) && !onlyCreates || s.mentionsAny(writer.defines) || s.listsObjects && writer.defines != nil
}

// objectsMeet is depends for the schema, and for the workers' own tables.
func objectsMeet(p, q part) bool {
	s, other := p.Statement, q.Statement
	return (s.confined || other.confined) && (q.phase&(runs|releases) != 0 && s.awaits(other) || q.phase&publishes != 0 && s.sees(other))
}

// awaitsEnd reports whether DDL in f waits for a transaction that g ends. Even a
// query keeps DDL off its tables until then.
func awaitsEnd(f, g Footprint) bool {
	return g.ends != nil && slices.ContainsFunc(f.parts, func(p part) bool {
		return p.phase&runs != 0 && p.Statement.locks != nil && slices.ContainsFunc(g.ends, func(t *transaction) bool {
			return slices.ContainsFunc(t.executions, func(e *Execution) bool { return e.Statement.mentionsAny(p.Statement.locks) })
		})
	})
}

// inRun gives the statement as it is after the run's DDL so far, and takes note of its own.
func (l *log) inRun(s *Statement) *Statement {
	writes := len(s.Locked) > 0 || s.fills != nil || s.removes
	if !s.Local && !s.everything && (s.mentionsAny(l.schema.disguises) || writes && s.mentionsAny(l.schema.links) || s.confined && l.schema.blind) {
		wide := *s
		wide.everything, wide.Holds, wide.things = true, true, Footprint{things: s.things}.Union(writing(schema)).things
		s = &wide
	}
	l.schema.links, l.schema.disguises = merge(l.schema.links, s.links), merge(l.schema.disguises, s.disguises)
	l.schema.blind = l.schema.blind || s.blind
	return s
}
