package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/features/workshop"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/scenarios/exercises"
)

func workshopCommands(t *terminal) []*cobra.Command {
	command := &cobra.Command{
		Use:   "workshop",
		Short: "Exercises: mend broken code and have it graded",
		Long: `Workshop lists the exercises. Each is a race file with a bug to mend, and
trains one skill: surviving a crash, closing a race between a check and an act,
or backing a rule with a constraint.`,
		Example: `  racedemo workshop init my-work
  racedemo workshop grade my-work/01-transfer.sql`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(t.out, workshop.Catalogue(t.style)+"\nTo start:\n"+workshop.Command("init", "my-work"))
			return err
		},
	}
	command.AddCommand(workshopInitCommand(t), gradeCommand(t), hintCommand(t), solutionCommand(t))
	return []*cobra.Command{command}
}

// workshopArgs accepts from one to most arguments, and otherwise shows the usage.
func workshopArgs(most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > most {
			return fmt.Errorf("usage: racedemo workshop %s\nfor example:%s", command.Use, command.Example[1:])
		}
		return nil
	}
}

func workshopInitCommand(t *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "init DIR",
		Short:   "Write the exercises into a folder, keeping any work that is there",
		Example: "  racedemo workshop init my-work",
		Args:    workshopArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			handouts, err := workshop.Init(args[0])
			for _, handout := range handouts {
				verb := "wrote"
				if handout.Kept {
					verb = "kept "
				}
				fmt.Fprintln(t.out, verb, view.Clean(handout.Path))
			}
			if err == nil {
				_, err = io.WriteString(t.out, "\nEach file states its task at the top. See how the first one breaks:\n"+
					workshop.Command("grade", handouts[0].Path))
			}
			return err
		},
	}
}

func gradeCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "grade FILE|DIR...",
		Short: "Grade an answer, or every answer in a folder",
		Long: `Grade searches an answer's schedules at several sizes. One file gets the
timeline that breaks it. Several files, or a folder and the folders in it, get
a line each.

It exits 0 when all pass, 1 when any fails, 2 for a mistake in a single file,
and 3 when time ran out.`,
		Example: "  racedemo workshop grade my-work/01-transfer.sql",
		Args:    workshopArgs(math.MaxInt),
	}
	f := newFlags(command, result.Check).withTimeout().withServer().withOutput()
	command.Flags().Lookup("json").Usage = "print one line of JSON for each file"
	command.RunE = func(_ *cobra.Command, args []string) error {
		if _, err := f.request(t, nil); err != nil {
			return err
		}
		files, err := workshop.Collect(args)
		if err != nil {
			return err
		}
		alone := len(args) == 1 && files[0] == args[0]
		return f.useServer(t, workshop.Connections, func(ctx context.Context, server *db.Server) error {
			return f.grade(ctx, t, workshop.Grader{Server: server, Timeout: f.timeout, Progress: t.progress.Set}, files, alone)
		})
	}
	return command
}

// grade prints each grade as it comes. Among many files, a mistake in one is only a line.
func (f *flags) grade(ctx context.Context, t *terminal, grader workshop.Grader, files []string, alone bool) error {
	var grades []workshop.Grade
	var sections []result.Report
	for _, file := range files {
		grade, err := grader.Grade(ctx, file)
		t.progress.Clear()
		switch {
		case err != nil && (alone || ctx.Err() != nil || errors.Is(err, db.ErrNoConnections)):
		case f.json:
			err = grade.PrintJSON(t.out)
		case alone:
			err = grade.Print(t.out, f.style(t))
		default:
			_, err = io.WriteString(t.out, grade.Summary(t.style))
		}
		if err != nil {
			return err
		}
		grades, sections = append(grades, grade), append(sections, grade.Section(grader.Server.Version()))
	}
	if !alone && !f.json {
		fmt.Fprint(t.out, workshop.Totals(grades))
	}
	if err := f.save(t, sections); err != nil {
		return err
	}
	return gradeStatus(grades)
}

func gradeStatus(grades []workshop.Grade) error {
	has := func(outcome workshop.Outcome) bool {
		return slices.ContainsFunc(grades, func(grade workshop.Grade) bool { return grade.Outcome == outcome })
	}
	switch {
	case has(workshop.Fail), has(workshop.Mistake):
		return statusBroken
	case has(workshop.Inconclusive):
		return statusInconclusive
	}
	return nil
}

func hintCommand(t *terminal) *cobra.Command {
	return &cobra.Command{
		Use:               "hint EXERCISE|FILE [N]",
		Short:             "Show one hint: the first, or number N",
		Example:           "  racedemo workshop hint gift-card 2",
		Args:              workshopArgs(2),
		ValidArgsFunction: completeExercise,
		RunE: func(_ *cobra.Command, args []string) error {
			exercise, err := workshop.Lookup(args[0])
			if err != nil {
				return err
			}
			n := 1
			if len(args) > 1 {
				if n, err = strconv.Atoi(args[1]); err != nil || n < 1 || n > len(exercise.Hints) {
					return fmt.Errorf("%s has hints 1 to %d, not %q\nracedemo workshop solution %[1]s shows a model answer",
						exercise.Name, len(exercise.Hints), args[1])
				}
			}
			_, err = io.WriteString(t.out, workshop.Hint(exercise, n, args[0], t.style))
			return err
		},
	}
}

func solutionCommand(t *terminal) *cobra.Command {
	return &cobra.Command{
		Use:               "solution EXERCISE|FILE",
		Short:             "Print a model answer, as a complete race file",
		Example:           "  racedemo workshop solution gift-card > model.sql",
		Args:              workshopArgs(1),
		ValidArgsFunction: completeExercise,
		RunE: func(_ *cobra.Command, args []string) error {
			exercise, err := workshop.Lookup(args[0])
			if err != nil {
				return err
			}
			return render.Source(t.out, []byte(exercise.Solution()), t.style)
		},
	}
}

// completeExercise offers the exercises, and files when none fits.
func completeExercise(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, exercise := range exercises.All() {
		if len(args) == 0 && strings.HasPrefix(exercise.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(exercise.Name, exercise.Title()))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
