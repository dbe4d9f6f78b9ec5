package engine

import (
	"cmp"
	"fmt"
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
)

// numberFindings gives one number to the broken pairs that show one race, the
// worst first. They are those that break in the same way and share a task.
func numberFindings(results []result.Result) {
	type finding struct {
		way    string
		shared []int // the tasks that all its pairs have
	}
	broken := slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return r.Verdict != result.Broken })
	// A task that races with itself is the likely cause of its other races of that kind, so it comes first.
	slices.SortStableFunc(broken, func(a, b result.Result) int {
		return cmp.Or(cmp.Compare(harm(b), harm(a)), cmp.Compare(min(a.Pair[1]-a.Pair[0], 1), min(b.Pair[1]-b.Pair[0], 1)))
	})
	var findings []*finding
	for _, r := range broken {
		inPair := func(task int) bool { return slices.Contains(r.Pair[:], task) }
		i := slices.IndexFunc(findings, func(f *finding) bool { return f.way == way(r) && slices.ContainsFunc(f.shared, inPair) })
		if i < 0 {
			i, findings = len(findings), append(findings, &finding{way: way(r), shared: slices.Clone(r.Pair[:])})
		}
		findings[i].shared = slices.DeleteFunc(findings[i].shared, func(task int) bool { return !inPair(task) })
		r.Finding = i + 1
	}
}

func worst(r result.Result) result.Violation {
	return slices.MaxFunc(r.Violations, func(a, b result.Violation) int { return cmp.Compare(harmOf(a), harmOf(b)) })
}

func harm(r result.Result) int { return harmOf(worst(r)) }

// harmOf puts wrong data, which nobody notices and which stays, above a request that fails.
func harmOf(v result.Violation) int {
	switch {
	case v.Kind == result.RuleBroken:
		return 6
	case v.Kind == result.Anomaly && (len(v.Rows)+len(v.SerialRows) > 0 || v.Rule != ""):
		// A wrong value, such as a balance, is harder to notice and to mend than a surplus row.
		if v.Name == words.Duplicate || len(v.SerialRows) == 0 {
			return 4
		}
		return 5
	case v.Kind == result.Stuck:
		return 3
	case v.Kind == result.Anomaly: // only a status differs
		return 1
	}
	return 2
}

// way is the same for results that break in the same way.
func way(r result.Result) string {
	v := worst(r)
	how := v.SQLState
	switch {
	case v.Kind == result.Anomaly:
		how = fmt.Sprint(v.Name, v.Tables[:min(1, len(v.Tables))])
	case v.SQLState == "" && v.Kind != result.Stuck:
		how = v.Text
	}
	return fmt.Sprint(r.Strategy, " ", r.Isolation, " ", v.Kind, " ", how)
}
