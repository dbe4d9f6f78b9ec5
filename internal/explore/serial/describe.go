package serial

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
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
	facts := b.apart(got, serial, b.facts(got, nearest))
	crashed := slices.ContainsFunc(got.workers, func(c conduct) bool { return c.crashed })
	lost := b.overwritten(got, nearest)
	if lost != nil && !slices.ContainsFunc(facts, func(f fact) bool { return f.table != nil && f.table.SQL == lost.table.SQL }) {
		facts = slices.Insert(facts, 0, b.cellFact(lost, lost.altered()[0], got))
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
	if lost != nil {
		name = words.LostUpdate
	}
	if crashed {
		if name != words.Duplicate {
			name = words.PartialWrite
		}
		// A rule must allow for one worker that left nothing.
		serial = slices.DeleteFunc(slices.Clone(b.views), func(v view) bool { return bits.OnesCount(uint(got.ran&^v.ran)) > 1 })
	}
	return result.Violation{
		Kind: result.Anomaly, Text: words.Anomaly(name, phrase(facts, got), phrases),
		Rows: evidence(extra), MoreRows: len(extra) > maxEvidence,
		Difference: &result.Difference{Name: name, Tables: tables, SerialRows: evidence(lacking), Rule: rule(b.apart(got, serial, facts), got, serial)},
	}
}

// apart adds facts until they set got apart from each of the others, since what
// tells it from one order may be just what another one leaves.
func (b baseline) apart(got view, others []view, facts []fact) []fact {
	for _, v := range others {
		if phrase(facts, v) == phrase(facts, got) {
			more := b.facts(got, v)
			facts = slices.Concat(more[:min(1, len(more))], facts)
		}
	}
	return facts
}

// counts reports whether an update took a number to another number.
func (e *entry) counts() bool {
	return slices.ContainsFunc(e.altered(), func(c column) bool {
		_, err := strconv.ParseFloat(string(e.before[c.Name]), 64)
		return err == nil
	})
}

// early reports whether a row is as only some of the workers leave it.
func (b baseline) early(got view, e *entry) bool {
	return slices.ContainsFunc(b.views, func(v view) bool { return v.ran != got.ran && len(without([]*entry{e}, v.entries, textOf)) == 0 })
}

// overwritten finds a row that several workers updated, and that is as fewer of them leave it.
func (b baseline) overwritten(got, nearest view) *entry {
	for _, e := range got.entries {
		writers := slices.DeleteFunc(slices.Clone(got.workers), func(c conduct) bool { return !slices.Contains(c.wrote, e.table.Root) })
		if e.before == nil || e.after == nil || len(writers) < 2 || !b.early(got, e) || len(without([]*entry{e}, nearest.entries, rowOf)) > 0 {
			continue
		}
		// Either a serial order takes the row further, or several workers took it to one number and went on.
		alone := !slices.ContainsFunc(got.entries, func(other *entry) bool { return other != e && other.table.SQL == e.table.SQL })
		final := slices.ContainsFunc(b.of(got.ran), func(v view) bool { return len(without([]*entry{e}, v.entries, textOf)) == 0 })
		if !final || alone && e.counts() && len(got.entries) > len(nearest.entries) {
			return e
		}
	}
	return nil
}

// anomaly names a difference in which no update is lost, if it is of a well-known kind.
func (b baseline) anomaly(got view, extra, lacking []*entry) string {
	if len(without(lacking, extra, kindOf)) > 0 || slices.ContainsFunc(lacking, func(e *entry) bool { return e.before != nil }) {
		return ""
	}
	for _, e := range without(extra, lacking, kindOf) {
		if e.before == nil && slices.ContainsFunc(got.entries, e.repeats) {
			return words.Duplicate
		}
	}
	// Each worker wrote rows of its own, as it would have done alone.
	if len(extra) > 0 && len(lacking) == 0 && !slices.ContainsFunc(extra, func(e *entry) bool { return !b.early(got, e) }) {
		return words.WriteSkew
	}
	return ""
}

// repeats reports whether another new row has the same values, or the same text in every column of text.
func (e *entry) repeats(other *entry) bool {
	texts := func(e *entry) string {
		return condition(e.after, slices.DeleteFunc(e.altered(), func(c column) bool { return !e.exact(c) || e.after.cell(c.Name).Bare }))
	}
	return other != e && kindOf(other) == kindOf(e) && (other.text == e.text || texts(e) != "" && texts(other) == texts(e))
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
