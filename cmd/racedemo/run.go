package main

import (
	"github.com/spf13/cobra"

	"racedemo/internal/result"
)

func runCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "run RACE...",
		Short: "Release many workers at once, and see what they leave",
		Long: `Run releases the workers together, each for one attempt, and prints what they
leave in the database. It depends on timing, so "held" proves nothing; check does.`,
		Example:           "  racedemo run bug.sql --workers 200\n  racedemo run bug.sql --set stock=3 --html run.html",
		Args:              someRaces,
		ValidArgsFunction: completeRace,
	}
	f := allFlags(command, result.Run, firstRace).withProgram()
	command.RunE = func(_ *cobra.Command, args []string) error { return f.report(t, f.races(args), nil, nil) }
	return command
}
