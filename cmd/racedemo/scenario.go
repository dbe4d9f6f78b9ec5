package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/scenarios"
)

func scenarioCommands(t *terminal, catalogue []scenarios.Scenario) []*cobra.Command {
	var commands []*cobra.Command
	for _, scenario := range catalogue {
		var names []string
		for _, strategy := range scenario.Strategies {
			names = append(names, strategy.Name)
		}
		command := demoCommand(t, scenario.File, scenario.Name, nil)
		command.Short = strings.TrimSuffix(scenario.Title, ".")
		command.Long = fmt.Sprintf("%s\n\n%s\n\nStrategies:\n  %s", scenario.Title, scenario.Description, strings.Join(names, "\n  "))
		command.Example += fmt.Sprintf("\n  racedemo check %[1]s\n  racedemo show %[1]s", scenario.Name)
		commands = append(commands, command)
	}
	return commands
}

// fixCommands show oversell's best-known fixes, each beside the code that it mends.
func fixCommands(t *terminal, catalogue []scenarios.Scenario) []*cobra.Command {
	oversell := catalogue[slices.IndexFunc(catalogue, func(s scenarios.Scenario) bool { return s.Name == "oversell" })]
	var commands []*cobra.Command
	for _, fix := range []struct{ name, short string }{
		{"naive", "Read, decide, then write: the code that oversells"},
		{"for-update", "Lock the row while reading it, beside naive"},
		{"atomic", "Put the check in the UPDATE, beside naive"},
		{"advisory", "Take an advisory lock first, beside naive"},
	} {
		command := demoCommand(t, oversell.File, fix.name, slices.Compact([]string{"naive", fix.name}))
		command.Short = fix.short
		commands = append(commands, command)
	}
	return commands
}

// demoCommand runs a scenario freely, with its params as flags.
func demoCommand(t *terminal, file *race.File, name string, strategies []string) *cobra.Command {
	command := &cobra.Command{Use: name, Args: cobra.NoArgs, Example: "  racedemo " + name + " --workers 50"}
	for _, param := range file.Params {
		command.Flags().String(param.Name, "", fmt.Sprintf("%s (default %s)", param.Help, param.Default.Cell("").Text))
	}
	f := allFlags(command, result.Run, func([]string) (*race.File, error) { return file, nil })
	command.RunE = func(*cobra.Command, []string) error {
		return f.report(t, []string{file.Name}, func(request *engine.Request) {
			if len(request.Strategies) == 0 {
				request.Strategies = strategies
			}
			for _, param := range file.Params {
				if flag := command.Flags().Lookup(param.Name); flag.Changed {
					request.Sets[param.Name] = flag.Value.String()
				}
			}
		}, nil)
	}
	return command
}
