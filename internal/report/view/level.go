package view

import (
	"strings"

	"racedemo/internal/result"
)

// levels lists the default levels that were tried.
func levels(results []result.Result) []result.Isolation {
	return Distinct(results, func(r result.Result) result.Isolation { return r.Isolation })
}

func levelNames(results []result.Result) string {
	return list(Distinct(levels(results), result.Isolation.SQL))
}

// ranAt names the levels that a result's transactions really had.
func ranAt(r result.Result) string {
	if len(r.Levels) == 0 {
		return r.Isolation.SQL()
	}
	return list(Distinct(r.Levels, result.Isolation.SQL))
}

func ownLevel(r result.Result) bool { return len(r.Levels) > 0 }

// levelCondition names the level for the top of a report, or is empty if the table does.
func levelCondition(results []result.Result) string {
	own := filter(results, ownLevel)
	if len(own) > 0 && len(Distinct(results, ranAt)) == 1 {
		return ranAt(own[0]) + " (set by the workers)"
	}
	var parts []string
	if tried := levels(results); len(tried) == 1 && len(own) < len(results) {
		parts = append(parts, tried[0].SQL())
	}
	for _, level := range Distinct(own, ranAt) {
		alike := filter(own, func(r result.Result) bool { return ranAt(r) == level })
		parts = append(parts, level+" in "+list(Distinct(alike, func(r result.Result) string { return Cut(r.Strategy, maxValue) })))
	}
	return strings.Join(parts, "; ")
}
