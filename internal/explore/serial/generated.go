package serial

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// generated knows which values the workers make up anew in each run: ids, times
// and random tokens. It learns them from two runs of one schedule, so it needs
// to know nothing of types, defaults or the program's libraries.
type generated struct {
	now    time.Time
	clocks map[place]bool // times that follow the clock
	random map[place]bool // all else that differs
	// parents holds the table whose new rows a column refers to with no foreign
	// key, or "" once it has been seen to hold anything else.
	parents map[place]string
}

// place is a path in the inserted rows of a table, or in one row of the starting state.
type place struct {
	table    string
	position int
	path
}

func newGenerated() *generated {
	return &generated{now: time.Now(), clocks: map[place]bool{}, random: map[place]bool{}, parents: map[place]string{}}
}

func (c *change) place(at path) place { return place{c.table.SQL, c.position, at} }

// everyRow is the place in all rows of its table.
func (p place) everyRow() place { return place{p.table, inserted, p.path} }

// wholeColumn is the place with all that lies inside its column.
func (p place) wholeColumn() place { return place{p.table, p.position, path{p.column, "*"}} }

// masked stands for any generated value.
const masked = "*"

// value is a cell as far as it counts.
func (g *generated) value(c *change, at path, value string) string {
	switch here := c.place(at); {
	case value == null || value == "":
		return value
	case g.random[here], c.position == inserted && c.table.column(at.column).Sequence != 0:
		return masked
	case g.clocks[here.everyRow()]:
		return g.day(value)
	}
	return value
}

// day rounds a time to whole days from now, so that a subscription that was
// extended once still differs from one that was extended twice. A day starts at
// an odd distance from now, which no expiry is likely to have.
func (g *generated) day(value string) string {
	const start = 7*time.Hour + 13*time.Minute
	at, ok := parseTime(value)
	if !ok {
		return value
	}
	days := at.Sub(g.now.Add(start)).Round(24*time.Hour) / (24 * time.Hour)
	return "day " + strconv.Itoa(int(days))
}

func parseTime(value string) (time.Time, bool) {
	text := strings.Replace(strings.Trim(value, `"`), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z07"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// cells is what a change did, as far as it counts: for an update, only what it altered.
func (g *generated) cells(c *change) map[path]string {
	cells := map[path]string{}
	if c.after == nil {
		return cells
	}
	for _, side := range []map[path]string{c.was, c.is} {
		for at := range side {
			if is := g.value(c, at, c.is[at]); is != g.value(c, at, c.was[at]) && !g.random[c.place(at).wholeColumn()] {
				cells[at] = is
			}
		}
	}
	return cells
}

// learn takes in two outcomes of one schedule. With shifted, the sequences of
// the second had ranges of their own, so an id says which table it is from.
func (g *generated) learn(first, second *outcome, shifted bool) {
	// A time is rounded first, and masked only if even its day differs.
	for _, rounds := range []bool{true, false} {
		a, b := g.values(first), g.values(second)
		for _, here := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
			switch {
			case slices.Equal(a[here], b[here]):
			case rounds:
				if slices.ContainsFunc(slices.Concat(a[here], b[here]), isTime) {
					g.clocks[here.everyRow()] = true
				}
			case here.inside != "" && len(a[here]) != len(b[here]): // the document's own keys are generated
				g.random[here.wholeColumn()] = true
			default:
				g.random[here] = true
			}
		}
	}
	if shifted {
		g.learnParents(second)
	}
}

func isTime(value string) bool {
	_, ok := parseTime(value)
	return ok
}

func (g *generated) values(o *outcome) map[place][]string {
	values := map[place][]string{}
	for _, c := range o.changes {
		for at, value := range g.cells(c) {
			values[c.place(at)] = append(values[c.place(at)], value)
		}
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

func (g *generated) learnParents(o *outcome) {
	owners := map[string]*change{}
	for _, c := range o.changes {
		if id, ok := g.id(c); ok && c.table.column(c.table.Key[0]).Parent == "" {
			owners[id] = c
		}
	}
	for _, c := range o.changes {
		for at, value := range c.is {
			here, parent := c.place(at), ""
			if !g.random[here] || value == null || value == c.was[at] {
				continue
			}
			if owner := owners[value]; owner != nil && owner != c {
				parent = owner.table.SQL
			}
			if known, seen := g.parents[here]; seen && known != parent {
				parent = ""
			}
			g.parents[here] = parent
		}
	}
}

// id is the key of an inserted row, if that is generated.
func (g *generated) id(c *change) (string, bool) {
	if c.position != inserted || len(c.table.Key) != 1 {
		return "", false
	}
	at := path{column: c.table.Key[0]}
	return c.is[at], g.value(c, at, c.is[at]) == masked
}

// parent is the table that a cell refers to, if it is known to refer to one.
func (g *generated) parent(c *change, at path) string {
	if declared := c.table.column(at.column).Parent; declared != "" {
		return declared
	}
	return g.parents[c.place(at)]
}
