package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"racedemo/internal/features/workshop"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/scenarios/exercises"
)

func workshopCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "workshop",
		Short: "Exercises: mend broken code and have it graded",
		Long: `Workshop lists the exercises. Each is a short piece of code with a bug to mend, in
SQL, Laravel, Rails or Django. It trains one skill: surviving a crash, closing a
race between a check and an act, or backing a rule with a constraint.`,
		Example: `  racedemo workshop init my-work --lang laravel
  racedemo workshop watch my-work`,
		Args: unknownWorkshopWord,
	}
	withLibrary(command, func(library workshop.Library, _ []string) error {
		_, err := io.WriteString(t.out, workshop.Catalogue(library.Course(), t.style)+
			"\nTo start, with --lang laravel, rails or django unless you want SQL:\n"+library.Command("init", "my-work"))
		return err
	})
	command.AddCommand(workshopInitCommand(t), watchCommand(t), gradeCommand(t), hintCommand(t), solutionCommand(t),
		workshopReplayCommand(t), verifyCommand(t))
	return command
}

// withLibrary makes run the command's action, and lets a teacher's exercises be named.
func withLibrary(command *cobra.Command, run func(workshop.Library, []string) error) *cobra.Command {
	from := command.Flags().String("from", "", "use the teacher's own exercises in `FOLDER`")
	command.RunE = func(_ *cobra.Command, args []string) error {
		library, err := workshop.OpenLibrary(*from)
		if err != nil {
			return err
		}
		return run(library, args)
	}
	return command
}

// workshopArgs accepts from least to most arguments, and otherwise shows the usage.
func workshopArgs(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			example, _, _ := strings.Cut(command.Example, "\n")
			return fmt.Errorf("usage: racedemo workshop %s\nfor example:%s", command.Use, example[1:])
		}
		return nil
	}
}

func workshopInitCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:     "init DIR",
		Short:   "Write the exercises into a folder, keeping any work that is there",
		Example: "  racedemo workshop init my-work\n  racedemo workshop init my-work --lang rails\n  racedemo workshop init my-work --from our-exercises",
		Args:    workshopArgs(1, 1),
	}
	name := languageFlag(command, "sql", "write the exercises in `LANGUAGE`: laravel, rails, django or sql")
	return withLibrary(command, func(library workshop.Library, args []string) error {
		language, err := exercises.FindLanguage(*name)
		if err != nil {
			return err
		}
		handouts, err := library.Init(args[0], language)
		for _, handout := range handouts {
			verb := "wrote"
			if handout.Kept {
				verb = "kept "
			}
			fmt.Fprintln(t.out, verb, view.Clean(handout.Path))
		}
		if err != nil {
			return err
		}
		_, err = io.WriteString(t.out, "\nEach file states its task at the top. To have each graded as you save it:\n"+
			workshop.Library{}.Command("watch", args[0]))
		if language != exercises.SQL {
			if _, missing := workshop.FindInterpreter(command.Context(), language, args[0]); missing != nil {
				fmt.Fprintf(t.err, "\nBut first, %s\n", strings.ReplaceAll(missing.Error(), "\n", "\n  "))
			}
		}
		return err
	})
}

func languageFlag(command *cobra.Command, otherwise, usage string) *string {
	var names []string
	for _, language := range exercises.Languages() {
		names = append(names, language.Name)
	}
	name := command.Flags().String("lang", otherwise, usage)
	_ = command.RegisterFlagCompletionFunc("lang", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return name
}

// lookupCommand is a command about one exercise, in the language of the learner's file unless --lang says.
func lookupCommand(command *cobra.Command, run func(workshop.Library, workshop.Submission, []string) error) *cobra.Command {
	command.ValidArgsFunction = completeExercise
	name := languageFlag(command, "", "use `LANGUAGE`, and not that of your file")
	return withLibrary(command, func(library workshop.Library, args []string) error {
		s, err := library.Lookup(args[0])
		if err == nil && *name != "" {
			s.Language, err = exercises.FindLanguage(*name)
		}
		if err != nil {
			return err
		}
		return run(library, s, args)
	})
}

func hintCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:     "hint EXERCISE|FILE [N]",
		Short:   "Show one hint: the first, or number N",
		Example: "  racedemo workshop hint gift-card 2",
		Args:    workshopArgs(1, 2),
	}
	return lookupCommand(command, func(library workshop.Library, s workshop.Submission, args []string) error {
		again := func(words ...string) string {
			if command.Flags().Changed("lang") {
				words = append(words, "--lang", s.Language.Name)
			}
			return library.Command(words...)
		}
		n, hints, next := 1, len(s.Version().Hints), again("solution", args[0])
		if len(args) > 1 {
			n, _ = strconv.Atoi(args[1])
		}
		switch {
		case hints == 0:
			return fmt.Errorf("%s has no hints\nfor a model answer: %s", s.Exercise.Name, strings.TrimSpace(next))
		case n < 1 || n > hints:
			return fmt.Errorf("%s has hints 1 to %d, not %q\nfor a model answer: %s", s.Exercise.Name, hints, args[1], strings.TrimSpace(next))
		case n < hints:
			next = again("hint", args[0], strconv.Itoa(n+1))
		}
		_, err := io.WriteString(t.out, s.Hint(n, t.style)+"\nStill stuck?\n"+next)
		return err
	})
}

func solutionCommand(t *terminal) *cobra.Command {
	return lookupCommand(&cobra.Command{
		Use:     "solution EXERCISE|FILE",
		Short:   "Print a model answer, as a complete file",
		Example: "  racedemo workshop solution gift-card > model.sql\n  racedemo workshop solution gift-card --lang django",
		Args:    workshopArgs(1, 1),
	}, func(_ workshop.Library, s workshop.Submission, _ []string) error {
		return render.Source(t.out, []byte(s.Version().Solution), t.style)
	})
}

func verifyCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "verify FOLDER [EXERCISE...]",
		Short: "Test a teacher's own exercises",
		Long: `Verify tests the exercises in a folder, or those of them that are named. In each
of an exercise's languages, the starting code must fail and the model answer must
pass. Code that does nothing must fail too. It exits with 1 if any of that is not so.

racedemo help exercises describes the format.`,
		Example: "  racedemo workshop verify our-exercises",
		Args:    workshopArgs(1, math.MaxInt),
	}
	name := languageFlag(command, "", "test only the versions in `LANGUAGE`")
	f := newFlags(command, result.Check).withGradeTimeout().withServer()
	command.RunE = func(_ *cobra.Command, args []string) error {
		languages := exercises.Languages()
		if *name != "" {
			language, err := exercises.FindLanguage(*name)
			if err != nil {
				return err
			}
			languages = []exercises.Language{language}
		}
		course, err := workshop.Choose(args[0], args[1:])
		if err != nil {
			return err
		}
		return f.useGrader(t, workshop.Library{}, func(ctx context.Context, grader *workshop.Grader) (outcome error) {
			grader.Unsimplified = true
			for _, exercise := range course {
				err := grader.Verify(ctx, exercise, languages, func(test workshop.Test) {
					t.progress.Clear()
					if fmt.Fprint(t.out, test.Text(t.style)); !test.Holds {
						outcome = statusBroken
					}
				})
				if err != nil {
					return err
				}
			}
			return outcome
		})
	}
	return command
}

// completeExercise offers the exercises, and files when none fits.
func completeExercise(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, exercise := range exercises.BuiltIn() {
		if len(args) == 0 && strings.HasPrefix(exercise.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(exercise.Name, exercise.Race.Title))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
