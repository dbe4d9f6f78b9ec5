// Package scenarios holds the built-in race files. Adding a scenario is adding
// a file here; it reaches the engine as any user's file does.
package scenarios

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"racedemo"
	"racedemo/internal/syntax/race"
)

//go:embed *.sql
var files embed.FS

// Scenario is a built-in race.
type Scenario struct {
	Group string
	*race.File
}

// syllabus is the teaching order. A scenario that it leaves out comes last.
var syllabus = []struct {
	group string
	names []string
}{
	{"Check, then act", []string{"oversell", "lost-update", "ticket-cap", "find-or-create", "double-charge"}},
	{"Locks, and how they go wrong", []string{"lock-traps", "deadlock", "single-runner", "lost-wake-up"}},
	{"Transactions and constraints", []string{"partial-write", "bulk-update", "read-skew", "anomalies"}},
	{"What the fixes cost", []string{"slow-call", "contention"}},
}

// All returns the scenarios in teaching order.
func All() ([]Scenario, error) {
	paths, err := fs.Glob(files, "*.sql")
	if err != nil {
		return nil, err
	}
	var all []Scenario
	add := func(group, name string) {
		if i := slices.Index(paths, name+".sql"); i >= 0 && err == nil {
			var file *race.File
			file, err = Load(name)
			all, paths = append(all, Scenario{group, file}), slices.Delete(paths, i, i+1)
		}
	}
	for _, part := range syllabus {
		for _, name := range part.names {
			add(part.group, name)
		}
	}
	for _, path := range slices.Clone(paths) {
		add("More", strings.TrimSuffix(path, ".sql"))
	}
	return all, err
}

// Has reports whether there is a scenario of that name.
func Has(name string) bool {
	_, err := fs.Stat(files, name+".sql")
	return err == nil
}

// Load parses one scenario.
func Load(name string) (*race.File, error) {
	source, err := files.ReadFile(name + ".sql")
	if err != nil {
		return nil, err
	}
	return race.Parse(name, source, racedemo.Includes)
}

// Source is a scenario as a file that runs anywhere, with its schema written in.
func Source(name string) ([]byte, error) {
	source, err := files.ReadFile(name + ".sql")
	if err != nil {
		return nil, err
	}
	return race.Standalone(source, racedemo.Includes)
}
