// Package viewtest holds hand-made reports for testing the renderers.
package viewtest

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
)

// Hostile is text that would act on a terminal or a page if it were not escaped.
const Hostile = "\x1b[2J\u009b\x7f\u202e\r\xff</script><img src=x onerror=\"document.title='owned'\">"

// Reports returns a report of each kind, by name.
func Reports() map[string]result.Report {
	return map[string]result.Report{
		"run": run(), "run-doubtful": doubtful(), "run-wide": wide(),
		"check": check(), "check-long": long(), "grid": grid(), "bench": bench(), "hostile": hostile(),
		"replay-marks": replay(Marks(), result.Violation{Kind: result.Stuck, Text: "a worker waits for ever", Workers: []int{3}}),
		"replay-ring":  Replay(Ring(2)),
		"replay-eight": Replay(Ring(8)),
	}
}

func numbers(pairs ...string) result.Row {
	var row result.Row
	for pair := range slices.Chunk(pairs, 2) {
		row = append(row, result.Cell{Name: pair[0], Text: pair[1], Bare: true})
	}
	return row
}

func report(mode result.Mode, results ...result.Result) result.Report {
	return result.Report{
		Race: "oversell", Title: "Two buyers are sold the last item.", Mode: mode, Server: "15.18",
		Params: numbers("stock", "10"), Results: results,
	}
}

func outcome(strategy string, workers int, verdict, expect result.Verdict) result.Result {
	r := result.Result{
		Strategy: strategy, Workers: workers, Verdict: verdict, Expect: expect, Isolation: result.ReadCommitted, Seconds: 0.042,
		About: "The lock makes each buyer wait for the one before.\n\nThe rest of the lesson.",
	}
	if expect == result.Broken {
		r.About = "Every buyer reads the stock before any has committed, so all of them\ndecide that there is enough.\n\nThe rest of the lesson."
	}
	if verdict == result.Broken {
		r.Violations = []result.Violation{{
			Kind: result.RuleBroken, Text: "more items are sold than existed",
			Rows: []result.Row{numbers("sold", fmt.Sprint(workers), "existed", "1")},
		}}
	}
	return r
}

func deadlocked(workers ...int) result.Violation {
	return result.Violation{Kind: result.Unhandled, Text: "deadlock detected", SQLState: "40P01", Workers: workers, Count: len(workers)}
}

func run() result.Report {
	naive, locked := outcome("naive", 50, result.Broken, result.Broken), outcome("for-update", 50, result.Held, result.Safe)
	naive.Show, naive.Load = numbers("final stock", "-40", "sold", "50"), &result.Load{Connections: 50}
	locked.Show, locked.Load = numbers("final stock", "0", "sold", "10"), &result.Load{Connections: 50}
	for worker := 1; worker <= 50; worker++ {
		turn, start := float64(worker), float64(worker%7)*0.0002
		span := func(from, to float64, sql string) result.Span {
			return result.Span{Worker: worker, Start: from, End: to, SQL: sql}
		}
		naive.Spans = append(naive.Spans, span(start, 0.003, "SELECT stock FROM products"), span(0.003, 0.008, ""),
			span(0.008, 0.008+turn*0.0006, "UPDATE products SET stock = stock - 1"), span(0.008+turn*0.0006, 0.0086+turn*0.0006, "COMMIT"))
		locked.Spans = append(locked.Spans, span(start, turn*0.002, "SELECT stock FROM products FOR UPDATE"),
			span(turn*0.002, turn*0.002+0.0015, ""), span(turn*0.002+0.0015, turn*0.002+0.002, "COMMIT"))
	}
	locked.Seconds = 0.102
	r := report(result.Run, naive, locked)
	r.Next = "racedemo check oversell"
	return r
}

func doubtful() result.Report {
	missed, surprise := outcome("check-then-charge", 500, result.Held, result.Broken), outcome("sorted", 500, result.Broken, result.Safe)
	slow := outcome("retrying", 500, result.Inconclusive, result.Safe)
	surprise.Violations = []result.Violation{deadlocked(2, 3, 5), {Kind: result.Failed, Text: "the program failed", Count: 40, Output: "Traceback:\n  boom\n"}}
	surprise.Load = &result.Load{Errors: 3, Deadlocks: 3, Connections: 90, Spans: []result.Span{{Worker: 2, End: 1, SQL: "UPDATE t", SQLState: "40P01"}}}
	slow.Reason, slow.Seconds, slow.Load = "time ran out after 60 s", 60, &result.Load{Retries: 12345}
	r := report(result.Run, missed, surprise, slow)
	r.Notes = []string{"deadlock_timeout is 20 ms here, not the usual second."}
	return r
}

func wide() result.Report {
	r := outcome("lock-the-parent-row-then-count-the-children-at-repeatable-read", 2, result.Held, "")
	for i := range 9 {
		r.Show = append(r.Show, numbers(fmt.Sprint("open tickets ", i), "-1234567890")...)
	}
	r.Show = append(r.Show, result.Cell{Name: "商品", Text: strings.Repeat("在庫", 500)}, result.Cell{Name: "商品", Text: "again"})
	return report(result.Run, r, outcome("short", 2, result.Held, ""))
}

func check() result.Report {
	naive, locked := outcome("naive", 2, result.Broken, result.Broken), outcome("for-update", 2, result.Safe, result.Safe)
	slow, cleared := outcome("optimistic", 2, result.Inconclusive, result.Safe), outcome("mended", 2, result.Safe, result.Broken)
	naive.Coverage, naive.Timeline = &result.Coverage{Schedules: 3}, Oversold()
	locked.Coverage = &result.Coverage{Schedules: 14, Crashes: 10, Pauses: 2, Seeds: 4}
	slow.Coverage, slow.Reason = &result.Coverage{Schedules: 48211}, "time ran out after 60 s\nThe most schedules came from:\n  UPDATE hits"
	cleared.Coverage = &result.Coverage{Schedules: 6}
	return report(result.Check, naive, locked, slow, cleared)
}

// long is a program's request, with a fix that sets its own level.
func long() result.Report {
	naive, fixed := outcome("naive", 2, result.Broken, ""), outcome("retrying", 2, result.Safe, result.Safe)
	naive.About, naive.Coverage, naive.Timeline = "", &result.Coverage{Schedules: 3}, Request()
	fixed.Coverage, fixed.Levels, fixed.Example = &result.Coverage{Schedules: 4}, []result.Isolation{result.Serializable}, Oversold()
	fixed.Example.Gap = nil
	r := report(result.Check, naive, fixed)
	r.Program = "php checkout.php"
	return r
}

// Replay is a report of a timeline that ends in a deadlock.
func Replay(t *result.Timeline) result.Report { return replay(t, deadlocked(len(t.Names))) }

func grid() result.Report {
	r := report(result.Check)
	for brokenLevels, names := range [][2]string{{"g0", "Dirty write: two writers mix."}, {"p4", "Lost update. One write is lost."}, {"g2-item", "Write skew: both go."}} {
		for i, level := range result.Isolations() {
			one := outcome(names[0], 2, result.Safe, result.Safe)
			if i < brokenLevels {
				one = outcome(names[0], 2, result.Broken, result.Broken)
				one.Timeline = Oversold()
				one.Command = fmt.Sprintf("racedemo replay anomalies --strategy %s --isolation %s --schedule %s", names[0], level, one.Schedule)
			} else if brokenLevels > 0 {
				one.Expect = result.Broken
			}
			one.About, one.Isolation, one.Coverage = names[1], level, &result.Coverage{Schedules: 6 + 10*i}
			r.Results = append(r.Results, one)
		}
	}
	return r
}

func bench() result.Report {
	r := report(result.Bench)
	r.Duration = 2
	add := func(strategy string, expect result.Verdict, retries int, rates ...float64) {
		for i, workers := range []int{1, 8, 32} {
			verdict := result.Held
			if expect == result.Broken && workers > 1 {
				verdict = result.Broken
			}
			one, latency := outcome(strategy, workers, verdict, expect), 1000*float64(workers)/rates[i]
			one.Load = &result.Load{Retries: retries * (workers - 1)}
			one.Speed = &result.Speed{PerSecond: rates[i], P50: latency, P99: 4 * latency, Slowest: 0.9 * rates[i], Fastest: 1.05 * rates[i]}
			one.Position = len(r.Results) / 3
			r.Results = append(r.Results, one)
		}
	}
	add("naive", result.Broken, 0, 4100, 9800, 12400)
	add("for-update", result.Safe, 0, 3300, 2900, 2100)
	add("atomic", result.Safe, 0, 4400, 6100, 5200)
	add("serializable", result.Safe, 410, 3100, 900, 240)
	return r
}

func replay(t *result.Timeline, violation result.Violation) result.Report {
	r := outcome("default", len(t.Names), result.Broken, "")
	r.About, r.Timeline, r.Violations, r.Show = "", t, []result.Violation{violation}, numbers("orders", "1")
	return report(result.Replay, r)
}

func hostile() result.Report {
	row := result.Row{{Name: Hostile, Text: Hostile + "\nforged"}}
	r := outcome(Hostile, 2, result.Broken, result.Broken)
	r.About, r.Show, r.Timeline, r.Coverage = Hostile, row, hostileTimeline(), &result.Coverage{Schedules: 1}
	r.Violations = []result.Violation{{Text: Hostile, Rows: []result.Row{row}, MoreRows: true, Output: Hostile}}
	r.Load, r.Speed = &result.Load{Spans: []result.Span{{Worker: 1, End: 1, SQL: Hostile}}}, &result.Speed{PerSecond: 1}
	return result.Report{
		Race: Hostile, Title: Hostile, Mode: result.Check, Server: Hostile, Params: row,
		Notes: []string{Hostile}, Results: []result.Result{r}, Next: "racedemo " + Hostile,
	}
}
