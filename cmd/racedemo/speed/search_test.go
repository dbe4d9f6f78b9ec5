//go:build speed && unix

package speed

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"racedemo/scenarios"
)

const realSize = "../../../testdata/cases/real-size/"

// BenchmarkSearch times whole runs of check, with the start of the private server.
func BenchmarkSearch(b *testing.B) {
	var builtIn []string
	all, err := scenarios.All()
	if err != nil {
		b.Fatal(err)
	}
	for _, scenario := range all {
		builtIn = append(builtIn, scenario.Name)
	}
	for _, c := range []struct {
		name    string
		args    []string
		workers []int
	}{
		{"web-checkout", []string{realSize + "web-checkout.sql", "--strategy", "locked"}, []int{2, 3, 4}},
		{"booking", []string{realSize + "booking.sql"}, []int{2, 3, 4}},
		{"django", []string{realSize + "django.sql"}, []int{2, 4}},
		{"laravel", []string{realSize + "laravel.sql"}, []int{2, 4}},
		{"prisma", []string{realSize + "prisma.sql"}, []int{2, 4}},
		{"own-rows", []string{write(b, ownRows(100))}, []int{2}},
		{"zombie-lease", []string{realSize + "zombie-lease.sql"}, []int{3}},
		{"built-in", builtIn, []int{2, 3}},
	} {
		for _, workers := range c.workers {
			b.Run(fmt.Sprint(c.name, "/workers=", workers), func(b *testing.B) {
				var times []float64
				schedules := 0
				for range 3 {
					began := time.Now()
					schedules = check(b, append(c.args, "--workers", strconv.Itoa(workers)))
					times = append(times, time.Since(began).Seconds())
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(slices.Min(times), "least-s")
				b.ReportMetric(slices.Max(times), "most-s")
				b.ReportMetric(float64(schedules), "schedules")
			})
		}
	}
}

// check counts the schedules of a run in which every verdict is as expected.
func check(b *testing.B, args []string) (schedules int) {
	for line := range strings.Lines(output(b, exec.Command(racedemo, append([]string{"check", "--json"}, args...)...))) {
		var report struct{ Results []struct{ Schedules int } }
		if err := json.Unmarshal([]byte(line), &report); err != nil {
			b.Fatal(err)
		}
		for _, found := range report.Results {
			schedules += found.Schedules
		}
	}
	return schedules
}

// ownRows is a race of so many statements on each worker's own rows, and one on a row that all share.
func ownRows(statements int) string {
	source := `-- @setup
CREATE TABLE notes (owner int, n int, hits int NOT NULL DEFAULT 0, PRIMARY KEY (owner, n));
CREATE TABLE log (id serial PRIMARY KEY, owner int, n int);
CREATE TABLE total (id int PRIMARY KEY, n int);
INSERT INTO notes SELECT o, n FROM generate_series(1, 8) o, generate_series(1, 100) n;
INSERT INTO total VALUES (1, 0);
-- @never an increment is lost
SELECT n FROM total WHERE n <> :workers;
-- @session job
`
	for i := range statements {
		source += fmt.Sprintf([]string{
			"SELECT hits FROM notes WHERE owner = :worker AND n = %d;\n",
			"UPDATE notes SET hits = hits + 1 WHERE owner = :worker AND n = %d;\n",
			"INSERT INTO log (owner, n) VALUES (:worker, %d);\n",
		}[i%3], i+1)
		if i == statements/2 {
			source += "UPDATE total SET n = n + 1 WHERE id = 1;\n"
		}
	}
	return source
}
