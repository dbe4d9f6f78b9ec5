package fix

import (
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/race"
)

// observed is a program's code as far as a schedule shows it: the statements of each worker.
func observed(timeline *result.Timeline) (c code) {
	for i, name := range timeline.Names {
		s := session{name: strings.TrimRight(name, " 0123456789")}
		for _, step := range timeline.Steps {
			if step.Worker == i+1 && step.Kind == result.Statement && step.Tag != "PREPARE" {
				s.lines = append(s.lines, line{Line: race.Line{Text: step.SQL}, origin: len(s.lines) + 1, source: step.Source})
			}
		}
		c.sessions = append(c.sessions, s)
	}
	return c
}

func sameShape(a, b []string) bool {
	return slices.EqualFunc(a, b, func(a, b string) bool { return clause.Shape(a) == clause.Shape(b) })
}

// inFlight returns the function with which the proxy makes the code of the original.
// There is none if that takes more than edits to single statements that keep their values.
func (c code) inFlight(original code) (rewrite func(sql string) string, ok bool) {
	edits := map[string][]func(string) string{}
	for i, s := range c.sessions {
		before := original.sessions[i]
		if len(s.lines) != len(before.lines) || len(s.retry) > 0 {
			return nil, false
		}
		for at, l := range s.lines {
			if l.origin != at+1 || l.main().Verb == clause.Insert && l.main().Has(clause.Values) && !sameValues(l, before.lines[at]) {
				return nil, false
			}
			if l.Text != before.lines[at].Text {
				edits[clause.Shape(before.lines[at].Text)] = l.edits
			}
		}
	}
	return func(sql string) string {
		for _, edit := range edits[clause.Shape(sql)] {
			sql = edit(sql)
		}
		return sql
	}, true
}

func sameValues(a, b line) bool {
	return a.main().Clause(clause.Values).String() == b.main().Clause(clause.Values).String()
}
