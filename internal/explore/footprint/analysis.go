package footprint

import (
	"regexp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"racedemo/internal/syntax/sqltext"
)

// change is what a statement does to a relation's rows.
type change int

const (
	inserts change = 1 << iota
	updates
	deletes
	locksOnly
)

// analysis follows a statement through the schema: views, triggers, functions,
// foreign keys and partitions.
type analysis struct {
	Statement
	catalog *Catalog

	reads, changes, commitChanges bitset.BitSet
	everything                    bool // it conflicts with every step
	commits                       bool // it is a procedure that commits
	filling                       bool // the scan is in a table's defaults, whose values need not be looked at again

	visited map[visit]bool
}

// visit keeps the analysis from going round a cycle.
type visit struct {
	oid    uint32
	change change
	rekeys bool
}

func newAnalysis(c *Catalog) *analysis {
	return &analysis{Statement: Statement{Local: true}, catalog: c, visited: map[visit]bool{}}
}

func (a *analysis) first(v visit) bool {
	seen := a.visited[v]
	a.visited[v] = true
	return !seen
}

func (a *analysis) read(r *Relation) {
	if r == nil || !a.first(visit{oid: r.OID}) {
		return
	}
	a.reads.Set(committed(r.Position))
	a.Read = append(a.Read, r)
	a.Unknown = a.Unknown || r.Kind == "f"
	a.scan(sqltext.Tokens(r.OnRead), false)
	for _, child := range r.Children {
		a.read(a.catalog.byOID[child])
	}
}

// write accounts for a change to r. Columns lists what an update may assign,
// and is nil when that is not known.
func (a *analysis) write(r *Relation, c change, columns []string) {
	if r == nil || r.Kind == "S" {
		return
	}
	if c&updates != 0 && columns != nil {
		columns = rewritten(r, columns)
	}
	if c&updates != 0 && r.Kind == "p" {
		c |= inserts | deletes // a row may move to another partition
	}
	rekeys := c&updates != 0 && slices.ContainsFunc(r.Referrers, func(referrer Referrer) bool {
		return columns == nil || slices.ContainsFunc(referrer.Columns, func(column string) bool {
			return slices.Contains(columns, key(column))
		})
	})
	if !a.first(visit{r.OID, c, rekeys}) {
		return
	}
	a.read(r)
	a.Holds = true
	// A BEFORE trigger that turns a row down leaves it locked, unwritten and uncounted.
	a.asksLocks = a.asksLocks || c&updates != 0 && turnsDown.MatchString(r.Rewrites)
	a.changes.Set(locks(r.Position))
	a.Locked = include(a.Locked, r)
	for _, child := range r.Children {
		a.write(a.catalog.byOID[child], c, columns)
	}
	if r.Kind == "v" {
		for _, token := range sqltext.Tokens(r.OnRead) {
			for _, base := range a.catalog.relations[key(token.Value())] {
				a.write(base, c, nil)
			}
		}
	}
	if c != locksOnly {
		a.changeRows(r, c, rekeys)
	}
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

func (a *analysis) changeRows(r *Relation, c change, rekeys bool) {
	a.compound = a.compound || slices.ContainsFunc(a.Written, func(other *Relation) bool { return other != r && other.Kind != "S" })
	a.writes, a.Written = true, include(a.Written, r)
	a.commitChanges.Set(committed(r.Position))
	a.whileFilling(true, func() { a.scan(sqltext.Tokens(r.OnWrite), false) })
	if c&(inserts|updates) != 0 {
		for _, sequence := range r.Sequences {
			a.useSequence(a.catalog.byOID[sequence])
		}
		for _, parent := range r.Parents {
			a.checkKey(a.catalog.byOID[parent])
			// An update locks its row and then the one that it points at. Where keys
			// point both ways, two such updates can do that in opposite orders.
			a.compound = a.compound || c&updates != 0 && slices.Contains(a.catalog.byOID[parent].Parents, r.OID)
		}
	}
	for _, referrer := range r.Referrers {
		child := a.catalog.byOID[referrer.Table]
		if c&deletes != 0 && referrer.OnDelete || rekeys && referrer.OnUpdate {
			a.compound = true
			a.write(child, updates|c&deletes, nil)
		} else if c&deletes != 0 || rekeys {
			a.checkKey(child)
		}
	}
}

// checkKey accounts for a foreign key's check. Its KEY SHARE locks do not
// conflict with one another, so it only reads the table's locks.
func (a *analysis) checkKey(r *Relation) {
	if r == nil {
		return
	}
	a.reads.Set(committed(r.Position)).Set(locks(r.Position))
	for _, child := range r.Children {
		a.checkKey(a.catalog.byOID[child])
	}
}

// useSequence reports whether r is a sequence. Drawing from one shows at once,
// with no commit.
func (a *analysis) useSequence(r *Relation) bool {
	if r == nil || r.Kind != "S" {
		return false
	}
	a.changes.Set(committed(r.Position))
	a.Written = include(a.Written, r)
	return true
}

func (a *analysis) useAdvisory() {
	a.Advisory = true
	a.changes.Set(advisory)
}

func (a *analysis) call(f *Function) {
	if !a.first(visit{oid: f.OID}) {
		return
	}
	if f.Language != "sql" && f.Language != "plpgsql" {
		a.Unknown = true
		return
	}
	body := sqltext.Tokens(f.Body)
	if f.Volatile && slices.ContainsFunc(body, a.catalog.RunsSQL) {
		a.Functions = append(a.Functions, f)
	}
	a.whileFilling(false, func() {
		a.scan(sqltext.Tokens(f.Header), false)
		a.scan(body, true)
	})
}

func (a *analysis) whileFilling(filling bool, scan func()) {
	was := a.filling
	a.filling = filling
	scan()
	a.filling = was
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
	if a.everything || a.Unknown {
		a.changes.Set(schema)
	}
	if a.Unknown {
		// It may run any function and write any table.
		s.Holds, s.writes, s.compound, s.asksLocks = true, true, true, true
		s.Written, s.Locked, s.Functions = a.catalog.Relations, a.catalog.Relations, nil
		for _, function := range a.catalog.Functions {
			if function.Volatile {
				s.Functions = append(s.Functions, function)
			}
		}
	}
	s.footprint = Footprint{a.reads.Clone(), a.changes.Clone()}
	if s.writes {
		s.published = Footprint{writes: a.commitChanges.Clone()}.Union(reading(anySnapshot))
	}
	if a.commits || s.Releases {
		s.Releases, s.footprint = true, s.footprint.Union(s.published)
	}
	return &s
}
