package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/features/play"
	"racedemo/internal/features/screen"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

func liveCommands(t *terminal) []*cobra.Command {
	return []*cobra.Command{playCommand(t), psqlCommand(t)}
}

func playCommand(t *terminal) *cobra.Command {
	command := &cobra.Command{
		Use:   "play RACE",
		Short: "Be the scheduler: step the workers by key, and try to break the rule",
		Long: `Play lets you choose the order of the statements of one strategy (the first,
unless --strategy says), on the real database. It ends with the replay command.

  1, 2, ...   that worker sends its next statement
  h, then 1   the same, but an autocommit write's commit is held until the next 1
  x, then 1   worker 1 crashes (needs @crash)
  ?           a hint from the search; Enter takes it
  u, r        undo a move, restart
  f           let the workers finish in order
  up, down    scroll the timeline
  q           quit`,
		Example:           "  racedemo play oversell\n  racedemo play oversell --strategy for-update",
		Args:              oneRace,
		ValidArgsFunction: completeRace,
	}
	f := newFlags(command, result.Replay).withTrial(firstRace).withServer()
	command.RunE = func(_ *cobra.Command, args []string) error {
		job, err := f.liveJob(t, args[0])
		if err != nil {
			return err
		}
		if !t.hasScreen() {
			return errors.New("play needs a terminal\nwithout one, give the order yourself: racedemo replay RACE --schedule 1,1,2,2")
		}
		return f.useServer(t, play.Connections, func(ctx context.Context, server *db.Server) error {
			trial := job.Trials(server)[0]
			last, over, err := play.Play(ctx, play.Options{
				Race: job.File.Name, Trial: trial, Seed: job.Seed, Style: t.style, Ready: t.progress.Clear,
			})
			if last.Timeline != nil && len(last.Steps) > 0 {
				fmt.Fprintf(t.out, "%s\n  %s\n", play.Farewell(last, over), view.Clean(job.Label(trial, last).Command))
			}
			return leftScreen(err)
		})
	}
	return command
}

// liveJob is a job of exactly one trial.
func (f *flags) liveJob(t *terminal, name string) (*engine.Job, error) {
	file, err := loadRace(name)
	if err != nil {
		return nil, err
	}
	job, err := f.job(t, file, nil)
	switch {
	case err != nil:
		return nil, err
	case len(job.Strategies) > 1:
		return nil, fmt.Errorf("%s takes one strategy, not %d", f.command.Name(), len(job.Strategies))
	case len(job.Isolations) > 1:
		return nil, fmt.Errorf("%s takes one isolation level, not all", f.command.Name())
	}
	return job, nil
}

// hasScreen reports whether a live view can be drawn, and left with a key.
func (t *terminal) hasScreen() bool { return t.interactive && os.Getenv("TERM") != "dumb" }

func leftScreen(err error) error {
	if errors.Is(err, screen.ErrInterrupted) {
		return statusInterrupted
	}
	return err
}
