package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/features/locks"
	"racedemo/internal/result"
)

func psqlCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "psql RACE",
		Short: "Type a race yourself in two terminals, and watch the locks",
		Long: `Psql sets one strategy up (the first, unless --strategy says), prints the line
that connects to it and the statements to type, and shows who holds and who waits
for which lock until you press q or Ctrl-C. Without a terminal it logs each change.`,
		Example:           "  racedemo psql oversell --strategy for-update\n  racedemo psql oversell --isolation repeatable-read",
		Args:              oneRace,
		ValidArgsFunction: completeRace,
	}
	f := newFlags(command, result.Replay).withTrial(firstRace).withServer()
	command.Flags().Lookup("seed").Hidden = true // nobody draws random numbers here
	command.RunE = func(_ *cobra.Command, args []string) error {
		job, err := f.liveJob(t, args[0])
		if err != nil {
			return err
		}
		const connections = 20 // for the terminals, and any more that people open
		return f.useServer(t, connections, func(ctx context.Context, server *db.Server) error {
			watcher, err := locks.Open(ctx, job.Trials(server)[0])
			if err != nil {
				return err
			}
			defer watcher.Close()
			t.progress.Clear()
			fmt.Fprint(t.out, watcher.Instructions(job.File.Name, t.style))
			if !t.hasScreen() {
				return watcher.Log(ctx, t.out)
			}
			return leftScreen(watcher.Show(ctx, t.style))
		})
	}
	return command
}
