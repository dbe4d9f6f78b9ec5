// Package ci writes results for build servers: JUnit XML, and GitHub's annotations.
package ci

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

type tally struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

func (t *tally) count(c testCase) {
	t.Tests++
	if c.Failure != nil {
		t.Failures++
	}
	if c.Error != nil {
		t.Errors++
	}
}

type testSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	tally
	Suites []testSuite `xml:"testsuite"`
}

func (all *testSuites) add(name string, cases ...testCase) {
	suite := testSuite{Name: name, Cases: cases}
	for _, c := range cases {
		suite.count(c)
		all.count(c)
	}
	all.Suites = append(all.Suites, suite)
}

type testSuite struct {
	Name string `xml:"name,attr"`
	tally
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	File    string   `xml:"file,attr,omitempty"`
	Line    int      `xml:"line,attr,omitempty"`
	Seconds string   `xml:"time,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
}

type problem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// JUnit has a test case for each result, which passes when the result would
// leave the exit status at 0. An error that ended the run is one more case.
func JUnit(reports []result.Report, ended error) ([]byte, error) {
	all := testSuites{Name: "racedemo"}
	for _, report := range reports {
		var cases []testCase
		for _, r := range report.Results {
			c := testCase{Name: caseName(report, r), Class: view.Clean(report.Race), Seconds: fmt.Sprintf("%.3f", r.Seconds)}
			c.File, c.Line = splitSource(failingLine(r))
			switch {
			case r.Surprise():
				c.Failure = &problem{string(r.Verdict), summary(r), details(report, r)}
			case r.Verdict == result.Inconclusive:
				c.Error = &problem{string(r.Verdict), summary(r), details(report, r)}
			}
			cases = append(cases, c)
		}
		if len(cases) == 0 { // a graded file that could not be run, whose title says why
			cases = append(cases, errorCase(view.Clean(report.Race), []string{view.Clean(report.Title)}))
		}
		all.add(view.Clean(report.Race), cases...)
	}
	if ended != nil {
		all.add("racedemo", errorCase("racedemo", render.ErrorLines(ended)))
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	return append([]byte(xml.Header), encoded...), err
}

func errorCase(class string, lines []string) testCase {
	return testCase{Name: "run", Class: class, Seconds: "0", Error: &problem{"error", lines[0], strings.Join(lines, "\n")}}
}

// caseName stays the same from run to run, because build servers track a test by it.
func caseName(report result.Report, r result.Result) string {
	name := view.Label(report, r)
	if len(view.Sizes(report.Results)) > 1 {
		name += " with " + view.Count(r.Workers, "worker")
	}
	return name
}

// summary says in one line why a result does not pass.
func summary(r result.Result) string {
	const width = 400
	switch {
	case r.Verdict == result.Safe:
		return "it is marked @expect broken, but the search saw no violation"
	case len(r.Violations) > 0:
		return view.Cut(r.Violations[0].Text, width)
	}
	return view.Cut(cmp.Or(r.Reason, string(r.Verdict)), width)
}

// details is what the terminal would show for the result alone.
func details(report result.Report, r result.Result) string {
	report.Results, report.Next = []result.Result{r}, ""
	var text strings.Builder
	_ = render.Report(&text, report, render.Style{}) // a Builder takes every write
	return text.String()
}
