package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/report/view"
)

func cacheCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "cache",
		Short: "Show or clear what racedemo keeps between runs",
		Long: `The cache holds an empty PostgreSQL data directory, which saves most of a second
on each run, and PostgreSQL itself if it had to be downloaded.`,
		Example: "  racedemo cache\n  racedemo cache clear",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return showCache(t) },
	}
	command.AddCommand(&cobra.Command{
		Use:     "clear",
		Short:   "Empty the cache; the next run fills it again",
		Example: "  racedemo cache clear",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := db.ClearCache(); err != nil {
				return err
			}
			return showCache(t)
		},
	})
	return command
}

func showCache(t *terminal) error {
	dir, err := db.CacheDir()
	if err != nil {
		return err
	}
	entries, err := db.CacheEntries()
	if err != nil {
		return err
	}
	fmt.Fprintln(t.out, view.Clean(dir))
	for _, entry := range entries {
		fmt.Fprintf(t.out, "%7.1f MB  %s\n", float64(entry.Bytes)/1e6, view.Clean(entry.Name))
	}
	if len(entries) == 0 {
		fmt.Fprintln(t.out, "  is empty")
	}
	return nil
}
