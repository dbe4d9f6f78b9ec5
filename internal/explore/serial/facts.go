package serial

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
)

// fact is a question whose answer tells two outcomes apart, such as what the
// stock is, or how many orders there are.
type fact struct {
	table *table // nil if it is about no table
	// query asks it of the database, under a name. It is empty if SQL cannot.
	query, name string
	// of answers it, in words and as an SQL literal.
	of func(view) (text, literal string)
}

// facts lists how two outcomes differ, the most telling first.
func (b baseline) facts(got, want view) []fact {
	differing := slices.Concat(without(got.entries, want.entries, textOf), without(want.entries, got.entries, textOf))
	var cells, counts, contents []fact
	for _, e := range differing {
		if e.before == nil || e.after == nil {
			counts = append(counts, countFact(e))
			continue
		}
		for _, c := range e.altered() {
			cells = append(cells, b.cellFact(e, c, got))
		}
	}
	telling := func(facts []fact) []fact {
		seen := map[string]bool{}
		return slices.DeleteFunc(facts, func(f fact) bool {
			is, _ := f.of(got)
			was, _ := f.of(want)
			repeated := seen[f.query+is]
			seen[f.query+is] = true
			return is == was || repeated
		})
	}
	counts = telling(counts)
	// Where a table has as many rows as it should, its first wrong one stands for the rest.
	for _, e := range differing {
		switch {
		case slices.ContainsFunc(slices.Concat(counts, contents), func(f fact) bool { return f.table.SQL == e.table.SQL }):
		case e.before == nil:
			contents = append(contents, contentFact(e, got, append(b.of(got.ran), want)))
		case e.after == nil:
			contents = append(contents, deletedFact(e))
		}
	}
	cells = telling(cells)
	first := min(1, len(cells)) // one value and one count say more than two values
	facts := telling(slices.Concat(cells[:first], counts, cells[first:], contents, b.effectFacts(got, want, 0)))
	if len(facts) == 0 {
		facts = telling(b.statusFacts())
	}
	for number := 1; len(facts) == 0 && number <= len(b.profiles); number++ {
		facts = telling(b.effectFacts(got, want, number))
	}
	if linked := without(got.entries, want.entries, labelOf); len(facts) == 0 && len(linked) > 0 {
		t := linked[0].table
		return []fact{{table: t, of: func(v view) (string, string) { return words.Links(t.SQL, v.outcome == got.outcome), "" }}}
	}
	// Bookkeeping that differs is a consequence, if anything else does.
	if main := slices.DeleteFunc(slices.Clone(facts), func(f fact) bool { return f.table != nil && bookkeeping.MatchString(f.table.Root) }); len(main) > 0 {
		return main
	}
	return facts
}

func phrase(facts []fact, v view) string {
	const most = 3
	var texts []string
	for _, f := range facts[:min(len(facts), most)] {
		text, _ := f.of(v)
		texts = append(texts, text)
	}
	return words.Facts(texts)
}

// altered lists the columns that count and that the change has set, in the table's order.
func (e *entry) altered() []column {
	return slices.DeleteFunc(slices.Clone(e.table.Columns), func(c column) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(e.cells)), func(at path) bool { return at.column == c.Name })
	})
}

// exact reports whether a column holds one value, and the same one in every run.
func (e *entry) exact(c column) bool {
	value := e.cells[path{column: c.Name}]
	return value != "" && value != masked && !strings.HasPrefix(value, "day ") && value[0] != '{' && value[0] != '['
}

func literal(c result.Cell) string {
	if c.Bare {
		return c.Text
	}
	return sqltext.Quote(c.Text)
}

func condition(r row, columns []column) string {
	var terms []string
	for _, c := range columns {
		if value := literal(r.cell(c.Name)); value == "NULL" {
			terms = append(terms, c.SQL+" IS NULL")
		} else {
			terms = append(terms, c.SQL+" = "+value)
		}
	}
	return strings.Join(terms, " AND ")
}

// where picks out a row of the starting state. It is empty for a table's only row.
func (e *entry) where() string {
	if len(e.start) == 1 {
		return ""
	}
	return condition(e.before, slices.DeleteFunc(slices.Clone(e.table.Columns), func(c column) bool {
		if len(e.table.Key) == 0 {
			return slices.Contains(e.altered(), c)
		}
		return !slices.Contains(e.table.Key, c.Name)
	}))
}

func selecting(what string, t *table, where string) string {
	return strings.TrimSuffix("SELECT "+what+" FROM "+t.SQL+" WHERE "+where, " WHERE ")
}

// cellFact asks what a column of an old row holds.
func (b baseline) cellFact(e *entry, c column, got view) fact {
	name, which := c.SQL, ""
	for _, v := range append(slices.Clip(b.views), got) {
		if slices.ContainsFunc(v.entries, func(other *entry) bool {
			return other.before != nil && rowOf(other) != rowOf(e) && slices.ContainsFunc(other.altered(), func(o column) bool { return o.Name == name })
		}) {
			which = " (" + strings.TrimSuffix(e.table.SQL+" "+e.where(), " ") + ")"
		}
	}
	f := fact{table: e.table, name: c.SQL, of: func(v view) (string, string) {
		value := literal(e.before.cell(c.Name))
		if i := slices.IndexFunc(v.entries, func(other *entry) bool { return rowOf(other) == rowOf(e) }); i >= 0 {
			switch now := v.entries[i]; {
			case now.after == nil:
				return words.RowCount(0, "", e.table.SQL, e.where()), "NULL"
			case !slices.Contains(now.altered(), c):
			case now.cells[path{column: c.Name}] == masked:
				return name + " set" + which, ""
			case isTime(string(now.after[c.Name])) && !now.exact(c):
				value = sqltext.Quote(now.after.cell(c.Name).Text[:len("2006-01-02")] + " …")
			default:
				value = literal(now.after.cell(c.Name))
			}
		}
		return name + " = " + value + which, value
	}}
	if e.exact(c) {
		f.query = selecting(c.SQL, e.table, e.where())
	}
	return f
}

// countFact asks how many rows a table has gained, or lost.
func countFact(e *entry) fact {
	kind := "new"
	if e.after == nil {
		kind = "deleted"
	}
	return fact{table: e.table, query: selecting("count(*)", e.table, ""), name: e.table.rows(), of: func(v view) (string, string) {
		count := len(slices.DeleteFunc(slices.Clone(v.entries), func(other *entry) bool { return kindOf(other) != kindOf(e) }))
		total := len(e.start) + v.gained(e.table, func(r row) bool { return r != nil })
		return words.RowCount(count, kind, e.table.SQL, ""), strconv.Itoa(total)
	}}
}

// rows names a count of the table's rows.
func (t *table) rows() string {
	if strings.Contains(t.SQL, ".") {
		return "row_count"
	}
	return t.SQL
}

// contentFact asks how many rows were inserted with one of this row's values, if
// that tells got from all the others, or else with all its values.
func contentFact(e *entry, got view, others []view) fact {
	exact := slices.DeleteFunc(e.altered(), func(c column) bool { return !e.exact(c) })
	for i := range exact {
		f := insertedFact(e, exact[i:i+1])
		if !slices.ContainsFunc(others, func(v view) bool { return phrase([]fact{f}, v) == phrase([]fact{f}, got) }) {
			return f
		}
	}
	return insertedFact(e, slices.DeleteFunc(e.altered(), func(c column) bool { return e.cells[path{column: c.Name}] == masked }))
}

func insertedFact(e *entry, columns []column) fact {
	exact := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !e.exact(c) })
	where := condition(e.after, exact)
	has := func(r row) bool { return r != nil && condition(r, exact) == where }
	old := 0
	for _, line := range e.start {
		if has(parseRow(line)) {
			old++
		}
	}
	inside := func(other *entry) map[path]string { // what SQL is not asked: the insides of documents and arrays
		cells := maps.Clone(other.cells)
		maps.DeleteFunc(cells, func(at path, _ string) bool { return !slices.Contains(columns, other.table.column(at.column)) })
		return cells
	}
	shown := condition(e.after, slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !e.exact(c) && e.cells[path{column: c.Name}] != "" }))
	return fact{table: e.table, query: selecting("count(*)", e.table, where), name: e.table.rows(), of: func(v view) (string, string) {
		count := 0
		for _, other := range v.entries {
			if kindOf(other) == kindOf(e) && maps.Equal(inside(other), inside(e)) {
				count++
			}
		}
		return words.RowCount(count, "new", e.table.SQL, shown), strconv.Itoa(old + v.gained(e.table, has))
	}}
}

// deletedFact asks whether an old row is still there.
func deletedFact(e *entry) fact {
	return fact{table: e.table, query: selecting("count(*)", e.table, e.where()), name: e.table.rows(), of: func(v view) (string, string) {
		left := len(without([]*entry{e}, v.entries, textOf))
		return words.RowCount(1-left, "deleted", e.table.SQL, e.where()), strconv.Itoa(left)
	}}
}

// gained is how many more rows of some kind a table has than at the start.
func (v view) gained(t *table, counts func(row) bool) int {
	gained := 0
	for _, c := range v.changes {
		if c.table.SQL == t.SQL && counts(c.after) {
			gained++
		}
		if c.table.SQL == t.SQL && counts(c.before) {
			gained--
		}
	}
	return gained
}

// effectFacts asks how often each effect happened: for one worker, or with 0 for all.
func (b baseline) effectFacts(got, want view, number int) []fact {
	names := map[string]int{}
	for _, c := range slices.Concat(got.workers, want.workers) {
		maps.Copy(names, c.effects)
	}
	var facts []fact
	for _, name := range slices.Sorted(maps.Keys(names)) {
		query, by := "SELECT count(*) FROM effects WHERE name = "+sqltext.Quote(name), ""
		if number > 0 {
			query, by = fmt.Sprint(query, " AND worker = ", number), b.name(number)
		}
		facts = append(facts, fact{query: query, name: "effects", of: func(v view) (string, string) {
			count := 0
			for i, c := range v.workers {
				if number == 0 || number == i+1 {
					count += c.effects[name]
				}
			}
			return words.EffectCount(count, name, by), strconv.Itoa(count)
		}})
	}
	return facts
}

// statusFacts asks how each worker ended.
func (b baseline) statusFacts() []fact {
	var facts []fact
	for i := range b.profiles {
		facts = append(facts, fact{of: func(v view) (string, string) { return words.Ends(b.name(i+1), v.workers[i].status.Text), "" }})
	}
	return facts
}

func (b baseline) name(number int) string { return fmt.Sprint(b.profiles[number-1].Name, " ", number) }
