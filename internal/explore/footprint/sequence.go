package footprint

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// seeded is what the setup has left of the numbers that sequences are about to give out.
type seeded struct {
	next map[*Relation]int // each sequence's first number in a run
	// irregular holds the sequences whose numbers may collide with rows that are
	// there already. The worker that draws first is then the one to fail.
	irregular Order
	// mixed lists the columns into which ids are copied, and which have such numbers already.
	mixed []value
}

func (a *Analyzer) inspectSetup(statements []*Statement) {
	o := &observer{Analyzer: a, taints: map[value]taint{}}
	for _, s := range statements {
		o.used = o.used.Union(s.order)
	}
	o.spread(statements)
	a.next = map[*Relation]int{}
	for _, sequence := range a.catalog.Relations {
		own := Order{}.with(sequence)
		if sequence.Kind != "S" {
			continue
		}
		regular := o.used.Covers(own) && !slices.Contains(a.catalog.Irregular, sequence.OID)
		if regular {
			a.next[sequence], regular = a.nextNumber(sequence)
		}
		for _, r := range a.catalog.Relations {
			for _, column := range r.Columns {
				switch v := (value{r.root.Position, column.Name}); {
				case !regular || !r.stored():
				case column.Sequence == sequence.OID:
					regular = !a.mayHold(r, column, a.next[sequence])
				case o.taints[v].from.Covers(own) && a.catalog.generated[v].empty() && a.mayHold(r, column, a.next[sequence]):
					a.mixed = append(a.mixed, v)
				}
			}
		}
		if !regular {
			a.irregular = a.irregular.Union(own)
		}
	}
}

// nextNumber is at most what a sequence gives next, and more than all that it has given.
func (a *Analyzer) nextNumber(sequence *Relation) (int, bool) {
	rows, ok := a.server.query("SELECT last_value + is_called::int FROM " + sequence.Qualified)
	if !ok {
		return 0, false
	}
	number, err := strconv.Atoi(string(rows[0][0]))
	return number, err == nil
}

// mayHold reports whether a column may have a number that is at least the given one.
func (a *Analyzer) mayHold(r *Relation, column Column, least int) bool {
	rows, ok := a.server.query(fmt.Sprintf("SELECT FROM ONLY %s WHERE %s::numeric >= %d LIMIT 1",
		r.Qualified, quoteName(column.Name), least))
	return !ok || len(rows) > 0
}

var digits = regexp.MustCompile(`\d+`)

// observeGuesses observes the sequences that gave out a number which the statement
// has in it. A number counts even if the insert that drew it wrote no row.
func (o *observer) observeGuesses(e *Execution, sequences Order) {
	for sequence, first := range o.next {
		own := Order{}.with(sequence)
		if !sequences.Covers(own) || o.observed.Covers(own) {
			continue
		}
		for _, text := range digits.FindAllString(e.sql, -1) {
			if number, _ := strconv.Atoi(text); number >= first && number < o.numberAfterRun(sequence) {
				o.observe(own)
			}
		}
	}
}

func (o *observer) numberAfterRun(sequence *Relation) int {
	if _, asked := o.after[sequence]; !asked {
		number, ok := o.nextNumber(sequence)
		if o.after[sequence] = number; !ok {
			o.after[sequence] = math.MaxInt
		}
	}
	return o.after[sequence]
}
