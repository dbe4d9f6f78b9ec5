package main

import (
	"github.com/spf13/cobra"

	"racedemo/internal/engine"
	"racedemo/internal/result"
)

func checkCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "check RACE...",
		Short: "Search every order of the statements for one that breaks",
		Long: `Check steps the workers through every order of their statements that could
matter, on the real database. Each strategy comes out safe, broken (with the
simplest failing timeline) or inconclusive (some orders could not be run).`,
		Example: `  racedemo check oversell
  racedemo check anomalies --isolation all
  racedemo check bug.sql --workers 3 --strategy fixed
  racedemo check shop.sql -- php checkout.php
  racedemo check shop.sql --serve 'node app.js' -- curl -fsS '$RACEDEMO_URL'`,
		Args:              someRaces,
		ValidArgsFunction: completeRace,
	}
	f := allFlags(command, result.Check, firstRace).withProgram().withPair()
	command.RunE = func(_ *cobra.Command, args []string) error {
		return f.report(t, f.races(args), func(request *engine.Request) { request.Examples = true }, nil)
	}
	return command
}
