package page

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// summary opens a page of several reports, and links to each.
type summary struct {
	Title string
	// Class, Exercises and Failures are set for the answers of several learners.
	Class, Failures *table
	Exercises       []string
	Index           *table
}

func summarize(reports []result.Report, sections []section) *summary {
	if len(reports) < 2 {
		return nil
	}
	var grades []result.Grade
	for _, report := range reports {
		if report.Grade != nil {
			grades = append(grades, *report.Grade)
		}
	}
	s := &summary{Title: view.Count(len(reports), "report"), Index: newTable(verdictIndex(reports))}
	if len(grades) == len(reports) {
		s = gradeSummary(grades)
	}
	for i, section := range sections {
		s.Index.Rows[i][0].Target = section.ID
	}
	return s
}

func verdictIndex(reports []result.Report) view.Table {
	t := view.Table{Columns: []view.Column{{Title: "race"}, {Title: "verdicts"}}}
	for _, report := range reports {
		var counts []string
		for _, verdict := range view.Distinct(report.Results, view.Verdict) {
			others := slices.DeleteFunc(slices.Clone(report.Results), func(r result.Result) bool { return view.Verdict(r) == verdict })
			counts = append(counts, fmt.Sprint(len(report.Results)-len(others), " ", verdict.Text))
		}
		t.Rows = append(t.Rows, []view.Line{{Tone: view.Strong, Text: view.Clean(report.Race)}, {Text: strings.Join(counts, ", ")}})
	}
	return t
}

func gradeSummary(grades []result.Grade) *summary {
	const longestReason = 200
	index := view.Table{Columns: []view.Column{{Title: "file"}, {Title: "grade"}, {Title: "why"}}}
	passed := 0
	for _, grade := range grades {
		reason, _, _ := strings.Cut(grade.Reason, "\n")
		if grade.Outcome == result.Passed {
			passed, reason = passed+1, ""
		}
		index.Rows = append(index.Rows, []view.Line{
			{Tone: view.Strong, Text: view.Clean(grade.File)}, view.Outcome(grade.Outcome, string(grade.Outcome)), {Text: view.Cut(reason, longestReason)},
		})
	}
	s := &summary{Title: fmt.Sprintf("%d of %s passed", passed, view.Count(len(grades), "answer")), Index: newTable(index)}
	if class := view.ClassOf(grades); len(class.Grid.Rows) > 1 {
		s.Class, s.Exercises = newTable(class.Grid), class.Exercises
		if len(class.Failures.Rows) > 0 {
			s.Failures = newTable(class.Failures)
		}
	}
	return s
}
