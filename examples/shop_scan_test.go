//go:build apps

package examples_test

import "testing"

func TestScanShop(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the quick part")
	}
	racedemo := build(t, "../cmd/racedemo")
	for serve, want := range map[string]string{
		"node server.js":         "[[2 2] [2 5] [3 3] [3 4] [3 5] [3 7] [4 4] [5 5] [5 7] [6 6]]",
		"node server.js --fixed": "[]",
	} {
		results, _ := scan(t, racedemo, "shop", "no-rules.sql", "--requests", "journey.har", "--serve", serve)
		if got := pairsWith("broken", results); got != want || len(results) != 28 || pairsWith("inconclusive", results) != "[]" {
			t.Errorf("%s: of %d pairs, %s are broken and %s inconclusive", serve, len(results), got, pairsWith("inconclusive", results))
		}
	}
}
