package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// editAll returns the code with an edit made to every statement.
func (c code) editAll(edit func(sql string) string) code {
	return c.each(func(s session) session {
		for i, l := range s.lines {
			if l.Command == "" && edit(l.Text) != l.Text {
				s = s.edit(i, edit)
			}
		}
		return s
	})
}

// relock returns the edit that turns one mode of row lock into another, on some tables.
func relock(from, to string, tables []string) func(string) string {
	return func(sql string) string {
		for _, b := range clause.Blocks(sql) {
			if mode := b.Clause(clause.Locking); mode.At(0).Is(from) && slices.ContainsFunc(tables, b.Names) {
				return mode.Slice(0, 1).Replace(to)
			}
		}
		return sql
	}
}

// changeTheMode ends the deadlocks in which workers each hold a weak lock and want a strong one.
func changeTheMode(f failure) []change {
	return []change{{
		kind: result.LockOrder, code: f.editAll(relock("update", "NO KEY UPDATE", f.tables)), spellings: []result.Spelling{spellNoKeyUpdate},
		text: "lock with " + forNoKeyUpdate + " in place of " + forUpdate,
		why:  "It still keeps other writers out, but does not wait for the shared lock that a foreign key takes.",
	}, {
		kind: result.RowLock, code: f.editAll(relock("share", "UPDATE", f.tables)), spellings: []result.Spelling{spellForUpdate},
		text: "lock with " + forUpdate + " in place of FOR SHARE",
		why:  "Two workers can both hold a shared lock, and then neither can write. Only one can hold this one.",
	}}
}

// lockFirst moves a lock ahead of the statements that need it.
func lockFirst(f failure) []change {
	spelling := spellForUpdate
	changed := f.each(func(s session) session {
		i := s.first(func(l line) bool {
			function, _, advisory := l.advisory()
			return l.class() == sqltext.Lock || l.main().Has(clause.Locking) && f.failed.SQLState == deadlock ||
				advisory && !function.Unlocks && !function.Tries && len(l.blocks()) == 1
		})
		if i < 0 {
			return s
		}
		if !s.lines[i].main().Has(clause.Locking) {
			spelling = spellRaw(s.lines[i].Text)
		}
		at, _ := s.branch(i)
		at = max(at+1, s.known(i, clause.Of(s.lines[i].Text), f.schema), s.transactions()[i]+1)
		for at < i && !s.lines[at].works() {
			at++
		}
		return s.move(i, at)
	})
	return []change{{
		kind: result.LockOrder, code: changed, spellings: []result.Spelling{spelling},
		text: "take the lock before the other statements",
		why:  "A worker that has to wait then holds nothing that the other needs, and has read nothing that could go stale.",
	}}
}

// sortTheRows makes each statement that locks several rows take them in the order of their key.
func sortTheRows(f failure) []change {
	changed := f.editAll(func(sql string) string {
		for _, b := range clause.Blocks(sql) {
			t := f.schema[b.Table().Name]
			if !slices.Contains(f.tables, b.Table().Name) || len(t.order()) == 0 {
				continue
			}
			single := !slices.ContainsFunc(t.order(), func(key string) bool {
				return !slices.ContainsFunc(b.Keys(), func(p clause.Pair) bool { return t.column(p.Column) == key })
			})
			switch {
			case b.Verb == clause.Insert && len(b.Rows()) > 1:
				return sortValues(sql, b, t)
			case b.Verb == clause.Insert && b.Has(clause.Select) && len(keyPositions(b, t)) > 0:
				var positions []string
				for _, position := range keyPositions(b, t) {
					positions = append(positions, strconv.Itoa(position+1))
				}
				query := clause.Blocks(sql)[1]
				return query.With(sql, clause.OrderBy, "ORDER BY "+strings.Join(positions, ", "))
			case b.Has(clause.Locking) && len(b.Tables) == 1 && !single && !b.Has(clause.Limit, clause.Fetch):
				return b.With(sql, clause.OrderBy, "ORDER BY "+strings.Join(t.order(), ", "))
			}
		}
		return sql
	})
	c := change{
		kind: result.LockOrder, code: changed, text: "take the rows of " + list(f.tables) + " in the order of their key",
		why: "Workers then meet at the first row that they share, and one waits there holding nothing that the other needs.",
	}
	if c.spellings = []result.Spelling{spellSorted}; changed.has(func(l line) bool { return len(l.edits) > 0 && l.main().Has(clause.Locking) }) {
		c.spellings = []result.Spelling{spellOrderedLock}
	}
	return []change{c}
}

// keyPositions finds, among the values of an INSERT, those of the first unique index that it fills.
func keyPositions(b clause.Block, t table) []int {
	var columns []string
	for _, name := range b.Columns() {
		columns = append(columns, t.column(name))
	}
	if len(columns) == 0 {
		for _, c := range t.Columns {
			columns = append(columns, c.SQL)
		}
	}
	for _, index := range t.Uniques {
		var positions []int
		for _, key := range index.Keys {
			positions = append(positions, slices.Index(columns, key))
		}
		if !slices.Contains(positions, -1) {
			return positions
		}
	}
	return nil
}

func sortValues(sql string, b clause.Block, t table) string {
	rows := b.Clause(clause.Values).Split(",")
	key := func(row clause.Part) (values []clause.Part) {
		for _, position := range keyPositions(b, t) {
			if groups := row.Groups(); len(groups) > 0 && position < len(groups[0].Split(",")) {
				values = append(values, groups[0].Split(",")[position])
			}
		}
		return values
	}
	var texts []string
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b clause.Part) int { return slices.CompareFunc(key(a), key(b), compareValues) }) {
		texts = append(texts, row.String())
	}
	return b.Clause(clause.Values).Replace(strings.Join(texts, ", "))
}

// compareValues leaves two values in their order unless both are literals.
func compareValues(a, b clause.Part) int {
	x, literal := a.Literal()
	y, otherLiteral := b.Literal()
	if !literal || !otherLiteral {
		return 0
	}
	m, err := strconv.ParseFloat(x, 64)
	n, otherErr := strconv.ParseFloat(y, 64)
	if err != nil || otherErr != nil {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(m, n)
}

// target is what a statement locks: a table or an advisory lock, and the key within it.
type target struct {
	name string
	key  []clause.Part
}

func (f failure) target(l line) (target, bool) {
	if function, _, ok := l.advisory(); ok && !function.Unlocks && len(l.blocks()) == 1 && len(clause.Of(l.Text).Groups()) > 0 {
		return target{key: clause.Of(l.Text).Groups()[0].Split(",")}, true
	}
	b := l.main()
	t, found := f.schema[b.Table().Name], target{name: b.Table().Name}
	for _, index := range t.Uniques {
		for _, key := range f.schema.keys(b) {
			if slices.Contains(index.Keys, t.column(key.Column)) {
				found.key = append(found.key, key.Value)
			}
		}
	}
	if len(found.key) == 0 && b.Verb != clause.Insert {
		for _, key := range b.Keys() {
			found.key = append(found.key, key.Value)
		}
	}
	return found, b.Writes() || b.Has(clause.Locking)
}

// sortTheStatements has every session take its locks by table and then by key.
func sortTheStatements(f failure) []change {
	changed := f.each(func(s session) session {
		for i := 0; i < len(s.lines); i++ {
			if run := f.run(s, i); len(run) > 1 {
				sorted := f.sort(s, run)
				i, s = run[len(run)-1]+len(sorted.lines)-len(s.lines), sorted
			}
		}
		return s
	})
	return []change{{
		kind: result.LockOrder, code: changed, spellings: []result.Spelling{spellSorted},
		text: "take the locks in one order: by table, then by key",
		why:  "Workers then meet at the first lock that they share, and one waits there holding nothing that the other needs.",
	}}
}

// run lists the contended statements from i on that may change places, with nothing between them that depends on them.
func (f failure) run(s session, i int) (run []int) {
	for at := i; at < len(s.lines); at++ {
		l := s.lines[at]
		to, locks := f.target(l)
		switch contended := locks && (to.name == "" || slices.Contains(f.tables, to.name)); {
		case at+1 < len(s.lines) && s.lines[at+1].readsStatus(), s.known(at, clause.Of(l.Text), f.schema) > i:
			return run
		case contended && slices.ContainsFunc(run, func(earlier int) bool {
			other, _ := f.target(s.lines[earlier])
			return other.name == to.name && (len(other.key) != len(to.key) || len(to.key) == 0)
		}):
			return run // the two may be about one row
		case contended:
			run = append(run, at)
		case len(run) == 0 || !l.is("sleep") && !l.works():
			return run
		}
	}
	return run
}

func (f failure) sort(s session, run []int) session {
	of := func(i int) target { t, _ := f.target(s.lines[i]); return t }
	reordered := func(order []int) []line {
		lines := slices.Clone(s.lines)
		for k, from := range order {
			lines[run[k]] = s.lines[from]
		}
		return lines[run[0] : run[len(run)-1]+1]
	}
	if a, b := of(run[0]), of(run[1]); len(run) == 2 && a.name == b.name && len(a.key) == len(b.key) {
		for k, x := range a.key {
			// Only the running session can tell which of two variables is the lower.
			if y := b.key[k]; x.String() != y.String() && len(x.Variables())+len(y.Variables()) > 0 && len(x.Tokens)+len(y.Tokens) == 2 {
				return s.replace(run[0], run[1]+1, slices.Concat(
					[]line{command(fmt.Sprintf(`\if %s <= %s`, x, y))}, reordered(run),
					[]line{command(`\else`)}, copies(reordered([]int{run[1], run[0]})), []line{command(`\endif`)})...)
			}
		}
	}
	order := slices.SortedStableFunc(slices.Values(run), func(a, b int) int {
		return cmp.Or(cmp.Compare(of(a).name, of(b).name), slices.CompareFunc(of(a).key, of(b).key, compareValues))
	})
	return s.replace(run[0], run[len(run)-1]+1, reordered(order)...)
}
