package main

import (
	"os"

	"github.com/spf13/cobra"

	"racedemo/internal/render"
	"racedemo/scenarios"
)

func listCommand(t *terminal, catalogue []scenarios.Scenario) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the scenarios in teaching order",
		Example: "  racedemo list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var entries []render.Entry
			for _, scenario := range catalogue {
				entries = append(entries, render.Entry{Group: scenario.Group, Name: scenario.Name, Title: scenario.Title})
			}
			return render.List(t.out, entries, t.style)
		},
	}
}

func showCommand(t *terminal) *cobra.Command {
	return &cobra.Command{
		Use:               "show RACE",
		Short:             "Print a race's lesson and SQL, as a file that runs as it is",
		Example:           "  racedemo show oversell\n  racedemo show oversell > mine.sql",
		Args:              oneRace,
		ValidArgsFunction: completeRace,
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := loadRace(args[0]); err != nil {
				return err
			}
			read := os.ReadFile
			if scenarios.Has(args[0]) {
				read = scenarios.Source
			}
			source, err := read(args[0])
			if err != nil {
				return err
			}
			return render.Source(t.out, source, t.style)
		},
	}
}
