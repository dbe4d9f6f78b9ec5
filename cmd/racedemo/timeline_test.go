package main

import (
	"strings"
	"testing"
)

func TestALongRequestFitsTwoScreens(t *testing.T) {
	t.Parallel()
	report := follow(t, "../..", "racedemo check testdata/cases/real-size/web-checkout.sql")
	for _, want := range []string{"… 9 statements on other rows", " read stock = 1 before ", "The read is at testdata/cases/real-size/web-checkout.sql:", "locked is safe. Here buyer 2 waits"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	if lines := strings.Count(report, "\n"); lines > 70 || t.Failed() {
		t.Errorf("the report has %d lines:\n%s", lines, report)
	}
}
