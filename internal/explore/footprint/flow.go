package footprint

import (
	"cmp"
	"slices"

	"racedemo/internal/syntax/usage"
)

// flow is what a statement does with values that may be generated ids or times.
type flow struct {
	order    Order // the sequences that it draws from, and the clock
	observes Order // whose order it can tell in any run
	uses     []use
	names    map[value]bool // the columns that it mentions
	given    []value        // the columns that it gives a value
	indirect bool           // it runs a view, a function or a policy that reads a table
	// picksRows means that it may show the order in which it finds rows.
	picksRows bool
}

// value is a column, named by the position of its table's root; or else a variable or the clock.
type value struct {
	table int
	name  string
}

const (
	variable = -1 - iota
	clock
)

// use is a usage.Use whose names have been looked up. A name may stand for several values.
type use struct {
	role   usage.Role
	values []value
	others [][]value // an empty one is a constant
	into   []value
	part   bool
}

// addUses looks up the names in a piece of SQL.
func (a *analysis) addUses(u usage.Usage, body bool) {
	if a.names == nil {
		a.names = map[value]bool{}
	}
	reads := a.nested && slices.ContainsFunc(a.tables(u, ""), func(r *Relation) bool { return r != a.owner || a.inFunction })
	a.indirect = a.indirect || reads
	a.picksRows = a.picksRows || u.PicksRows || body && reads && a.scope == inner
	for _, raw := range u.Uses {
		values, whole := a.values(u, raw.Operand)
		found := use{role: raw.Role, values: values, part: raw.Part || whole}
		for _, operand := range raw.Others {
			other, whole := a.values(u, operand)
			found.others, found.part = append(found.others, other), found.part || whole || other == nil && a.hides(operand)
		}
		found.part = found.part || raw.Role == usage.Matched && values == nil && a.hides(raw.Operand)
		switch {
		case len(values) == 0 && len(slices.Concat(found.others...)) == 0, raw.Kind == usage.Star && raw.Role == usage.Counted:
			continue
		case raw.Kind == usage.Clock && a.filling && raw.Role != usage.Stored:
			continue // a default, which Column.Clock accounts for
		case raw.Role == usage.Returned && raw.Kind == usage.Star && !raw.Part:
			for _, v := range values {
				a.uses = append(a.uses, use{role: usage.Returned, values: []value{v}, into: []value{{variable, v.name}}})
			}
			found.role = usage.Counted
		case raw.Role == usage.Returned:
			found.into = []value{{variable, raw.Into.Name}}
		case raw.Role == usage.Stored:
			if found.into = a.targets(raw.Into); found.into == nil {
				found.role = usage.Computed
			}
		}
		for _, v := range slices.Concat(values, slices.Concat(found.others...)) {
			a.names[v] = true
		}
		a.uses = append(a.uses, found)
	}
	for _, target := range u.Supplied {
		a.given = append(a.given, a.targets(target)...)
	}
	for _, name := range u.Assigned {
		values, _ := a.values(u, usage.Operand{Name: name})
		a.given = append(a.given, values...)
	}
}

// hides reports whether an operand that is no column has a value which the text
// that was sent does not show: a function's variable, say, or a view's constant.
func (a *analysis) hides(o usage.Operand) bool { return a.nested || o.Kind == usage.Name }

// tables is what a qualifier may stand for. One that is no table's name or alias may stand for any in the text.
func (a *analysis) tables(u usage.Usage, qualifier string) []*Relation {
	var tables []*Relation
	for _, name := range u.Tables[qualifier] {
		tables = append(tables, a.catalog.relations[key(name)]...)
	}
	switch {
	case tables != nil:
		return tables
	case a.owner != nil && (qualifier == "new" || qualifier == "old"):
		return []*Relation{a.owner}
	case a.owner != nil && !a.inFunction:
		tables = []*Relation{a.owner}
	}
	for _, names := range u.Tables {
		for _, name := range names {
			for _, r := range a.catalog.relations[key(name)] {
				tables = include(tables, r)
			}
		}
	}
	slices.SortFunc(tables, func(x, y *Relation) int { return cmp.Compare(x.Position, y.Position) })
	return tables
}

// values is what an operand may stand for, and whether that is a whole row.
func (a *analysis) values(u usage.Usage, o usage.Operand) (values []value, whole bool) {
	switch o.Kind {
	case usage.Constant:
		return nil, false
	case usage.Variable:
		return []value{{variable, o.Name}}, false
	case usage.Clock:
		return []value{{table: clock}}, false
	case usage.Name:
		for _, r := range a.tables(u, o.Qualifier) {
			if r.column(o.Name) >= 0 {
				values = append(values, value{r.root.Position, o.Name})
			}
		}
		switch {
		case values != nil:
			return values, false
		case u.Tables[o.Name] != nil, o.Name == "new", o.Name == "old", o.Name == "excluded":
			o.Qualifier = o.Name
		case a.catalog.relations[key(cmp.Or(u.Tables[o.Qualifier]...))] == nil: // or else t.f calls f(t)
			return nil, false
		}
	}
	for _, r := range a.tables(u, o.Qualifier) {
		for _, column := range r.Columns {
			values = append(values, value{r.root.Position, column.Name})
		}
	}
	return values, true
}

// targets is the columns that a target may stand for. It is nil for a view's, which are some other table's.
func (a *analysis) targets(t usage.Target) []value {
	tables := a.catalog.relations[key(t.Table)]
	if t.Table == "" && a.owner != nil {
		tables = []*Relation{a.owner}
	}
	var values []value
	for _, r := range tables {
		for i, column := range r.Columns {
			if r.Kind != "v" && (column.Name == t.Name || t.Name == "" && (t.Index == i || t.Index < 0)) {
				values = append(values, value{r.root.Position, column.Name})
			}
		}
	}
	return values
}

// findGenerated lists the columns that a sequence or the clock fills, and those that point at them.
func (c *Catalog) findGenerated() {
	c.generated = map[value]Order{}
	add := func(r *Relation, column string, from Order) bool {
		v := value{r.root.Position, column}
		known := c.generated[v].Covers(from)
		c.generated[v] = c.generated[v].Union(from)
		return !known
	}
	for _, r := range c.Relations {
		for _, column := range r.Columns {
			if sequence := c.byOID[column.Sequence]; sequence != nil {
				add(r, column.Name, Order{}.with(sequence))
			} else if column.Clock {
				add(r, column.Name, clockOrder)
			}
		}
	}
	for grew := true; grew; {
		grew = false
		for _, r := range c.Relations {
			for _, fk := range r.ForeignKeys {
				for i, column := range fk.Columns {
					grew = add(r, column, c.generated[value{fk.parent.root.Position, fk.ParentColumns[i]}]) || grew
				}
			}
		}
	}
}

// serial is the sequence that fills a column itself, if one does.
func (c *Catalog) serial(v value) *Relation {
	if v.table < 0 {
		return nil
	}
	for _, r := range c.family(c.Relations[v.table]) {
		if i := r.column(v.name); i >= 0 && r.Columns[i].Sequence != 0 {
			return c.byOID[r.Columns[i].Sequence]
		}
	}
	return nil
}
