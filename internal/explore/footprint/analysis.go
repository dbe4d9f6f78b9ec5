package footprint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"racedemo/internal/syntax/sqltext"
)

// action is what a statement does to a relation's rows.
type action int

const (
	inserts action = 1 << iota
	updates
	deletes
	locksOnly
	byKey // it finds its rows through a unique or foreign key, and not by a scan
)

// scope says which SQL reaches a table, and so what can narrow that down to rows.
type scope int

const (
	outer     scope = iota // the statement itself and its views: its plan
	triggered              // a simple trigger: the plans of that trigger's statements
	inner                  // other functions, rules and policies: nothing
)

// touch is a table that a statement may scan.
type touch struct {
	table *Relation
	scope scope
	lock  lockMode
	bare  bool // it may lock a row without writing it
}

// write is a table that a statement may change.
type write struct {
	table  *Relation
	action action
	lock   lockMode
}

// analysis follows a statement through the schema: views, triggers, functions,
// foreign keys and partitions.
type analysis struct {
	Statement
	catalog *Catalog
	place

	reads, changes bitset.BitSet
	visited        map[visit]bool
}

// place is where the SQL that is being scanned stands.
type place struct {
	scope      scope
	owner      *Relation // whose trigger, default or policy it is
	inFunction bool
	nested     bool // it is not the statement itself
	filling    bool // it is a table's defaults, whose values need not be looked at again
}

// visit keeps the analysis from going round a cycle.
type visit struct {
	oid    uint32
	scope  scope
	owner  *Relation
	action action
	lock   lockMode
}

func newAnalysis(c *Catalog) *analysis {
	return &analysis{Statement: Statement{Local: true, objects: objects{mentions: map[string]bool{}}}, catalog: c, visited: map[visit]bool{}}
}

func (a *analysis) first(v visit) bool {
	v.scope = a.scope
	seen := a.visited[v]
	a.visited[v] = true
	return !seen
}

// scanAt scans SQL that stands somewhere else.
func (a *analysis) scanAt(p place, sql string, body bool) {
	was := a.place
	p.nested = true
	a.place = p
	a.scan(sqltext.Tokens(sql), body)
	a.place = was
}

// open accounts for any use of r, and read also for a scan of it.
func (a *analysis) open(r *Relation) {
	if !a.first(visit{oid: r.OID, action: byKey}) {
		return
	}
	a.Read, a.mentions[key(r.Name)] = include(a.Read, r), true
	a.Unknown = a.Unknown || r.Kind == "f"
	if r.Kind == "v" {
		a.scanAt(a.place, r.OnRead, false)
	} else {
		a.scanAt(place{scope: inner, owner: r}, r.OnRead, false)
	}
}

func (a *analysis) read(r *Relation) {
	if !a.first(visit{oid: r.OID}) {
		return
	}
	if r.Kind == "S" {
		a.order, a.observes = a.order.with(r), a.observes.with(r)
	}
	for _, member := range a.catalog.family(r) {
		a.open(member)
		a.touch(member, 0, false)
	}
}

func (a *analysis) touch(r *Relation, lock lockMode, bare bool) {
	if t := (touch{r, a.scope, lock, bare}); r.stored() && !slices.Contains(a.touches, t) {
		a.touches = append(a.touches, t)
	}
}

// write accounts for a change to r. Columns lists what an update may assign,
// and is nil when that is not known. Lock is the mode of a mere lock.
func (a *analysis) write(r *Relation, act action, columns []string, lock lockMode) {
	if r == nil || r.Kind == "S" {
		return
	}
	if act&updates != 0 && columns != nil {
		columns = rewritten(r, columns)
	}
	if act&updates != 0 && r.Kind == "p" {
		act |= inserts | deletes // a row may move to another partition
	}
	switch {
	case act&deletes != 0, act&updates != 0 && (columns == nil || slices.ContainsFunc(columns, r.inKey)):
		lock = forUpdate
	case act&updates != 0:
		lock = forNoKeyUpdate
	}
	rekeys := act&updates != 0 && slices.ContainsFunc(r.referrers, func(fk *ForeignKey) bool {
		return columns == nil || slices.ContainsFunc(fk.ParentColumns, func(column string) bool {
			return slices.Contains(columns, key(column))
		})
	})
	if !a.first(visit{oid: r.OID, action: act | rekeying(rekeys), lock: lock}) {
		return
	}
	a.open(r)
	// A BEFORE trigger that turns a row down leaves it locked, unwritten and uncounted.
	bare := act == locksOnly || act&(updates|deletes) != 0 && turnsDown.MatchString(r.Rewrites)
	if act&byKey == 0 && lock != 0 {
		a.touch(r, lock, bare)
	}
	a.Holds, a.asksLocks, a.Locked = true, a.asksLocks || bare, include(a.Locked, r)
	for _, child := range r.Children {
		a.write(a.catalog.byOID[child], act, columns, lock)
	}
	if r.Kind == "v" {
		for _, token := range sqltext.Tokens(r.OnRead) {
			for _, base := range a.catalog.relations[key(token.Value())] {
				a.write(base, act, nil, lock)
			}
		}
	}
	if act != locksOnly {
		a.changeRows(write{r, act, lock}, rekeys)
	}
}

// rekeying tells apart the visits of updates that may change a key which others point at.
func rekeying(rekeys bool) action {
	if rekeys {
		return locksOnly
	}
	return 0
}

var turnsDown = regexp.MustCompile(`(?i)return\s+null|suppress_redundant_updates`)

// rewritten adds the columns that r's own triggers may assign, or gives nil if
// one of them handles the row as a whole.
func rewritten(r *Relation, columns []string) []string {
	columns = slices.Clone(columns)
	tokens := sqltext.Tokens(r.Rewrites)
	for i, token := range tokens {
		before, after := at(tokens, i-1), at(tokens, i+1)
		if token.Is("new") && (after.Is(":=", "=") || before.Is("into") && !after.Is(".")) || before.Is("return") && !token.Is("new", "old", "null") {
			return nil
		}
		columns = append(columns, key(token.Value()))
	}
	return columns
}

func (a *analysis) changeRows(w write, rekeys bool) {
	r := w.table
	a.compound = a.compound || slices.ContainsFunc(a.Written, func(other *Relation) bool { return other != r && other.Kind != "S" })
	a.Written, a.writes, a.deferrable = include(a.Written, r), append(a.writes, w), a.deferrable || r.Deferrable
	a.scanAt(place{scope: inner, owner: r, filling: true}, r.OnWrite, false)
	if w.action&(inserts|updates) != 0 {
		for _, column := range r.Columns {
			if sequence := a.catalog.byOID[column.Sequence]; sequence != nil && (w.action&inserts != 0 || a.defaults) {
				a.Written, a.order = include(a.Written, sequence), a.order.with(sequence)
			}
		}
		for _, fk := range r.ForeignKeys {
			// An update locks its row and then the one that it points at. Where keys
			// point both ways, two such updates can do that in opposite orders.
			a.compound = a.compound || w.action&updates != 0 &&
				slices.ContainsFunc(fk.parent.ForeignKeys, func(back *ForeignKey) bool { return back.parent == r })
		}
	}
	for _, fk := range r.referrers {
		if w.action&deletes != 0 && fk.OnDelete || rekeys && fk.OnUpdate {
			a.compound, a.defaults = true, true
			a.write(fk.child, updates|w.action&deletes|byKey, nil, 0)
		}
	}
}

// useSequence reports whether r is a sequence. Whoever names one can tell in
// which order its numbers were drawn.
func (a *analysis) useSequence(r *Relation) bool {
	if r == nil || r.Kind != "S" {
		return false
	}
	a.Written, a.order, a.observes = include(a.Written, r), a.order.with(r), a.observes.with(r)
	return true
}

func (a *analysis) call(f *Function) {
	if !a.first(visit{oid: f.OID, owner: a.owner}) {
		return
	}
	if f.Language != "sql" && f.Language != "plpgsql" {
		a.Unknown = true
		return
	}
	if f.Volatile && a.catalog.hasParts(f) && !slices.Contains(a.Functions, f) {
		a.Functions = append(a.Functions, f)
	}
	// PostgreSQL takes IMMUTABLE on trust, even of a function that reads tables or settings.
	a.misplanned = a.misplanned || f.Folded && a.scope != inner && (a.catalog.hasParts(f) || strings.Contains(f.Body, "current_setting"))
	p := place{scope: inner, owner: a.owner, inFunction: true}
	if f.simple && a.filling {
		p.scope = triggered
	}
	a.scanAt(p, f.Header, false)
	a.scanAt(p, f.Body, true)
}

// hasParts reports whether others can act in the middle of a function: before a
// statement of it, or between two calls on sequences.
func (c *Catalog) hasParts(f *Function) bool {
	tokens := sqltext.Tokens(f.Body)
	return slices.ContainsFunc(tokens, c.RunsSQL) || sqltext.Has(tokens, "setval") || strings.Count(strings.ToLower(f.Body), "nextval") > 1
}

func include(relations []*Relation, r *Relation) []*Relation {
	if slices.Contains(relations, r) {
		return relations
	}
	return append(relations, r)
}

func (a *analysis) finish() *Statement {
	if a.Unknown {
		for _, function := range a.catalog.Functions {
			a.dynamic(function.Body)
		}
	}
	s := a.Statement
	if s.Local {
		return &s
	}
	a.reads.Set(schema)
	if s.everything = a.everything || a.Unknown; s.everything {
		a.changes.Set(schema)
	}
	if a.Unknown {
		// It may run any function and write any table.
		s.Holds, s.compound, s.asksLocks, s.untraced = true, true, true, true
		s.Written, s.Locked, s.Functions = a.catalog.Relations, a.catalog.Relations, nil
		for _, function := range a.catalog.Functions {
			if function.Volatile && function.Language != "c" {
				s.Functions = append(s.Functions, function)
			}
		}
	}
	if s.defines != nil || s.fills != nil {
		s.confined, s.Unknown, s.Holds, s.untraced = !s.everything, true, true, true
		s.deferrable = s.deferrable || s.fills != nil
	}
	s.things = things{a.reads.Clone(), a.changes.Clone()}
	return &s
}
