package serial

import (
	"fmt"
	"maps"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/testbed/worker"
)

// baseline holds the outcomes of the serial orders, and of their beginnings.
type baseline struct {
	views    []view
	profiles []worker.Profile
	conducts map[int][]conduct // what a worker and its twins do in them, by first twin
}

// of lists the outcomes that just these workers leave.
func (b baseline) of(ran schedule.Set) []view {
	return slices.DeleteFunc(slices.Clone(b.views), func(v view) bool { return v.ran != ran })
}

// add takes in one serial order.
func (b *baseline) add(g *generated, order played) {
	var before []*entry
	for i, o := range order.outcomes {
		if o == nil {
			continue
		}
		v := g.view(o)
		after := v.withoutBookkeeping().entries
		for _, number := range order.order[:i+1] {
			c, twin := o.workers[number-1], b.profiles[number-1].Twin
			if i > 0 && order.outcomes[i-1] != nil && number != order.order[i] {
				continue // it has been seen
			}
			if c.works() && same(before, after, textOf) {
				c.wrote = nil // it took back what it wrote
			}
			b.conducts[twin] = append(b.conducts[twin], c)
		}
		b.views, before = append(b.views, v), after
	}
}

// allows reports whether some serial order accounts for an outcome.
func (b baseline) allows(got view) bool {
	gaveUp := map[int]int{} // how many, by first twin
	// A worker that was held up may have left more bookkeeping, or less.
	heldUp := false
	for i, c := range got.workers {
		serial := b.conducts[b.profiles[i].Twin]
		stopped := c.gaveUp(serial)
		if stopped {
			gaveUp[b.profiles[i].Twin]++
		}
		heldUp = heldUp || c.retried || (stopped && !c.crashed || c.erred) && slices.ContainsFunc(serial, conduct.works)
	}
	if slices.ContainsFunc(b.views, func(want view) bool { return b.fits(got, want, gaveUp) }) {
		return true
	}
	if !heldUp {
		return false
	}
	lenient := baseline{profiles: b.profiles}
	for _, v := range b.views {
		lenient.views = append(lenient.views, v.withoutBookkeeping())
	}
	got = got.withoutBookkeeping()
	return slices.ContainsFunc(lenient.views, func(want view) bool { return lenient.fits(got, want, gaveUp) })
}

func (v view) withoutBookkeeping() view {
	var kept []*entry
	for _, e := range v.entries {
		if !bookkeeping.MatchString(e.table.Root) {
			plain := *e
			plain.label = e.text // a label covers the rows that refer to it, which may be left out
			kept = append(kept, &plain)
		}
	}
	return view{v.outcome, kept}
}

func (b baseline) fits(got, want view, gaveUp map[int]int) bool {
	left, answers := maps.Clone(gaveUp), true
	for i, profile := range b.profiles {
		if want.ran.Has(i + 1) {
			answers = answers && (got.workers[i].answersAs(want.workers[i]) ||
				got.workers[i].crashed && maps.Equal(got.workers[i].effects, want.workers[i].effects))
		} else if left[profile.Twin]--; left[profile.Twin] < 0 {
			return false
		}
	}
	return answers && same(got.entries, want.entries, labelOf) || b.sharedOut(got, want)
}

// sharedOut reports whether got is want, but for which worker took which job of
// a queue. That takes a worker who passed over a row: without one, rows that end
// up with different workers' values are writes that got mixed.
func (b baseline) sharedOut(got, want view) bool {
	skips := slices.ContainsFunc(got.workers, func(c conduct) bool { return c.skips })
	if !skips && !slices.ContainsFunc(got.workers, func(c conduct) bool { return c.missed }) ||
		!same(got.entries, want.entries, kindOf) || !slices.Equal(got.answers(want.ran), want.answers(want.ran)) {
		return false
	}
	peers := b.of(want.ran)
	sameJobs := same(got.entries, want.entries, rowOf)
	if !sameJobs { // the job that it would have taken was locked by a worker that then gave up
		if peers = b.views; !skips || want.ran == got.ran {
			return false
		}
	}
	for _, e := range got.entries {
		if !slices.ContainsFunc(peers, func(peer view) bool { return len(without([]*entry{e}, peer.entries, textOf)) == 0 }) {
			return false
		}
	}
	// Every column must hold the same values, but for those that say who did the job.
	gotColumns, wantColumns := got.columns(), want.columns()
	for here, values := range wantColumns {
		alike := slices.Equal(gotColumns[here], values)
		if !sameJobs {
			alike = len(slices.Compact(gotColumns[here])) == len(slices.Compact(slices.Clone(values)))
		}
		if !alike && !slices.ContainsFunc(b.of(want.ran), func(peer view) bool { return !slices.Equal(peer.columns()[here], values) }) {
			return false
		}
	}
	return true
}

func kindOf(e *entry) string { return fmt.Sprint(e.table.SQL, e.before != nil, e.after != nil) }
func rowOf(e *entry) string  { return fmt.Sprint(e.table.SQL, " ", e.position) }

// answers lists the effects and statuses of some workers, whoever had them.
func (v view) answers(workers schedule.Set) []string {
	var answers []string
	for i, c := range v.workers {
		if !workers.Has(i + 1) {
			continue
		}
		answers = append(answers, c.status.Text)
		for name, count := range c.effects {
			answers = append(answers, slices.Repeat([]string{name}, count)...)
		}
	}
	slices.Sort(answers)
	return answers
}

// columns lists the new values in each column, sorted.
func (v view) columns() map[place][]string {
	columns := map[place][]string{}
	for _, e := range v.entries {
		for at, value := range e.cells {
			here := e.place(at).everyRow()
			columns[here] = append(columns[here], value)
		}
	}
	for _, values := range columns {
		slices.Sort(values)
	}
	return columns
}
