package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"racedemo/internal/report/ci"
	"racedemo/internal/report/outfile"
	"racedemo/internal/report/page"
	"racedemo/internal/report/render"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

// withOutput adds the flags of a command that gives verdicts. The command calls save at its end.
func (f *flags) withOutput() *flags {
	f.command.Flags().BoolVar(&f.full, "full", false, "show every step and column of a timeline")
	f.command.Flags().BoolVar(&f.json, "json", false, "print one line of JSON for each race")
	f.command.Flags().StringVar(&f.html, "html", "", "also write a self-contained page to `FILE`")
	f.command.Flags().StringVar(&f.junit, "junit", "", "also write JUnit XML to `FILE`")
	f.command.PreRunE = func(command *cobra.Command, _ []string) error {
		if f.html != "" && filepath.Clean(f.html) == filepath.Clean(f.junit) {
			return errors.New("--html and --junit name the same file")
		}
		return discardOutput(command)
	}
	return f
}

func flagValue(command *cobra.Command, name string) string {
	if flag := command.Flags().Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// discardOutput removes an earlier run's reports, and refuses any other file.
// It comes first, so that not even a killed run leaves an old verdict behind.
func discardOutput(command *cobra.Command) (err error) {
	for _, name := range []string{"html", "junit"} {
		if path := flagValue(command, name); path != "" {
			if refused := outfile.Discard(path); refused != nil {
				err = fmt.Errorf("--%s %w", name, refused)
			}
		}
	}
	return err
}

// save writes the files that the flags name, and the annotations of a build.
func (f *flags) save(t *terminal, reports []result.Report) error {
	if github, ok := t.github(f.json); ok {
		for _, report := range reports {
			github.Report(report)
		}
	}
	if f.html != "" {
		var html bytes.Buffer
		if err := page.Write(&html, reports); err != nil {
			return err
		}
		if err := outfile.Write(f.html, outfile.Markup, html.Bytes()); err != nil {
			return fmt.Errorf("--html %w", err)
		}
	}
	return saveJUnit(f.junit, reports, nil)
}

func saveJUnit(path string, reports []result.Report, ended error) error {
	if path == "" {
		return nil
	}
	xml, err := ci.JUnit(reports, ended)
	if err == nil {
		err = outfile.Write(path, outfile.Markup, xml)
	}
	if err != nil {
		return fmt.Errorf("--junit %w", err)
	}
	return nil
}

// github reports whether this is a step of GitHub Actions, which reads both output streams.
func (t *terminal) github(json bool) (ci.GitHub, bool) {
	github := ci.GitHub{Log: t.out, Workspace: os.Getenv("GITHUB_WORKSPACE")}
	if json {
		github.Log = t.err
	}
	return github, os.Getenv("GITHUB_ACTIONS") == "true"
}

// reportError gives the error that ended a command to every output that was asked for.
func reportError(t *terminal, command *cobra.Command, args []string, err error) {
	render.Error(t.err, err, t.errStyle)
	var source string
	if mistake, ok := errors.AsType[*race.Mistake](err); ok {
		source = mistake.Pos.Source()
	}
	rereadOutputFlags(command, args)
	json := flagValue(command, "json") == "true"
	if json {
		_ = render.JSONError(t.out, source, err) // the error has been reported, and a second would hide it
	}
	if command.Flags().Lookup("junit") == nil {
		return // it gives no verdicts
	}
	if github, ok := t.github(json); ok {
		github.Error(source, err)
	}
	_ = discardOutput(command)
	_ = saveJUnit(flagValue(command, "junit"), nil, err)
}

// rereadOutputFlags sets the output flags that follow a wrong flag, at which parsing stopped.
func rereadOutputFlags(command *cobra.Command, args []string) {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	for i, arg := range args {
		switch name, _, _ := strings.Cut(arg, "="); name {
		case "--json", "--html", "--junit":
			_ = command.Flags().Parse(args[i:min(i+2, len(args))]) // only its first flag matters
		}
	}
}
