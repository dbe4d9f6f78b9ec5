package main

import (
	"github.com/spf13/cobra"

	"racedemo/internal/engine"
	"racedemo/internal/result"
)

func scanCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "scan RACE",
		Short: "Check every pair of sessions, commands or recorded requests",
		Long: `Scan checks every pair, and each with itself, of a file's sessions, of the
commands after --, or of the requests in a HAR file that a browser saved. It
needs no rule: a pair is broken if it can end as it never does when one runs
after the other. --timeout is for each pair.`,
		Example: `  racedemo scan shop.sql
  racedemo scan shop.sql -- php checkout.php -- php refund.php
  racedemo scan shop.sql --serve 'node app.js' --requests journey.har`,
		Args:              oneRace,
		ValidArgsFunction: completeRace,
	}
	f := allFlags(command, result.Check, firstRace).withProgram().withRequests()
	command.Flags().Lookup("workers").Hidden = true
	command.RunE = func(_ *cobra.Command, args []string) error {
		return f.report(t, f.races(args), func(request *engine.Request) { request.Scan = true }, nil)
	}
	return command
}

func (f *flags) withRequests() *flags {
	f.command.Flags().StringVar(&f.requests, "requests", "", "take the workers from the HAR `FILE` that a browser saved")
	return f
}

// withPair lets a command race one of the pairs that scan does.
func (f *flags) withPair() *flags {
	f.withRequests().command.Flags().IntSliceVar(&f.pair, "pair", nil, "race only the sessions or requests that scan numbers `N,M`")
	f.command.Flags().IntSliceVar(&f.skip, "skip", nil, "do not send the requests `N,M` before the pair")
	return f
}
