package view

import (
	"cmp"
	"slices"
	"strconv"

	"racedemo/internal/result"
)

// Table is a grid of text whose first column names its rows.
type Table struct {
	Columns []Column
	Rows    [][]Line
}

// Column is the head of a column.
type Column struct {
	Title  string
	Number bool // aligned to the right
	// Results is set on a column of verdicts. It has the index of each row's result in the report, or -1.
	Results []int
}

// IsGrid reports whether the verdicts are a grid of strategy against isolation level.
func IsGrid(report result.Report) bool {
	return report.Mode == result.Check && len(levels(report.Results)) > 1
}

// Verdicts is the table at the top of a report.
func Verdicts(report result.Report) Table {
	if report.Mode == result.Scan {
		return pairGrid(report)
	}
	if IsGrid(report) {
		return grid(report.Results)
	}
	t := builder{results: report.Results}
	t.names()
	if len(levels(t.results)) > 1 {
		t.text("isolation", func(r result.Result) string { return string(r.Isolation) })
	}
	elapsed := func(r result.Result) string { return Duration(r.Seconds) }
	switch report.Mode {
	case result.Check:
		t.verdicts()
		t.text("searched", Covered)
		t.number("time", elapsed)
		return t.Table
	case result.Bench:
		t.number("workers", func(r result.Result) string { return strconv.Itoa(r.Workers) })
		t.number("p50", func(r result.Result) string { return Duration(speed(r).P50 / 1000) })
		t.number("p99", func(r result.Result) string { return Duration(speed(r).P99 / 1000) })
		t.number("retries", retries)
		t.number("deadlocks", deadlocks)
	case result.Run:
		t.shown()
		t.number("retries", retries)
		t.number("errors", func(r result.Result) string { return strconv.Itoa(load(r).Errors) })
		if slices.ContainsFunc(t.results, func(r result.Result) bool { return load(r).Deadlocks > 0 }) {
			t.number("deadlocks", deadlocks)
		}
		t.number("time", elapsed)
	}
	t.verdicts()
	return t.Table
}

func load(r result.Result) result.Load   { return *cmp.Or(r.Load, &result.Load{}) }
func speed(r result.Result) result.Speed { return *cmp.Or(r.Speed, &result.Speed{}) }
func retries(r result.Result) string     { return strconv.Itoa(load(r).Retries) }
func deadlocks(r result.Result) string   { return strconv.Itoa(load(r).Deadlocks) }

func grid(results []result.Result) Table {
	var t builder
	for _, strategy := range Distinct(results, func(r result.Result) string { return r.Strategy }) {
		t.results = append(t.results, filter(results, func(r result.Result) bool { return r.Strategy == strategy })[0])
	}
	t.names()
	if named(results) {
		t.text("", plainName)
	}
	for _, level := range levels(results) {
		column := Column{Title: level.SQL()}
		find := func(row result.Result) int {
			return slices.IndexFunc(results, func(r result.Result) bool { return r.Strategy == row.Strategy && r.Isolation == level })
		}
		for _, row := range t.results {
			column.Results = append(column.Results, find(row))
		}
		t.add(column, func(row result.Result) Line {
			if i := find(row); i >= 0 {
				return Verdict(results[i])
			}
			return Line{}
		})
	}
	return t.Table
}

// builder makes a table a column at a time, with a row for each result.
type builder struct {
	Table
	results []result.Result
}

func (t *builder) add(column Column, cell func(result.Result) Line) {
	if t.Rows == nil {
		t.Rows = make([][]Line, len(t.results))
	}
	t.Columns = append(t.Columns, column)
	for i, r := range t.results {
		t.Rows[i] = append(t.Rows[i], cell(r))
	}
}

func (t *builder) names() {
	t.add(Column{Title: "strategy"}, func(r result.Result) Line { return Line{Tone: Strong, Text: Cut(r.Strategy, maxText)} })
}

func (t *builder) verdicts() {
	column := Column{Title: "verdict"}
	for i := range t.results {
		column.Results = append(column.Results, i)
	}
	t.add(column, Verdict)
}

func (t *builder) text(title string, cell func(result.Result) string) {
	t.add(Column{Title: title}, func(r result.Result) Line { return Line{Text: cell(r)} })
}

func (t *builder) number(title string, cell func(result.Result) string) {
	t.add(Column{Title: title, Number: true}, func(r result.Result) Line { return Line{Text: cell(r)} })
}

// shown adds the @show columns. Strategies may differ in theirs, and a query may
// give two columns one name, as it does to two bare counts.
func (t *builder) shown() {
	type key struct {
		name string
		nth  int
	}
	var keys []key
	cells := map[key]map[string]result.Cell{}
	row := func(r result.Result) string { return r.Strategy + " " + string(r.Isolation) }
	for _, r := range t.results {
		seen := map[string]int{}
		for _, cell := range r.Show {
			seen[cell.Name]++
			k := key{cell.Name, seen[cell.Name]}
			if cells[k] == nil {
				keys, cells[k] = append(keys, k), map[string]result.Cell{}
			}
			cells[k][row(r)] = cell
		}
	}
	for _, k := range keys {
		column := Column{Title: Cut(k.name, maxValue), Number: true}
		for _, cell := range cells[k] {
			column.Number = column.Number && cell.Bare
		}
		t.add(column, func(r result.Result) Line {
			line := Line{Tone: Strong, Text: Cut(cells[k][row(r)].Text, maxValue)}
			if r.Verdict == result.Broken {
				line.Tone = Bad
			}
			return line
		})
	}
}
