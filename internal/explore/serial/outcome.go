package serial

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/explore/schedule"
)

// outcome is what some of the workers, or all, have left. It holds values as
// they were read, since what counts as generated may yet grow.
type outcome struct {
	ran     schedule.Set
	changes []*change
	workers []conduct // from worker 1 on, whether it ran or not
}

// entry is a change as far as it counts.
type entry struct {
	*change
	cells map[path]string
	// text is the same for changes that differ only in generated values.
	text string
	// label adds to that which new rows it refers to, and which refer to it.
	label string
}

// entries puts an outcome's changes into a form that can be compared, sorted by label.
func (g *generated) entries(o *outcome) []*entry {
	type id struct{ table, value string }
	var entries []*entry
	byID := map[id]*entry{}
	for _, c := range o.changes {
		e := &entry{change: c, cells: g.cells(c)}
		if len(e.cells) == 0 && c.before != nil && c.after != nil {
			continue
		}
		entries = append(entries, e)
		if value, ok := g.id(c); ok {
			byID[id{c.table.SQL, value}] = e
		}
	}
	var references []reference
	for _, e := range entries {
		var cells []string
		for at := range e.cells {
			if table := g.parent(e.change, at); table != "" {
				e.cells[at] = e.is[at]
				if parent := byID[id{table, e.is[at]}]; parent != nil {
					e.cells[at], references = masked, append(references, reference{e, parent, at})
				}
			}
			cells = append(cells, fmt.Sprintf("%q=%s", at, e.cells[at]))
		}
		slices.Sort(cells)
		e.text = fmt.Sprintln(e.table.SQL, e.position, e.after != nil, cells)
		e.label = e.text
	}
	// Two rounds let a row's label cover its siblings and its grandparents.
	relabel(references)
	relabel(references)
	slices.SortStableFunc(entries, func(a, b *entry) int { return strings.Compare(a.label, b.label) })
	return entries
}

// reference is a cell that holds a new row's generated id.
type reference struct {
	child, parent *entry
	at            path
}

func relabel(references []reference) {
	links := map[*entry][]string{}
	for _, r := range references {
		links[r.child] = append(links[r.child], fmt.Sprint(r.at, " to ", r.parent.label))
		links[r.parent] = append(links[r.parent], fmt.Sprint(r.at, " from ", r.child.label))
	}
	for e, list := range links {
		slices.Sort(list)
		e.label = fmt.Sprintf("%s%x", e.text, sha256.Sum256(fmt.Append(nil, list)))
	}
}

func labelOf(e *entry) string { return e.label }
func textOf(e *entry) string  { return e.text }

// without is the entries of a that b lacks, told apart by name.
func without(a, b []*entry, name func(*entry) string) []*entry {
	counts := map[string]int{}
	for _, e := range b {
		counts[name(e)]++
	}
	return slices.DeleteFunc(slices.Clone(a), func(e *entry) bool {
		counts[name(e)]--
		return counts[name(e)] >= 0
	})
}

func same(a, b []*entry, name func(*entry) string) bool {
	return len(a) == len(b) && len(without(a, b, name)) == 0
}

// view is an outcome with its entries.
type view struct {
	*outcome
	entries []*entry
}

func (g *generated) view(o *outcome) view { return view{o, g.entries(o)} }

// key is the same for outcomes that are the same.
func (v view) key() [sha256.Size]byte {
	text := fmt.Appendln(nil, v.ran)
	for _, e := range v.entries {
		text = append(text, e.label...)
	}
	for _, w := range v.workers {
		text = fmt.Appendln(text, w.effects, w.status)
	}
	return sha256.Sum256(text)
}
