package search

import (
	"cmp"
	"maps"
	"slices"

	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// causes counts the schedules that each statement has added to a search.
type causes map[cause]int

type cause struct {
	source string
	line   int
}

func (c causes) add(steps ...worker.Step) {
	seen := map[cause]bool{}
	for _, step := range steps {
		seen[cause{step.Source, step.Line}] = true
	}
	for statement := range seen {
		c[statement]++
	}
}

// describe names the statements that added the most. A COMMIT is only ever the other side of one.
func (c causes) describe() string {
	const most = 3
	var worst []words.Cause
	for _, statement := range slices.SortedFunc(maps.Keys(c), func(a, b cause) int {
		return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a.line, b.line), cmp.Compare(a.source, b.source))
	}) {
		if len(worst) < most && !sqltext.Classify(sqltext.Tokens(statement.source)).In(sqltext.Commit, sqltext.Rollback) {
			worst = append(worst, words.Cause{SQL: sqltext.Compact(statement.source), Line: statement.line, Schedules: c[statement]})
		}
	}
	return words.Multiplied(worst)
}
