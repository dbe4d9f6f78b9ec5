package main

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"racedemo/internal/features/starter"
	"racedemo/internal/report/view"
)

func newCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:     "new FILE",
		Short:   "Write a race file to start from",
		Long:    "New writes a short, commented race file that already runs. It never replaces a file.",
		Example: "  racedemo new bug.sql\n  racedemo new bug.sql --schema db/structure.sql",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("new needs the name of one file to write, as in racedemo new bug.sql")
			}
			return nil
		},
	}
	schema := command.Flags().String("schema", "", "include this pg_dump or schema `FILE` in the setup")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := starter.Write(args[0], *schema); err != nil {
			return err
		}
		_, err := fmt.Fprintf(t.out, "Wrote %s. Next:\n  racedemo check %s\n", view.Clean(args[0]), view.Clean(shellescape.Quote(args[0])))
		return err
	}
	return command
}
