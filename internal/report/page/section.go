package page

import (
	"cmp"
	"fmt"
	"slices"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// section is the drawing data for one report.
type section struct {
	ID, Race, Title string
	Mode            result.Mode
	Program         string
	Conditions      []string
	Table           *table
	Tally           string
	Legend          []key
	Activities      []*activity
	Charts          []view.Chart
	Sweeps          []sweep
	Findings        []finding
	Caveats         []string
	Next            string
}

type finding struct {
	view.Finding
	ID, Back string
	// Brief is the timeline as the terminal has it. Full is set if that leaves anything out.
	Brief, Full *timeline
}

func newSection(report result.Report, id string) section {
	s := section{
		ID: id, Race: view.Clean(report.Race), Title: view.Clean(report.Title), Mode: report.Mode,
		Program: view.Clean(report.Program), Conditions: view.Conditions(report),
		Tally: view.Tally(report), Caveats: view.Caveats(report), Next: view.Clean(report.Next),
	}
	verdictID := func(i int) string { return fmt.Sprint(id, "-verdict-", i+1) }
	targets := map[int]string{} // what each result's verdict links to
	switch report.Mode {
	case result.Run:
		charts := activities(report)
		for i := range report.Results {
			if chart := charts[i]; chart != nil {
				chart.ID, chart.Back = fmt.Sprint(id, "-chart-", i+1), verdictID(i)
				s.Activities, targets[i] = append(s.Activities, chart), chart.ID
			}
		}
		s.Legend = legend(s.Activities)
	case result.Bench:
		s.Charts = view.Charts(report)
		s.Sweeps = sweeps(s.Charts)
	}
	for _, found := range view.Findings(report) {
		first := found.Results[0]
		if targets[first] != "" {
			found.Why = "" // it stands beside the chart
			if len(found.Evidence)+len(found.Remarks) == 0 {
				continue
			}
		}
		f := finding{Finding: found, ID: fmt.Sprint(id, "-finding-", first+1), Back: verdictID(first)}
		f.Brief, f.Full = timelines(found.Timeline, found.Strategy)
		for _, i := range found.Results {
			targets[i] = cmp.Or(targets[i], f.ID)
		}
		s.Findings = append(s.Findings, f)
	}
	if len(report.Results) > 0 {
		verdicts := view.Verdicts(report)
		s.Table = newTable(verdicts)
		s.Table.link(verdicts, verdictID, targets)
	}
	return s
}

// table is a view.Table whose cells may be links.
type table struct {
	Columns []view.Column
	Rows    [][]cell
}

type cell struct {
	view.Line
	Column     view.Column
	ID, Target string
}

func newTable(t view.Table) *table {
	drawn := &table{Columns: slices.Clone(t.Columns)}
	for _, lines := range t.Rows {
		var row []cell
		for i, line := range lines {
			row = append(row, cell{Line: line, Column: t.Columns[i]})
		}
		drawn.Rows = append(drawn.Rows, row)
	}
	return drawn
}

// link gives each verdict an id and its target. A verdict that ends its row moves
// next to the name, where no number of other columns can push it out of view.
func (t *table) link(verdicts view.Table, id func(int) string, targets map[int]string) {
	columns := 0
	for x, column := range verdicts.Columns {
		for y, i := range column.Results {
			if i >= 0 {
				t.Rows[y][x].ID, t.Rows[y][x].Target = id(i), targets[i]
			}
		}
		if column.Results != nil {
			columns++
		}
	}
	if columns == 1 && t.Columns[len(t.Columns)-1].Results != nil {
		t.Columns = lastToSecond(t.Columns)
		for y, row := range t.Rows {
			t.Rows[y] = lastToSecond(row)
		}
	}
}

func lastToSecond[T any](items []T) []T {
	last := len(items) - 1
	return slices.Concat(items[:1], items[last:], items[1:last])
}
