package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type scanned struct {
	Pair                   [2]int
	Verdict, Reason, Check string
	Replay                 string
}

// scan runs racedemo in dir, and checks that the commands that it prints for the
// first broken pair break too. It returns the results, and all that was printed.
func scan(t *testing.T, racedemo, dir string, args ...string) ([]scanned, string) {
	t.Helper()
	command := exec.Command(racedemo, append([]string{"scan", "--json"}, args...)...)
	command.Dir = dir
	out, err := command.CombinedOutput()
	var report struct{ Results []scanned }
	if json.Unmarshal(out, &report) != nil || len(report.Results) == 0 {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, r := range report.Results {
		if r.Verdict != "broken" {
			continue
		}
		for _, line := range []string{r.Check, r.Replay} {
			again := exec.Command("sh", "-c", `"$0"`+strings.TrimPrefix(line, "racedemo"), racedemo)
			again.Dir = dir
			if printed, _ := again.CombinedOutput(); again.ProcessState.ExitCode() != 1 {
				t.Errorf("%s is not broken:\n%s", line, printed)
			}
		}
		break
	}
	return report.Results, string(out)
}

func pairsWith(verdict string, results []scanned) string {
	var pairs [][2]int
	for _, r := range results {
		if r.Verdict == verdict {
			pairs = append(pairs, r.Pair)
		}
	}
	return fmt.Sprint(pairs)
}

func TestScanRecordedRequests(t *testing.T) {
	racedemo, shop, dir := build(t, "../cmd/racedemo"), build(t, "./pgx"), t.TempDir()
	const form = `"postData": {"mimeType": "application/x-www-form-urlencoded", "text": "buyer=987654321"}`
	journey := `{"log": {"entries": [
		{"request": {"method": "POST", "url": "http://shop.test/naive", ` + form + `,
			"headers": [{"name": "Cookie", "value": "user=987654321"}]}, "response": {"status": 200}},
		{"request": {"method": "POST", "url": "http://shop.test/locked", ` + form + `}, "response": {"status": 200}},
		{"request": {"method": "POST", "url": "http://shop.test/moved"}, "response": {"status": 200}}
	]}}`
	har, starts := filepath.Join(dir, "journey.har"), filepath.Join(dir, "starts")
	if err := os.WriteFile(har, []byte(journey), 0o600); err != nil {
		t.Fatal(err)
	}
	results, printed := scan(t, racedemo, ".", "shop.sql", "--requests", har, "--serve", "echo >> '"+starts+"'; exec '"+shop+"'")
	// The second buyer finds the last item gone, unless the first is left out of the journey.
	if got := pairsWith("broken", results) + pairsWith("inconclusive", results); got != "[[1 1] [1 2]][[1 3] [2 2] [2 3] [3 3]]" {
		t.Errorf("broken and inconclusive: %s", got)
	}
	if !strings.Contains(printed, "it gets HTTP 404, and got 200 when it was recorded") || strings.Contains(printed, "987654321") {
		t.Errorf("the 404 is not listed, or the cookie is shown:\n%s", printed)
	}
	if lines, _ := os.ReadFile(starts); len(lines) != 3 {
		t.Errorf("a scan, a check and a replay started the application %d times", len(lines))
	}
}
