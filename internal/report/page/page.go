// Package page draws results as one self-contained HTML page.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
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
	Summary    *summary
	Sections   []section
}

// Write draws the reports, one under another.
func Write(w io.Writer, reports []result.Report) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"count":   view.Count,
		"colour":  colour,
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
	for i, report := range reports {
		doc.Sections = append(doc.Sections, newSection(report, fmt.Sprint("report-", i+1)))
	}
	doc.Summary = summarize(reports, doc.Sections)
	return page.Execute(w, doc)
}
