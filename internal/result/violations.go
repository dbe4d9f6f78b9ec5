package result

import "slices"

// Violations lists what went wrong, each thing once.
type Violations []Violation

// Add records that v happened to a worker.
func (vs *Violations) Add(v Violation, worker int) {
	const named = 8
	i := slices.IndexFunc(*vs, func(seen Violation) bool {
		// The text of an SQL error may hold values, so its code identifies it.
		return seen.Kind == v.Kind && seen.SQLState == v.SQLState && (v.SQLState != "" || seen.Text == v.Text)
	})
	if i < 0 {
		i, *vs = len(*vs), append(*vs, v)
	}
	seen := &(*vs)[i]
	seen.Count++
	if len(seen.Workers) < named && !slices.Contains(seen.Workers, worker) {
		seen.Workers = append(seen.Workers, worker)
		slices.Sort(seen.Workers)
	}
}
