package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"racedemo/internal/engine"
	"racedemo/internal/result"
)

func benchCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "bench RACE...",
		Short: "Measure what each strategy costs under sustained load",
		Long: `Bench has each worker repeat its session, one statement at a time as an
application would, and prints sessions a second, latency, retries and deadlocks.`,
		Example:           "  racedemo bench contention\n  racedemo bench contention --set products=100 --workers 1,8,32",
		Args:              someRaces,
		ValidArgsFunction: completeRace,
	}
	duration := command.Flags().Duration("duration", 2*time.Second, "load each strategy for this `TIME`")
	f := allFlags(command, result.Bench, firstRace)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *duration <= 0 {
			return errors.New("--duration must be more than 0, as in 5s")
		}
		return f.report(t, args, func(request *engine.Request) { request.Duration = *duration }, nil)
	}
	return command
}
