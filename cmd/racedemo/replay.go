package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"racedemo/internal/engine"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

func replayCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "replay RACE --schedule MARKS",
		Short: "Run one schedule and draw it",
		Long: `Replay runs one schedule of one strategy (the first, unless --strategy says) and
draws it. When the schedule ends, the remaining workers finish in order.

  1     worker 1 sends its next statement; BEGIN is one
  1h    the same, but an autocommit statement's commit is held until the next 1
  1x    worker 1 crashes (needs @crash)

Check also prints marks that pause a statement part-way, such as 1p2.`,
		Example: `  racedemo replay oversell --schedule 1,1,2,2
  racedemo replay oversell --strategy for-update --schedule 1,1,2,2 --step`,
		Args:              oneRace,
		ValidArgsFunction: completeRace,
	}
	text := command.Flags().String("schedule", "", "the order of steps, as `MARKS` such as 1,2,1,2")
	step := command.Flags().Bool("step", false, "wait for a key between steps")
	f := allFlags(command, result.Replay, firstRace).withProgram().withPair()
	command.RunE = func(_ *cobra.Command, args []string) error {
		if !command.Flags().Changed("schedule") {
			return errors.New("replay needs a schedule, as in --schedule 1,2,1,2\nracedemo check prints the one that breaks")
		}
		marks, err := schedule.Parse(*text)
		if err != nil {
			return err
		}
		return f.report(t, f.races(args), func(request *engine.Request) { request.Schedule = marks }, f.stepwise(t, *step))
	}
	return command
}

// stepwise draws a report one step for each key, if step is set. Otherwise it is nil.
func (f *flags) stepwise(t *terminal, step bool) func(result.Report) error {
	if !step {
		return nil
	}
	return func(report result.Report) error {
		return render.Stepwise(t.out, report, f.style(t), t.keyWaiter(f.command.Context()))
	}
}

// keyWaiter returns a function that waits for a key, or for a line when input is not a terminal.
func (t *terminal) keyWaiter(ctx context.Context) func() error {
	input := bufio.NewReader(t.in)
	return func() error {
		const ctrlC = 3
		saved, notTerminal := term.MakeRaw(int(t.in.Fd()))
		if notTerminal == nil {
			defer term.Restore(int(t.in.Fd()), saved) //nolint:errcheck // there is nothing else to try
			const prompt = "Press any key for the next step, or q to quit."
			fmt.Fprint(t.err, t.errStyle.Paint(view.Quiet, prompt))
			defer fmt.Fprint(t.err, "\r"+strings.Repeat(" ", len(prompt))+"\r")
		}
		pressed := make(chan error, 1)
		go func() {
			if notTerminal != nil {
				_, err := input.ReadString('\n')
				pressed <- err
				return
			}
			key := make([]byte, 16) // an arrow key is several bytes
			_, err := t.in.Read(key)
			if key[0] == ctrlC || key[0] == 'q' {
				err = statusInterrupted
			}
			pressed <- err
		}()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-pressed:
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}
