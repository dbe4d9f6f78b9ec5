package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/features/fix"
	"racedemo/internal/report/outfile"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

func fixCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "fix RACE",
		Short: "Find changes that make a broken race safe, and prove them",
		Long: `Fix starts from the failing schedule and tries the smallest changes first. It
offers one only if check finds it safe with two workers and with three, and if it
does what the original does when the workers run one after another. It never
edits your file. It exits with 1 if a broken strategy has no fix.`,
		Example: `  racedemo fix oversell --strategy naive
  racedemo fix bug.sql --write fixed.sql
  racedemo fix shop.sql -- php checkout.php`,
		Args:              oneRace,
		ValidArgsFunction: completeRace,
	}
	f := allFlags(command, result.Check, firstRace).withProgram()
	write := command.Flags().String("write", "", "save a race file with the fixes as strategies to `FILE`")
	command.RunE = func(_ *cobra.Command, args []string) error {
		file, err := loadRace(f.races(args)[0])
		if err != nil {
			return err
		}
		request, err := f.request(t, file)
		if err != nil {
			return err
		}
		job, err := fix.New(request)
		if err != nil {
			return err
		}
		if err := f.vetWrite(*write, file.Name); err != nil {
			return err
		}
		return f.useServer(t, job.Connections(), func(ctx context.Context, server *db.Server) error {
			report, err := job.Run(ctx, server)
			if err != nil {
				return err
			}
			return f.reportFixes(t, job, report, *write)
		})
	}
	return command
}

func (f *flags) vetWrite(path, race string) error {
	target, _ := os.Stat(path) // a file that is not there is no one's
	source, _ := os.Stat(race)
	switch {
	case path == "":
		return nil
	case len(f.program.Commands) > 0:
		return errors.New("--write saves sessions, and a program has none\nmake the change in the program's own code")
	case target != nil && os.SameFile(target, source):
		return fmt.Errorf("--write would replace %s, which is being fixed\nname another file", path)
	}
	if err := outfile.Vet(path); err != nil {
		return fmt.Errorf("--write %w", err)
	}
	return nil
}

func (f *flags) reportFixes(t *terminal, job *fix.Job, report result.Report, path string) error {
	saves := path != "" && slices.ContainsFunc(report.Results, func(r result.Result) bool { return r.Repair != nil && len(r.Fixes) > 0 })
	if saves {
		text, err := job.File(report, filepath.Dir(path))
		if err == nil {
			err = outfile.Write(path, outfile.SQL, text)
		}
		if err != nil {
			return fmt.Errorf("--write %w", err)
		}
		report.Next = "racedemo " + shellescape.QuoteCommand(slices.Concat([]string{"check", path}, f.conditions()))
	}
	err := f.print(t, report, false, func(report result.Report) error {
		text := job.Text(report, f.style(t))
		if saves {
			text += fmt.Sprintf("\nWrote %s. Next:\n  %s\n", view.Clean(path), view.Clean(report.Next))
		} else if path != "" {
			text += fmt.Sprintf("\nThere is no fix to save, so %s was not written.\n", view.Clean(path))
		}
		_, err := fmt.Fprint(t.out, text)
		return err
	})
	reports := []result.Report{fix.WithFixes(report)}
	if err := errors.Join(err, f.save(t, reports)); err != nil {
		return err
	}
	return outcome(reports)
}

// conditions repeats the flags on which a verdict depends.
func (f *flags) conditions() (words []string) {
	for _, assignment := range f.sets {
		words = append(words, "--set", assignment)
	}
	for _, workers := range f.workers {
		words = append(words, "--workers", fmt.Sprint(workers))
	}
	if f.isolation != "" {
		words = append(words, "--isolation", f.isolation)
	}
	return words
}
