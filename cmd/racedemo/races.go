package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"racedemo/internal/syntax/race"
	"racedemo/scenarios"
)

// loadRace finds what RACE names: a scenario, or else a file.
func loadRace(name string) (*race.File, error) {
	if scenarios.Has(name) {
		return scenarios.Load(name)
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is neither a scenario nor a file\nracedemo list shows the scenarios", name)
	}
	return race.Load(name)
}

// firstRace loads a command's first argument.
func firstRace(args []string) (*race.File, error) {
	if len(args) == 0 {
		return nil, errors.New("no race is named")
	}
	return loadRace(args[0])
}

// oneRace accepts exactly one RACE.
func oneRace(command *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("%s takes one race, not %d", command.Name(), len(args))
	}
	return someRaces(command, args)
}

// someRaces accepts one RACE or more.
func someRaces(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a scenario's name or a race file\nracedemo list shows the scenarios", command.Name())
	}
	return nil
}

// completeRace offers the scenarios, and files when none fits.
func completeRace(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	catalogue, _ := scenarios.All() // the root command has already loaded them
	var names []cobra.Completion
	for _, scenario := range catalogue {
		if strings.HasPrefix(scenario.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(scenario.Name, scenario.Title))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

func completeFlags(command *cobra.Command, load func(args []string) (*race.File, error)) {
	// Registering fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("isolation", cobra.FixedCompletions(isolationChoices(), cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("strategy", func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var names []cobra.Completion
		if file, err := load(args); err == nil {
			earlier := typed[:strings.LastIndex(typed, ",")+1]
			for _, strategy := range file.Strategies {
				names = append(names, earlier+strategy.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}
