// Package page draws results as one self-contained HTML page.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

type document struct {
	Title      string
	Style      template.CSS
	Script     template.JS
	ScriptHash string // the page's policy lets no other script run
	Sections   []section
}

// section is the drawing data for one report.
type section struct {
	Race, Title string
	Mode        result.Mode
	Conditions  []string
	Table       view.Table
	Activities  []activity
	Charts      []view.Chart
	Sweeps      []sweep
	Findings    []finding
	Caveats     []string
	Next        string
}

type finding struct {
	view.Finding
	Lanes *lanes
}

// lanes is a timeline as the rows of a table, with a cell for each worker.
type lanes struct {
	Names            []string
	Opening, Closing []laneRow
	Frames           [][]laneRow
}

type laneRow struct {
	Number int
	Cells  []laneCell
}

type laneCell struct {
	Event   *view.Event
	Waiting bool
}

// Write draws the reports, one under another.
func Write(w io.Writer, reports []result.Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"count":   view.Count,
		"rate":    view.Rate,
		"percent": func(share float64) float64 { return round(100 * share) },
	}).Parse(markup)
	if err != nil {
		return err
	}
	// A browser hashes the script after it has normalised the line ends.
	source := strings.ReplaceAll(script, "\r\n", "\n")
	hash := sha256.Sum256([]byte(source))
	doc := document{
		Title: "racedemo", Style: template.CSS(style), Script: template.JS(source),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if len(reports) == 1 {
		doc.Title = view.Title(reports[0])
	}
	for _, report := range reports {
		doc.Sections = append(doc.Sections, newSection(report))
	}
	return page.Execute(w, doc)
}

func newSection(report result.Report) section {
	s := section{
		Race: view.Clean(report.Race), Title: view.Clean(report.Title), Mode: report.Mode,
		Conditions: view.Conditions(report), Table: view.Verdicts(report),
		Caveats: view.Caveats(report), Next: view.Clean(report.Next),
	}
	switch report.Mode {
	case result.Run:
		s.Activities = activities(report)
	case result.Bench:
		s.Charts = view.Charts(report)
		s.Sweeps = sweeps(s.Charts)
	}
	for _, f := range view.Findings(report) {
		s.Findings = append(s.Findings, finding{f, newLanes(f.Timeline)})
	}
	return s
}

func newLanes(t *result.Timeline) *lanes {
	if t == nil {
		return nil
	}
	l := &lanes{Names: view.Names(*t)}
	rows := func(events []view.Event) []laneRow {
		var rows []laneRow
		for _, event := range events {
			cells := make([]laneCell, len(l.Names))
			for i := range cells {
				cells[i].Waiting = slices.Contains(event.Waiting, i+1)
			}
			cells[event.Worker-1] = laneCell{&event, event.Waits}
			rows = append(rows, laneRow{event.Number, cells})
		}
		return rows
	}
	l.Opening, l.Closing = rows(view.Opening(*t)), rows(view.StillWaiting(*t))
	for _, events := range view.Frames(*t) {
		l.Frames = append(l.Frames, rows(events))
	}
	return l
}
