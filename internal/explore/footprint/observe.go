package footprint

import (
	"maps"
	"slices"

	"racedemo/internal/syntax/usage"
)

// Two inserts into one table differ only in who drew which id, which row lies
// first and whose time is earlier. Code that treats an id as a name, which it
// stores and looks rows up by, goes the same way whichever it gets. So the search
// runs such steps in one order until a run shows something that could tell: see
// "observers" in Aronis, Jonsson, Lång and Sagonas, 2018.

// observer goes through a finished run.
type observer struct {
	*Analyzer
	used     Order
	taints   map[value]taint
	observed Order
	after    map[*Relation]int // each sequence's next number, once it has been asked for
}

// taint says where a value may have come from.
type taint struct {
	from    Order
	derived bool // it may be something other than a plain copy
}

func (t taint) ids() Order  { return t.from.without(clockOrder) }
func (t taint) timed() bool { return t.from.meets(clockOrder, clockOrder) }

// Observed is what the statements of the run that has just ended, and the rules, could tell the order of.
func (a *Analyzer) Observed() Order {
	o := &observer{Analyzer: a, used: clockOrder, taints: map[value]taint{}, after: map[*Relation]int{}}
	var statements []*Statement
	for _, e := range a.log.executions {
		if o.used = o.used.Union(e.order); !slices.Contains(statements, e.Statement) {
			statements = append(statements, e.Statement)
		}
	}
	o.spread(statements)
	o.findMixed(statements)
	o.spread(statements)
	for _, name := range a.code.Decides {
		o.observe(o.taintOf([]value{{variable, name}}).from)
	}
	for _, e := range a.log.executions {
		o.inspect(e, a.code.Program)
	}
	for _, sql := range a.code.Rules {
		s := a.catalog.Analyse(sql)
		o.inspect(&Execution{Statement: s, sql: sql, logged: a.log.count, scans: slices.Concat(s.wholeScans(outer), s.wholeScans(inner))}, false)
	}
	return o.observed.Union(a.irregular).within(o.used.Union(waitOrder))
}

func (o *observer) observe(order Order) { o.observed = o.observed.Union(order) }

func (o *observer) taintOf(values []value) taint {
	var t taint
	for _, v := range values {
		if v.table == clock {
			t.from = t.from.Union(clockOrder)
		}
		t.from, t.derived = t.from.Union(o.catalog.generated[v]).Union(o.taints[v].from), t.derived || o.taints[v].derived
	}
	t.from = t.from.within(o.used)
	return t
}

// spread follows generated values into columns and variables.
func (o *observer) spread(statements []*Statement) {
	for grew := true; grew; {
		grew = false
		for _, s := range statements {
			for _, u := range s.uses {
				grew = len(u.into) > 0 && o.follow(u, o.destinations(s, u)) || grew
			}
		}
	}
}

// follow reports whether a use takes a generated value somewhere new.
func (o *observer) follow(u use, into []value) (grew bool) {
	t := o.taintOf(u.values)
	t.derived = !t.ids().empty() && (t.derived || u.part)
	for _, v := range into {
		if was := o.taints[v]; !was.from.Covers(t.from) || t.derived && !was.derived {
			o.taints[v], grew = taint{was.from.Union(t.from), was.derived || t.derived}, true
		}
	}
	return grew
}

// findMixed finds the columns that are given both generated ids and other numbers,
// as an audit table's may be. An id that is looked up there can match one of those by chance.
func (o *observer) findMixed(statements []*Statement) {
	for _, v := range o.mixed {
		o.taints[v] = taint{o.taints[v].from, true}
	}
	for _, s := range statements {
		for _, v := range s.given {
			if t := o.taints[v]; !t.ids().empty() && o.catalog.generated[v].empty() && !o.copies(s, v) {
				o.taints[v] = taint{t.from, true}
			}
		}
	}
}

// copies reports whether a statement stores a generated id in a column.
func (o *observer) copies(s *Statement, column value) bool {
	return slices.ContainsFunc(s.uses, func(u use) bool {
		return u.role == usage.Stored && slices.Contains(u.into, column) && !o.taintOf(u.values).ids().empty()
	})
}

// destinations is where a use puts its value. A result reaches a variable only through a \gset.
func (o *observer) destinations(s *Statement, u use) []value {
	if u.role != usage.Returned {
		return u.into
	}
	prefixes, known := o.code.Prefixes[s.text]
	if !known || s.Declares { // a cursor's rows go to the \gset of a FETCH
		prefixes = slices.Concat(slices.Collect(maps.Values(o.code.Prefixes))...)
	}
	var variables []value
	for _, prefix := range prefixes {
		variables = append(variables, value{variable, prefix + u.into[0].name})
	}
	return variables
}

// inspect finds what one statement observes. A program is taken to use only ids that it was given.
func (o *observer) inspect(e *Execution, program bool) {
	s := e.Statement
	if o.observe(s.observes); s.GivesUp() || s.Timed || s.everything {
		o.observe(waitOrder)
	}
	if s.everything || s.Unknown {
		o.observe(o.used.without(clockOrder))
	}
	shown := e.dependsOnRowOrder()
	for _, u := range s.uses {
		t := o.taintOf(u.values)
		switch u.role {
		case usage.Matched:
			o.inspectMatch(e, u, program)
		case usage.Stored:
			o.inspectStore(u, t)
		case usage.Returned:
			if program && u.part {
				o.observe(t.ids())
			}
		case usage.Counted:
			if t.derived {
				o.observe(t.ids())
			}
		case usage.Sorted:
			// The order of a rule's rows does not change whether it has any.
			if !shown && e.worker == 0 {
				continue
			}
			o.compareTimes(e, u, u.values)
			// A table's own ids rise with its inserts, so one worker's rows always sort the same way.
			own := !t.derived && slices.ContainsFunc(u.values, func(v value) bool { return o.catalog.serial(v) != nil })
			if !own || o.tablesWithTwoWriters(e) != nil {
				o.observe(t.ids())
			}
		default:
			o.observe(t.ids())
			o.compareTimes(e, u, u.values)
		}
	}
	o.inspectGiven(e, program)
	if shown {
		for _, table := range o.tablesWithTwoWriters(e) {
			o.observe(Order{}.with(table))
		}
	}
}

func (o *observer) inspectMatch(e *Execution, u use, program bool) {
	left := o.taintOf(u.values)
	o.compareTimes(e, u, slices.Concat(u.values, slices.Concat(u.others...)))
	for _, other := range u.others {
		right := o.taintOf(other)
		both, plain := left.ids().Union(right.ids()), u.values
		if right.ids().empty() {
			plain = other
		}
		switch {
		case both.empty():
		case u.part || left.derived || right.derived:
			o.observe(both)
		case left.ids().Covers(both) && right.ids().Covers(both):
		case !left.ids().empty() && !right.ids().empty():
			o.observe(both)
		case program || o.code.Program && len(plain) > 0:
		case len(plain) > 0 && plain[0].table != variable:
			o.observe(both) // a column that holds numbers of its own
		default:
			o.observeGuesses(e, both)
		}
	}
}

func (o *observer) inspectStore(u use, t taint) {
	for _, v := range u.into {
		table := o.catalog.Relations[v.table]
		expected := o.catalog.generated[v].without(clockOrder)
		if !t.ids().empty() && !expected.empty() && (t.derived || u.part || !expected.Covers(t.ids())) {
			o.observe(expected.Union(t.ids()))
		}
		// The parent's numbers are its own, so it may have one id and not the next.
		if expected.empty() && slices.ContainsFunc(table.ForeignKeys, func(fk *ForeignKey) bool { return slices.Contains(fk.Columns, v.name) }) {
			o.observe(t.ids())
		}
		if table.inKey(v.name) && (o.taints[v].derived || u.part) {
			o.observe(t.from)
		}
	}
}

// inspectGiven looks at ids that a statement writes without having been given them.
func (o *observer) inspectGiven(e *Execution, program bool) {
	for _, v := range e.Statement.given {
		ids := o.catalog.generated[v].within(o.used).without(clockOrder)
		if o.catalog.serial(v) != nil {
			o.observe(ids) // it may take a number that the sequence has yet to give out
		} else if !program && !o.copies(e.Statement, v) {
			o.observeGuesses(e, ids)
		}
	}
}

// compareTimes observes the clock if a statement may compare a time that another worker read from it.
func (o *observer) compareTimes(e *Execution, u use, values []value) {
	for _, v := range values {
		switch {
		case !o.taintOf([]value{v}).timed():
		case v.table == variable, v.table == clock && u.role == usage.Computed:
			o.observe(clockOrder)
		case v.table != clock && slices.ContainsFunc(o.seen(e, e.Statement.upserts), func(c *change) bool {
			return c.table.root.Position == v.table && c.by.worker != e.worker && (c.table.column(v.name) < 0 || c.alters([]string{v.name}))
		}):
			o.observe(clockOrder)
		}
	}
}

// seen is the earlier changes to the rows that a statement's scans pick.
// With byKey that includes the rows with which its new ones collide.
func (o *observer) seen(e *Execution, byKey bool) []*change {
	var seen []*change
	for _, s := range e.scans {
		if s.kind != ordinary && (s.kind != uniqueKey || !byKey) {
			continue
		}
		changes := o.log.changes[s.table.Position]
		picked := map[*change]bool{}
		for _, c := range changes {
			picked[c.first] = picked[c.first] || c.number <= e.logged && c.by != e && o.picksChange(s.condition, c)
		}
		for _, c := range changes {
			if picked[c.first] && c.number <= e.logged && c.by != e && (c.new != nil || c.unknown()) {
				seen = append(seen, c)
			}
		}
	}
	return seen
}

// tablesWithTwoWriters lists the tables in which a statement may find two rows that different workers wrote.
func (o *observer) tablesWithTwoWriters(e *Execution) []*Relation {
	var tables []*Relation
	seen := o.seen(e, false)
	for _, c := range seen {
		if !slices.Contains(tables, c.table.root) && slices.ContainsFunc(seen, func(other *change) bool {
			return other.table.root == c.table.root && other.first != c.first && other.by.worker != c.by.worker
		}) {
			tables = append(tables, c.table.root)
		}
	}
	return tables
}

// dependsOnRowOrder reports whether it can show in which order it finds rows:
// by taking only some, by returning several, or by locking them in turn.
func (e *Execution) dependsOnRowOrder() bool {
	s := e.Statement
	return s.picksRows || e.rowCount > 1 || s.Holds || e.worker != 0 && !e.finished
}
