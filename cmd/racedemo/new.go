package main

import (
	"context"
	"errors"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/features/starter"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

func newCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "new FILE",
		Short: "Write a race file to start from, or from a server log",
		Long: `New writes a short, commented race file that already runs. It never replaces a
file. With --from-log, the file holds the transactions behind a deadlock or an
error in a PostgreSQL log (stderr, csvlog or jsonlog), and new tries it once.`,
		Example: `  racedemo new bug.sql
  racedemo new bug.sql --schema db/structure.sql
  racedemo new bug.sql --from-log postgres.log --schema dump.sql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("new needs the name of one file to write, as in racedemo new bug.sql")
			}
			return nil
		},
	}
	f := newFlags(command, result.Check)
	schema := command.Flags().String("schema", "", "include this pg_dump or schema `FILE` in the setup")
	log := command.Flags().String("from-log", "", "take the statements from this server `LOG` (- is stdin)")
	incident := command.Flags().Int("incident", 0, "take incident `N` of the log (default: the last)")
	f.withServer()
	command.RunE = func(_ *cobra.Command, args []string) error {
		switch given := command.Flags().Changed; {
		case given("incident") && (!given("from-log") || *incident < 1):
			return errors.New("--incident takes a number from 1, and needs --from-log")
		case given("from-log"):
			return f.fromLog(t, args[0], *schema, *log, *incident)
		}
		if err := starter.Write(args[0], *schema); err != nil {
			return err
		}
		_, err := fmt.Fprintf(t.out, "Wrote %s. Next:\n  racedemo check %s\n", view.Clean(args[0]), view.Clean(shellescape.Quote(args[0])))
		return err
	}
	return command
}

func (f *flags) fromLog(t *terminal, path, schema, log string, incident int) error {
	t.progress.Set("reading the log")
	draft, err := starter.FromLog(f.command.Context(), path, schema, log, incident)
	t.progress.Clear()
	if fmt.Fprint(t.out, draft.Incidents(t.style)); err != nil {
		return err
	}
	reproduced := false
	if draft.Runnable() {
		err = f.useServer(t, starter.Connections, func(ctx context.Context, server *db.Server) (err error) {
			reproduced, err = draft.Try(ctx, server, t.progress.Set)
			return err
		})
	}
	t.progress.Clear()
	_, printErr := fmt.Fprint(t.out, draft.Summary(reproduced, t.style))
	return errors.Join(err, printErr)
}
