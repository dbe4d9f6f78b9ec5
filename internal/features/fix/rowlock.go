package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// The row locks that changes take.
const (
	forUpdate      = "FOR UPDATE"
	forNoKeyUpdate = "FOR NO KEY UPDATE"
)

// mostTables is for how many tables a kind of change is tried one table at a time.
const mostTables = 3

// groups lists the sets of tables to try a change on: the likeliest by themselves, then all.
func (f failure) groups() (groups [][]string) {
	for _, table := range f.tables[:min(mostTables, len(f.tables))] {
		groups = append(groups, []string{table})
	}
	if len(f.tables) > 1 {
		groups = append(groups, f.tables)
	}
	return groups
}

// lockable finds the query of a statement that can lock the rows it reads from one of the tables.
func lockable(sql string, tables []string) (clause.Block, bool) {
	for _, b := range clause.Blocks(sql) {
		if b.Verb == clause.Select && !b.Aggregates() && slices.ContainsFunc(tables, b.Names) {
			return b, true
		}
	}
	return clause.Block{}, false
}

// locking returns the edit that makes a query lock its rows of the tables, unless it has a write lock already.
func locking(mode string, tables ...string) func(string) string {
	return func(sql string) string {
		b, ok := lockable(sql, tables)
		if !ok || b.Clause(clause.Locking).Has("update") {
			return sql
		}
		var own []string
		for _, t := range b.Tables {
			if slices.Contains(tables, t.Name) {
				own = append(own, cmp.Or(t.Alias, t.SQL[strings.LastIndex(t.SQL, ".")+1:]))
			}
		}
		if len(own) < len(b.Tables) { // a join would lock the rows of every table
			return b.With(sql, clause.Locking, mode+" OF "+strings.Join(own, ", "))
		}
		return b.With(sql, clause.Locking, mode)
	}
}

// lockTheRead locks the rows that a session reads before it writes.
func lockTheRead(f failure) (changes []change) {
	for _, tables := range f.groups() {
		var locked []string
		changed := f.each(func(s session) session {
			first, decided := -1, s.lastWrite(tables...)
			for i, l := range s.lines[:decided+1] {
				b, ok := lockable(l.Text, tables)
				if !ok || !l.shared {
					continue
				}
				if s = s.edit(i, locking(forUpdate, tables...)); first < 0 {
					first = i
				}
				if name := b.Table().Name; s.lines[i].Text != l.Text && !slices.Contains(locked, name) {
					locked = append(locked, name)
				}
			}
			if first >= 0 && first < decided {
				s, _ = s.enclose(first, decided, "")
			}
			return s
		})
		c := change{
			kind: result.RowLock, code: changed, spellings: []result.Spelling{spellForUpdate},
			text: "lock the read of " + list(locked) + " with " + forUpdate,
			why:  "The next worker waits at the read until this one commits, and then reads what it wrote.",
		}
		if len(locked) == 0 {
			c.kind, c.text, c.spellings = result.Transaction, "keep the lock on "+list(tables)+" until the last write, in one transaction", nil
		}
		changes = append(changes, c)
	}
	return changes
}

// lastWrite finds the write up to which a lock on the tables must last: the last that
// is to them, or else the last that is shared, or else the last of all. It is -1 if there is none.
func (s session) lastWrite(tables ...string) int {
	for _, fits := range []func(line) bool{
		func(l line) bool { return l.shared && slices.ContainsFunc(tables, l.names) },
		isShared,
	} {
		if last := s.last(func(l line) bool { return l.writes() && fits(l) }); last >= 0 {
			return last
		}
	}
	return s.last(line.writes)
}

func list(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// lockTheParent makes workers take turns at a row that exists, when the rows they disagree on may not.
func lockTheParent(f failure) (changes []change) {
	for _, child := range f.tables[:min(mostTables, len(f.tables))] {
		for _, parent := range f.schema.parents(child) {
			changed := f.each(func(s session) session { return f.lockParent(s, child, parent) })
			changes = append(changes, change{
				kind: result.RowLock, code: changed, spellings: []result.Spelling{spellNoKeyUpdate},
				text: fmt.Sprintf("lock the row of %s before touching its %s", parent.Table, child),
				why:  fmt.Sprintf("Workers take turns at that row, and each reads %s in a later statement, which sees what the last one committed.", child),
			})
		}
	}
	return changes
}

func (f failure) lockParent(s session, child string, parent reference) session {
	first := s.first(func(l line) bool { return l.shared && (l.names(child) || l.names(parent.Table)) })
	if first < 0 {
		return s
	}
	last := max(first, s.last(func(l line) bool { return l.shared && (l.names(child) || l.names(parent.Table)) }), s.lastWrite(child, parent.Table))
	for i, l := range slices.Backward(s.lines[:first+1]) {
		_, keyed := valueOf(l.main().Keys(), parent.Key)
		if _, ok := lockable(l.Text, []string{parent.Table}); ok && keyed && l.main().Names(parent.Table) && !l.names(child) {
			s, _ = s.edit(i, locking(forNoKeyUpdate, parent.Table)).enclose(i, last, "")
			return s
		}
	}
	key, at, ok := f.parentKey(s, first, child, parent)
	if !ok {
		return s
	}
	t := f.schema[parent.Table]
	lock := statement(fmt.Sprintf("SELECT 1 FROM %s WHERE %s %s %s", t.SQL, t.column(parent.Key), key, forNoKeyUpdate))
	s, _ = s.insert(at, lock).enclose(at, max(at, last)+1, "")
	return s
}

// parentKey says how a session can pick out the parent's row, and from which line on.
func (f failure) parentKey(s session, first int, child string, parent reference) (condition string, at int, ok bool) {
	var indirect string
	var indirectAt int
	for i := first; i < len(s.lines); i++ {
		for _, b := range s.lines[i].blocks() {
			value, ok := valueOf(slices.Concat(f.schema.keys(b), b.Assignments()), parent.Column)
			if b.Table().Name == parent.Table && b.Verb != clause.Insert {
				value, ok = valueOf(b.Keys(), parent.Key)
			}
			if ok && value.Constant() && s.known(i, value, f.schema) <= first {
				return "= " + value.String(), first, true
			}
			if ok && value.Constant() && indirect == "" {
				indirect, indirectAt = "= "+value.String(), s.known(i, value, f.schema)
			}
			if where := b.Clause(clause.Where); i == first && len(b.Tables) == 1 && b.Names(child) && len(b.Keys()) > 0 && b.Verb != clause.Insert && !ok {
				from := strings.TrimSpace(b.Table().SQL + " " + b.Table().Alias)
				indirect, indirectAt = fmt.Sprintf("IN (SELECT %s FROM %s WHERE %s)", f.schema[child].column(parent.Column), from, where), first
			}
		}
	}
	return indirect, indirectAt, indirect != ""
}

// lockTheRows locks, in one statement and in one order, all the rows of a table that a session will use.
func lockTheRows(f failure) (changes []change) {
	for _, tables := range f.groups() {
		tables = slices.Sorted(slices.Values(tables))
		changed := f.each(func(s session) session {
			for _, table := range slices.Backward(tables) {
				s = f.lockRows(s, table, tables)
			}
			return s
		})
		c := change{
			kind: result.RowLock, code: changed, spellings: []result.Spelling{spellOrderedLock},
			text: "first lock all the rows of " + list(tables) + " that are needed, in one order",
			why:  "Workers meet at the first row that they share, before either has read or locked anything that the other needs.",
		}
		if f.failed.SQLState == deadlock {
			c.kind = result.LockOrder
		}
		changes = append(changes, c)
	}
	return changes
}

func (f failure) lockRows(s session, table string, group []string) session {
	at := s.first(func(l line) bool { return l.shared && slices.ContainsFunc(group, l.names) })
	own := s.first(func(l line) bool { return l.shared && l.names(table) })
	if own < 0 {
		return s
	}
	if begin := s.transactions()[at]; f.failed.SQLState == deadlock && begin >= 0 {
		at = begin + 1 // an earlier statement may lock these rows through a foreign key
		for s.lines[at].Command == "" && !s.lines[at].works() {
			at++
		}
	}
	t := f.schema[table]
	var conditions []clause.Part
	for i, l := range s.lines {
		for _, b := range l.blocks() {
			where := b.Clause(clause.Where)
			known := s.known(i, where, f.schema)
			if b.Verb == clause.Insert || b.Table().Name != table || len(b.Tables) > 1 || known > own || !l.shared && f.failed.SQLState != deadlock {
				continue
			}
			at, conditions = max(at, known), append(conditions, clause.Of(identify(b, t)))
		}
	}
	if len(conditions) == 0 || t.View {
		return s
	}
	sql := "SELECT 1 FROM " + t.SQL + anyOf(conditions)
	if order := t.order(); len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	last := max(at, s.lastWrite(group...), s.last(func(l line) bool { return l.shared && l.names(table) }))
	s, _ = s.insert(at, statement(sql+" "+forUpdate)).enclose(at, last+1, "")
	return s
}

// identify is the condition by which a block picks its rows: only its key, if it has the whole of that.
func identify(b clause.Block, t table) string {
	var conditions []string
	for _, key := range b.Keys() {
		if column := t.column(key.Column); slices.Contains(t.order(), column) {
			conditions = append(conditions, column+" = "+key.Value.String())
		}
	}
	if len(conditions) > 0 && len(conditions) == len(t.order()) {
		return strings.Join(conditions, " AND ")
	}
	where := b.Clause(clause.Where)
	return where.Map(func(_ int, token sqltext.Token) string {
		if token.Text == b.Table().Alias {
			return t.SQL
		}
		return token.Text
	})
}

// anyOf is the WHERE clause for the rows that meet any of the conditions.
func anyOf(conditions []clause.Part) string {
	var texts, values []string
	var columns []string
	for _, condition := range conditions {
		if len(condition.Tokens) == 0 {
			return ""
		}
		if slices.Contains(texts, condition.String()) {
			continue
		}
		texts = append(texts, condition.String())
		if key, ok := condition.Equality(); ok {
			columns, values = append(columns, key.SQL), append(values, key.Value.String())
		}
	}
	if len(texts) > 1 && len(values) == len(texts) && len(slices.Compact(columns)) == 1 {
		return " WHERE " + columns[0] + " IN (" + strings.Join(values, ", ") + ")"
	}
	return " WHERE " + strings.Join(texts, " OR ")
}
