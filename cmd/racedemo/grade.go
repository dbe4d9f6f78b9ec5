package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/features/workshop"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

// useGrader calls use with a grader on the chosen server, and cleans up after it.
func (f *flags) useGrader(t *terminal, library workshop.Library, use func(context.Context, *workshop.Grader) error) error {
	if _, err := f.request(t, nil); err != nil {
		return err
	}
	if err := f.program.Vet(); err != nil {
		return err
	}
	if f.program.Prepare != "" {
		return errors.New("an exercise makes its own tables, so it takes no --prepare\nadd constraints under the @setup in your part of its .sql file")
	}
	return f.useServer(t, workshop.Connections, func(ctx context.Context, server *db.Server) error {
		grader := &workshop.Grader{Server: server, Library: library, Timeout: f.timeout, Program: f.program, Progress: t.progress.Set}
		defer grader.Close()
		return use(ctx, grader)
	})
}

// withGradeTimeout allows for an answer being searched at several sizes.
func (f *flags) withGradeTimeout() *flags {
	f.command.Flags().DurationVar(&f.timeout, "timeout", 3*time.Minute, "give up on an answer after this `TIME`")
	return f
}

// withAnswerProgram lets any program be the answer to an exercise.
func (f *flags) withAnswerProgram() *flags {
	long := f.command.Long
	f.withProgram().command.Long = long + `

After --, name a program in any language, and it takes the place of your session.
It finds the database in DATABASE_URL, its number in RACEDEMO_WORKER and each param
in RACEDEMO_PARAM_NAME. It answers by printing "effect: accepted" or "effect: refused".`
	f.command.Flags().Lookup("prepare").Hidden = true
	return f
}

// submission finds the one exercise that a command is about. A program needs no file of the learner's.
func (f *flags) submission(library workshop.Library, typed string) (workshop.Submission, error) {
	path, err := library.Locate(typed)
	if err == nil {
		return library.Open(path)
	}
	if s, unknown := library.Lookup(typed); unknown == nil && s.Path == "" && len(f.program.Commands) > 0 {
		return s, nil
	}
	return workshop.Submission{}, err
}

func gradeCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "grade [FILE|EXERCISE|DIR...]",
		Short: "Grade an answer, or every answer in a folder",
		Long: `Grade searches an answer's schedules at several sizes. One file gets the timeline
that breaks it, or the reasons why it holds. A folder gets a line for each file,
and a class's folders also a grid. With no argument it grades the present folder.

It exits 0 when all pass, 1 when any fails, 2 for a mistake in a single file,
and 3 when time ran out.`,
		Example: `  racedemo workshop grade my-work/01-transfer.sql
  racedemo workshop grade my-work/02-gift-card.sql -- node till.js
  racedemo workshop grade class --html class.html`,
		Args:              workshopArgs(0, math.MaxInt),
		ValidArgsFunction: completeExercise,
	}
	f := newFlags(command, result.Check).withGradeTimeout().withServer().withOutput().withAnswerProgram()
	command.Flags().Lookup("json").Usage = "print one line of JSON for each file"
	return withLibrary(command, func(library workshop.Library, args []string) error {
		if args = f.races(args); len(args) == 0 {
			args = []string{"."}
		}
		if len(args) == 1 && !workshop.IsFolder(args[0]) {
			s, err := f.submission(library, args[0])
			if err != nil {
				return err
			}
			return f.useGrader(t, library, func(ctx context.Context, grader *workshop.Grader) error { return f.gradeOne(ctx, t, grader, s) })
		}
		if len(f.program.Commands) > 0 {
			return errors.New("a program answers one exercise, so name that one\nfor example: racedemo workshop grade my-work/02-gift-card.sql -- node till.js")
		}
		files, err := library.Collect(args)
		if err != nil {
			return err
		}
		return f.useGrader(t, library, func(ctx context.Context, grader *workshop.Grader) error { return f.gradeAll(ctx, t, grader, files) })
	})
}

func (f *flags) gradeOne(ctx context.Context, t *terminal, grader *workshop.Grader, s workshop.Submission) error {
	grader.Reviews = true
	grade, err := grader.GradeSubmission(ctx, s)
	if t.progress.Clear(); err != nil {
		return err
	}
	if f.json {
		err = grade.PrintJSON(t.out)
	} else {
		_, err = io.WriteString(t.out, grade.Text(f.style(t))+grader.Library.Next(grade))
	}
	if err != nil {
		return err
	}
	return f.finishGrading(t, grader, grade)
}

// gradeAll prints each grade as it comes. A mistake in one file is only a line.
func (f *flags) gradeAll(ctx context.Context, t *terminal, grader *workshop.Grader, files []string) error {
	grader.Unsimplified = !f.json && f.html == "" && f.junit == ""
	var grades []workshop.Grade
	for _, file := range files {
		grade, err := grader.Grade(ctx, file)
		t.progress.Clear()
		switch {
		case err != nil && (ctx.Err() != nil || errors.Is(err, db.ErrNoConnections)):
		case f.json:
			err = grade.PrintJSON(t.out)
		default:
			_, err = io.WriteString(t.out, grade.Summary(t.style))
		}
		if err != nil {
			return err
		}
		grades = append(grades, grade)
	}
	if !f.json {
		fmt.Fprint(t.out, grader.Library.Totals(grades, t.style))
	}
	return f.finishGrading(t, grader, grades...)
}

func (f *flags) finishGrading(t *terminal, grader *workshop.Grader, grades ...workshop.Grade) error {
	var sections []result.Report
	var outcomes []result.Outcome
	for _, grade := range grades {
		sections, outcomes = append(sections, grade.Section(grader.Server.Version())), append(outcomes, grade.Outcome)
	}
	switch err := f.save(t, sections); {
	case err != nil:
		return err
	case slices.Contains(outcomes, result.NotPassed), slices.Contains(outcomes, result.Ungraded):
		return statusBroken
	case slices.Contains(outcomes, result.Undecided):
		return statusInconclusive
	}
	return nil
}

func watchCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "watch [DIR]",
		Short: "Grade each exercise as you save it, and move on when it passes",
		Long: `Watch starts at the first exercise in the folder that has not passed. It grades a
file whenever you save it, and ends when all have passed.

  Enter   grade now
  h       the next hint
  n       skip to the next exercise
  q       quit`,
		Example: "  racedemo workshop watch my-work",
		Args:    workshopArgs(0, 1),
	}
	f := newFlags(command, result.Check).withGradeTimeout().withServer().withAllow()
	return withLibrary(command, func(library workshop.Library, args []string) error {
		dir, err := library.Folder(append(args, ".")[0])
		if err != nil {
			return err
		}
		return f.useGrader(t, library, func(ctx context.Context, grader *workshop.Grader) error {
			t.progress.Clear()
			if grader.Reviews, grader.Progress = true, nil; !t.hasScreen() {
				return grader.Watch(ctx, dir, &workshop.Log{Out: t.out}, nil)
			}
			return leftScreen(grader.WatchOnScreen(ctx, dir, t.style))
		})
	})
}

func workshopReplayCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:     "replay FILE --schedule MARKS",
		Short:   "Run one schedule of an answer, as a failing grade says",
		Long:    "Replay is racedemo replay for an answer: it also runs your program's migration,\nand the exercise's other sessions.",
		Example: "  racedemo workshop replay my-work/02-gift-card.php --schedule 1,1,2,2 --step",
		Args:    workshopArgs(1, 1),
	}
	marks := command.Flags().String("schedule", "", "the order of steps, as `MARKS` such as 1,2,1,2")
	step := command.Flags().Bool("step", false, "wait for a key between steps")
	noFile := func([]string) (*race.File, error) { return nil, errors.ErrUnsupported }
	f := newFlags(command, result.Replay).withTrial(noFile).withGradeTimeout().withServer().withOutput().withAnswerProgram()
	return withLibrary(command, func(library workshop.Library, args []string) error {
		s, err := f.submission(library, f.races(args)[0])
		if err != nil {
			return err
		}
		request, err := f.request(t, nil)
		if err != nil {
			return err
		}
		if request.Schedule, err = schedule.Parse(*marks); err != nil {
			return err
		}
		return f.useGrader(t, library, func(ctx context.Context, grader *workshop.Grader) error {
			report, err := grader.Replay(ctx, s, request)
			if err == nil {
				err = f.print(t, report, false, f.stepwise(t, *step))
			}
			if err == nil {
				err = f.save(t, []result.Report{report})
			}
			if err != nil {
				return err
			}
			return outcome([]result.Report{report})
		})
	})
}
