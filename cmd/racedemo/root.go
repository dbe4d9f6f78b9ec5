package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"racedemo/scenarios"
)

// version is set when a release is built.
var version string

// The groups of the main help page.
const (
	groupEngineer = "engineer"
	groupScenario = "scenario"
	groupFix      = "fix"
	groupTeach    = "teach"
)

func rootCommand(t *terminal) (*cobra.Command, error) {
	catalogue, err := scenarios.All()
	if err != nil {
		return nil, err
	}
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "racedemo",
		Short: "Show database race conditions on a real PostgreSQL, and prove which fix works",
		Long: `racedemo shows database race conditions on a real PostgreSQL, and proves which
fix works. It starts a private server and removes it afterwards.`,
		Example: `  racedemo oversell --workers 50  watch naive code oversell while fixes hold
  racedemo check oversell         try every order of the statements
  racedemo new bug.sql            start on a race of your own
  racedemo workshop               learn by mending broken code`,
		Args: unknownWord,
		RunE: func(root *cobra.Command, _ []string) error {
			_, err := io.WriteString(t.out, overview(root))
			return err
		},
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(t.out)
	root.SetErr(t.err)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if wrong := unknownWord(root, root.Flags().Args()); command == root && wrong != nil {
			return wrong // its flags are another command's
		}
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && command.Flags().Lookup("set") != nil && command.GroupID != groupScenario && unknown.GetSpecifiedShortnames() == "" {
			err = fmt.Errorf("%w\na param is changed with --set %s=VALUE", err, unknown.GetSpecifiedName())
		}
		return fmt.Errorf("%w\nsee %s --help", err, command.CommandPath())
	})
	add := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	add(groupScenario, "Scenarios:", scenarioCommands(t, catalogue)...)
	add(groupFix, "One strategy of oversell:", fixCommands(t, catalogue)...)
	add(groupEngineer, "Any race, built in or your own:",
		listCommand(t, catalogue), showCommand(t), newCommand(t), runCommand(t), checkCommand(t), scanCommand(t), fixCommand(t), replayCommand(t), benchCommand(t))
	add(groupTeach, "Teaching:", append(liveCommands(t), workshopCommand(t))...)
	root.AddCommand(slices.Concat([]*cobra.Command{cacheCommand(t)}, workshopShortcuts(t), helpTopics())...)
	return root, nil
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
