package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// JSON writes a report as one line. Its lists are never null.
func JSON(w io.Writer, r result.Report) error {
	r.Results = each(r.Results, func(r *result.Result) {
		r.Violations = each(r.Violations, func(v *result.Violation) { v.Rows = own(v.Rows) })
		r.Timeline, r.Example = withoutNulls(r.Timeline), withoutNulls(r.Example)
	})
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// JSON lets DEL, the C1 controls and bidi overrides through, and terminals obey them.
	var line strings.Builder
	for _, char := range string(encoded) {
		if view.Hidden(char) {
			fmt.Fprintf(&line, `\u%04x`, char)
		} else {
			line.WriteRune(char)
		}
	}
	_, err = fmt.Fprintln(w, line.String())
	return err
}

func withoutNulls(timeline *result.Timeline) *result.Timeline {
	if timeline == nil {
		return nil
	}
	t := *timeline
	t.Names = own(t.Names)
	t.Steps = each(t.Steps, func(s *result.Step) { s.Rows, s.WaitedFor = own(s.Rows), own(s.WaitedFor) })
	return &t
}

// own returns a copy of items that is not nil.
func own[T any](items []T) []T { return append([]T{}, items...) }

// each changes a copy of items.
func each[T any](items []T, change func(*T)) []T {
	items = own(items)
	for i := range items {
		change(&items[i])
	}
	return items
}
