package main

import (
	"os"

	"github.com/spf13/cobra"

	"racedemo/internal/features/listing"
	"racedemo/internal/report/render"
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
	var strategy string
	command := &cobra.Command{
		Use:               "show RACE",
		Short:             "Print a race's lesson and SQL, as a file that runs as it is",
		Example:           "  racedemo show oversell\n  racedemo show oversell > mine.sql\n  racedemo show oversell --strategy naive",
		Args:              oneRace,
		ValidArgsFunction: completeRace,
		RunE: func(_ *cobra.Command, args []string) error {
			source, err := shown(args[0], strategy)
			if err != nil {
				return err
			}
			return render.Source(t.out, source, t.style)
		},
	}
	command.Flags().StringVarP(&strategy, "strategy", "s", "", "print only the lesson and code of the strategy `NAME`")
	completeFlags(command, firstRace)
	return command
}

func shown(name, strategy string) ([]byte, error) {
	file, err := loadRace(name)
	switch {
	case err != nil:
		return nil, err
	case strategy != "":
		chosen, err := file.Select([]string{strategy})
		if err != nil {
			return nil, err
		}
		return []byte(listing.Code(chosen[0])), nil
	case scenarios.Has(name):
		return scenarios.Source(name)
	}
	return os.ReadFile(name)
}
