package fix

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// index is a unique index that could decide between two inserts.
type index struct {
	unique
	table  string
	exists bool
}

// target is how CREATE INDEX and ON CONFLICT both name the index's keys.
func (i index) target() string {
	if i.Where == "" {
		return "(" + strings.Join(i.Keys, ", ") + ")"
	}
	return "(" + strings.Join(i.Keys, ", ") + ") WHERE " + i.Where
}

func (i index) inserts(l line) bool {
	return l.main().Verb == clause.Insert && l.main().Table().Name == i.table
}

// indexes finds the one whose error was not handled, or else those that the
// code's own lookups and the rules imply.
func (f failure) indexes() (found []index) {
	add := func(i index) {
		same := func(u unique) bool {
			return slices.Equal(slices.Sorted(slices.Values(u.Keys)), slices.Sorted(slices.Values(i.Keys))) && u.Where == i.Where
		}
		i.exists = slices.ContainsFunc(f.schema[i.table].Uniques, same)
		if len(i.Keys) > 0 && !slices.Contains(i.Keys, "") && f.has(i.inserts) && !slices.ContainsFunc(found, func(old index) bool { return old.table == i.table && same(old.unique) }) {
			found = append(found, i)
		}
	}
	for _, table := range f.tables {
		for _, u := range f.schema[table].Uniques {
			if f.failed.SQLState == uniqueViolation && strings.Contains(f.failed.Error, `"`+u.Name+`"`) {
				return []index{{u, table, true}}
			}
		}
		for _, s := range f.sessions {
			insert := s.first(index{table: table}.inserts)
			for _, l := range s.lines[:insert+1] {
				for _, b := range l.blocks() {
					if b.Verb == clause.Select && len(b.Tables) == 1 && b.Names(table) && l.shared {
						add(f.lookup(b, s.lines[insert].main()))
					}
				}
			}
		}
	}
	for _, rule := range f.rules {
		for _, b := range clause.Blocks(rule.Query.SQL) {
			if having := strings.ReplaceAll(b.Clause(clause.Having).String(), " ", ""); len(b.Tables) != 1 || !strings.HasSuffix(having, ")>1") {
				continue
			}
			i := index{table: b.Table().Name}
			for _, key := range b.Clause(clause.GroupBy).Split(",") {
				if name, ok := key.Column(); ok {
					i.Keys = append(i.Keys, f.schema[i.table].column(name))
				} else {
					i.Keys = append(i.Keys, key.String())
				}
			}
			i.Where = b.Clause(clause.Where).String()
			add(i)
		}
	}
	return found
}

// lookup is the index that allows only one row of those that a query looks for.
func (f failure) lookup(query, insert clause.Block) index {
	i := index{table: query.Table().Name}
	var rest []string
	for _, condition := range query.Conditions() {
		key, equality := condition.Equality()
		_, inserted := valueOf(f.schema.keys(insert), key.Column)
		switch sides := condition.Split("="); {
		case equality && inserted:
			i.Keys = append(i.Keys, f.schema[i.table].column(key.Column))
		case len(sides) == 2 && sides[0].At(0).Is("lower", "upper") && sides[1].Constant():
			i.Keys = append(i.Keys, sides[0].String())
		case len(condition.Variables()) > 0:
			return index{}
		default:
			rest = append(rest, parenthesized(condition))
		}
	}
	// A query for the highest number so far means that each insert takes the next.
	for at, list := 0, query.Clause(clause.Select); at < len(list.Tokens); at++ {
		if column := list.At(at + 2).Value(); list.At(at).Is("max") && list.At(at+3).Is(")") {
			i.Keys = append(i.Keys, f.schema[i.table].column(column))
		}
	}
	i.Where = strings.Join(rest, " AND ")
	return i
}

// dispensable reports whether a session may do without its insert. That is so only
// if it has looked for that very key, and does not need the row when it finds one.
// Otherwise DO NOTHING would swallow the error, and lose the work.
func (i index) dispensable(s session) bool {
	at := s.first(i.inserts)
	if at < 0 {
		return true
	}
	needsRow := func(l line) bool { return l.works() && len(clause.Of(l.Text).Variables()) > 0 }
	if s.lines[at].main().Has(clause.Returning) || slices.ContainsFunc(s.otherwise(at), needsRow) {
		return false
	}
	for _, l := range s.lines[:at+1] {
		for _, b := range l.blocks() {
			unasked := func(key string) bool {
				column := clause.Of(key).Tokens
				return !slices.ContainsFunc(b.Clause(clause.Where).Tokens, func(t sqltext.Token) bool {
					return t.Kind != sqltext.Symbol && t.Value() == column[0].Value()
				})
			}
			if b.Verb == clause.Select && b.Names(i.table) && !slices.ContainsFunc(i.Keys, unasked) {
				return true
			}
		}
	}
	return false
}

// letTheIndexDecide has the later insert do nothing, or else fail and start again.
func letTheIndexDecide(f failure) (changes []change) {
	for _, i := range f.indexes() {
		base, lead := f, ""
		var spellings []result.Spelling
		if !i.exists {
			base.setup = append(slices.Clip(f.setup), fmt.Sprintf("CREATE UNIQUE INDEX ON %s %s", f.schema[i.table].SQL, i.target()))
			lead, spellings = fmt.Sprintf("add a unique index on %s %s, and ", i.table, i.target()), []result.Spelling{spellUniqueIndex}
			changes = append(changes, change{
				kind: result.Constraint, code: base.code, spellings: spellings, text: strings.TrimSuffix(lead, ", and "),
				why: "The index also sees rows that are not yet committed, and the code already handles its error.",
			})
		}
		ignoring := base.each(func(s session) session {
			at := s.first(i.inserts)
			if at < 0 || s.lines[at].main().Has(clause.OnConflict) && i.exists && !slices.ContainsFunc(s.lines[:at], isEffect) {
				return s
			}
			return f.guard(s.edit(at, func(sql string) string {
				return clause.Main(sql).With(sql, clause.OnConflict, "ON CONFLICT "+i.target()+" DO NOTHING")
			}), at)
		})
		if !slices.ContainsFunc(f.sessions, func(s session) bool { return !i.dispensable(s) }) {
			changes = append(changes, change{
				kind: result.Constraint, code: ignoring, spellings: append(slices.Clip(spellings), spellInsertOrIgnore),
				text: lead + "insert into " + i.table + " with ON CONFLICT DO NOTHING",
				why:  "The index also sees rows that are not yet committed, so the later insert waits for the first and then does nothing.",
			})
		}
		if changed, ok := base.retrying(i.inserts, "", uniqueViolation); ok && !i.exists {
			changes = append(changes, change{
				kind: result.Constraint, code: changed, spellings: append(slices.Clip(spellings), spellRetry(uniqueViolation)),
				text: lead + "start again on a duplicate key (23505)",
				why:  "The index refuses the later insert, and that worker's next attempt reads the row that the first committed.",
			})
		}
	}
	return changes
}
