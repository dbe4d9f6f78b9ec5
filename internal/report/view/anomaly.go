package view

import (
	"strings"

	"racedemo/internal/result"
)

// differs sets an anomaly's rows against those of the nearest serial order.
func (e *Evidence) differs(v result.Violation) {
	for _, line := range rows(v.SerialRows, change) {
		e.Details = append(e.Details, "one after the other, "+line)
	}
	var advice []string
	if len(v.Tables) > 0 {
		advice = append(advice, "If these rows do not matter, add:\n  -- @ignore "+Cut(strings.Join(v.Tables, " "), maxText))
	}
	if e.Rule = Lines(v.Rule); len(e.Rule) > 0 {
		advice = append(advice, "To keep this as a rule, add:")
	}
	e.Advice = strings.Join(advice, "\n")
}

// change spells a row whose first cell says what was done to which table.
func change(row result.Row) string {
	if len(row) == 0 {
		return ""
	}
	return Cut(row[0].Name+" "+row[0].Text, maxText) + ": " + Row(row[1:])
}
