package serial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
)

// describe says how an outcome differs from those of the serial orders.
func (b baseline) describe(got view) result.Violation {
	serial := b.of(got.ran)
	distance := func(v view) int {
		return len(without(got.entries, v.entries, textOf)) + len(without(v.entries, got.entries, textOf))
	}
	nearest := slices.MinFunc(serial, func(a, b view) int { return cmp.Compare(distance(a), distance(b)) })
	facts := b.facts(got, nearest)
	// What sets it apart from the nearest order may be just what another one leaves.
	for _, v := range serial {
		if phrase(facts, v) == phrase(facts, got) {
			more := b.facts(got, v)
			facts = slices.Concat(more[:min(1, len(more))], facts)
		}
	}
	var phrases, tables []string
	for _, v := range serial {
		if text := phrase(facts, v); !slices.Contains(phrases, text) {
			phrases = append(phrases, text)
		}
	}
	for _, f := range facts {
		if f.table != nil && !slices.Contains(tables, f.table.SQL) {
			tables = append(tables, f.table.SQL)
		}
	}
	differing := func(a, b view) []*entry {
		return slices.DeleteFunc(without(a.entries, b.entries, textOf), func(e *entry) bool { return !slices.Contains(tables, e.table.SQL) })
	}
	extra, lacking := differing(got, nearest), differing(nearest, got)
	name := b.anomaly(got, extra, lacking)
	if slices.ContainsFunc(got.workers, func(c conduct) bool { return c.crashed }) {
		serial = b.views // a rule must allow for a worker that left nothing
	}
	return result.Violation{
		Kind: result.Anomaly, Text: words.Anomaly(name, phrase(facts, got), phrases),
		Rows: evidence(extra), MoreRows: len(extra) > maxEvidence,
		Difference: &result.Difference{Name: name, Tables: tables, SerialRows: evidence(lacking), Rule: rule(facts, got, serial)},
	}
}

// anomaly names the difference, if it is of a well-known kind.
func (b baseline) anomaly(got view, extra, lacking []*entry) string {
	if slices.ContainsFunc(got.workers, func(c conduct) bool { return c.crashed }) {
		return words.PartialWrite
	}
	// early reports whether a row is as only some of the workers leave it.
	early := func(e *entry) bool {
		return slices.ContainsFunc(b.views, func(v view) bool {
			return v.ran != got.ran && len(without([]*entry{e}, v.entries, textOf)) == 0
		})
	}
	surplus := without(extra, lacking, rowOf)
	for _, e := range surplus {
		if e.before == nil && slices.ContainsFunc(got.entries, func(other *entry) bool { return other != e && other.text == e.text }) {
			return words.Duplicate
		}
	}
	for _, e := range extra {
		writers := slices.DeleteFunc(slices.Clone(got.workers), func(c conduct) bool { return !slices.Contains(c.wrote, e.table.Root) })
		rewritten := e.before != nil && e.after != nil && len(without([]*entry{e}, lacking, rowOf)) == 0
		if rewritten && len(writers) > 1 && early(e) && len(surplus) == 0 {
			return words.LostUpdate
		}
	}
	// Each worker wrote rows of its own, as it would have done alone.
	if len(surplus) > 0 && len(lacking) == 0 && !slices.ContainsFunc(extra, func(e *entry) bool { return !early(e) }) {
		return words.WriteSkew
	}
	return ""
}

const maxEvidence = 20

// evidence shows changes as rows: the table, an old row's key, and the columns that count.
func evidence(entries []*entry) []result.Row {
	var rows []result.Row
	for _, e := range entries[:min(len(entries), maxEvidence)] {
		shown := result.Row{{Name: "inserted into", Text: e.table.SQL}}
		if e.after == nil {
			shown[0].Name = "deleted from"
		} else if e.before != nil {
			shown[0].Name = "updated in"
		}
		altered := e.altered()
		for _, c := range e.table.Columns {
			switch identifies := slices.Contains(e.table.Key, c.Name) || len(e.table.Key) == 0; {
			case slices.Contains(altered, c) && (e.exact(c) || e.before != nil && e.cells[path{column: c.Name}] != masked):
				shown = append(shown, e.after.cell(c.Name))
			case e.before != nil && identifies:
				shown = append(shown, e.before.cell(c.Name))
			}
		}
		rows = append(rows, shown)
	}
	return rows
}

// rule writes a @never that got breaks and that none of the allowed outcomes
// does. It asks one question if that is enough, and is "" if SQL cannot tell.
func rule(facts []fact, got view, allowed []view) string {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f fact) bool { return f.query == "" })
	var choices [][]fact
	for i := range facts {
		choices = append(choices, facts[i:i+1])
	}
	for _, chosen := range append(choices, facts[:min(len(facts), 2)], facts[:min(len(facts), 6)]) {
		tuple := func(v view) string {
			var literals []string
			for _, f := range chosen {
				_, literal := f.of(v)
				literals = append(literals, literal)
			}
			return strings.Join(literals, ", ")
		}
		var tuples []string
		for _, v := range allowed {
			if !slices.Contains(tuples, tuple(v)) {
				tuples = append(tuples, tuple(v))
			}
		}
		if len(chosen) > 0 && !slices.Contains(tuples, tuple(got)) {
			return ruleText(chosen, tuples, phrase(chosen, got))
		}
	}
	return ""
}

func ruleText(facts []fact, tuples []string, outcome string) string {
	var columns, names, terms []string
	for i, f := range facts {
		name := f.name
		if slices.Contains(names, name) {
			name = fmt.Sprint("value_", i+1)
		}
		columns, names = append(columns, "("+f.query+") AS "+name), append(names, name)
	}
	group := func(list string) string {
		if len(facts) > 1 {
			return "(" + list + ")"
		}
		return list
	}
	for _, tuple := range tuples {
		terms = append(terms, group(strings.Join(names, ", "))+" IS DISTINCT FROM "+group(tuple))
	}
	return "-- @never " + strings.Join(strings.Fields("an outcome such as "+outcome), " ") +
		"\nSELECT * FROM (SELECT " + strings.Join(columns, ",\n  ") + ") AS outcome" +
		"\nWHERE " + strings.Join(terms, "\n  AND ") + ";"
}
