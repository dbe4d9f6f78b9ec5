package page

import (
	"slices"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// timeline is the rows of a grid that has a column for each worker.
type timeline struct {
	Label            string
	Names            []string
	Steps            int
	Opening, Closing []row
	Frames           []frame
}

// frame is what appears when a step is sent.
type frame struct {
	Step int
	Rows []row
}

type row struct {
	view.Event
	Name    string
	Columns []bool // whether each worker waits
}

// timelines returns the brief drawing of t, and the full one if it shows more.
func timelines(t *result.Timeline, label string) (brief, full *timeline) {
	if t == nil {
		return nil, nil
	}
	brief, full = newTimeline(view.Lay(*t, false), label), newTimeline(view.Lay(*t, true), label)
	if slices.Equal(content(brief), content(full)) {
		return brief, nil
	}
	return brief, full
}

// content is the statements and answers of a timeline.
func content(t *timeline) []string {
	var texts []string
	for _, frame := range t.Frames {
		for _, row := range frame.Rows {
			texts = append(texts, row.SQL)
			for _, line := range row.Lines {
				texts = append(texts, line.Text)
			}
		}
	}
	return texts
}

func newTimeline(layout view.Layout, label string) *timeline {
	rows := func(events []view.Event) []row {
		var rows []row
		for _, event := range events {
			waits := make([]bool, len(layout.Names))
			for i := range waits {
				waits[i] = slices.Contains(event.Waiting, i+1) || event.Waits && event.Worker == i+1
			}
			rows = append(rows, row{event, layout.Names[event.Worker-1], waits})
		}
		return rows
	}
	t := &timeline{Label: label, Names: layout.Names, Steps: len(layout.Frames), Opening: rows(layout.Opening), Closing: rows(layout.Closing)}
	for i, events := range layout.Frames {
		if len(events) > 0 {
			t.Frames = append(t.Frames, frame{i + 1, rows(events)})
		}
	}
	return t
}
