package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"racedemo/internal/engine"
	"racedemo/internal/report/render"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/workers/har"
	"racedemo/internal/workers/program"
)

// flags holds the options that commands share.
type flags struct {
	command *cobra.Command
	mode    result.Mode

	strategies []string
	workers    []int
	sets       []string
	isolation  string
	seed       uint64
	timeout    time.Duration
	dsn        string
	json       bool
	full       bool
	html       string
	junit      string
	requests   string
	pair, skip []int
	program    program.Spec
}

func newFlags(command *cobra.Command, mode result.Mode) *flags {
	command.Flags().SortFlags = false
	return &flags{command: command, mode: mode}
}

// allFlags adds every shared flag. File finds the race, for completion.
func allFlags(command *cobra.Command, mode result.Mode, file func(args []string) (*race.File, error)) *flags {
	return newFlags(command, mode).withTrial(file).withTimeout().withServer().withOutput()
}

// withTrial adds the flags that choose what is run.
func (f *flags) withTrial(file func(args []string) (*race.File, error)) *flags {
	workers := map[result.Mode]string{
		result.Run:   "run `N` workers at once (default 50)",
		result.Bench: "run `N` workers, or a sweep such as 1,8,32 (default 8)",
	}[f.mode]
	if workers == "" {
		workers = "use `N` workers, up to 8 (default: the race's @check)"
	}
	set := f.command.Flags()
	set.IntSliceVarP(&f.workers, "workers", "w", nil, workers)
	set.StringSliceVarP(&f.strategies, "strategy", "s", nil, "use only these `NAMES`, with commas between")
	set.StringArrayVar(&f.sets, "set", nil, "change a param, as `NAME=VALUE`")
	set.StringVar(&f.isolation, "isolation", "", "`LEVEL`: read-committed (default), repeatable-read,\nserializable or all")
	set.Uint64Var(&f.seed, "seed", 0, "seed random() with `N`")
	completeFlags(f.command, file)
	return f
}

func (f *flags) withTimeout() *flags {
	f.command.Flags().DurationVar(&f.timeout, "timeout", time.Minute, "give up on a strategy after this `TIME`")
	return f
}

func (f *flags) withServer() *flags {
	// The variable is not the default, which --help would print, password and all.
	f.command.Flags().StringVar(&f.dsn, "dsn", "", "use the server at `URL`, in scratch databases only\n(or set RACEDEMO_DSN)")
	return f
}

// style is how reports are drawn on standard output.
func (f *flags) style(t *terminal) render.Style {
	style := t.style
	style.Full = f.full
	return style
}

func (f *flags) serverDSN() string {
	if f.command.Flags().Changed("dsn") {
		return f.dsn
	}
	return os.Getenv("RACEDEMO_DSN")
}

// request is what the flags ask of a race.
func (f *flags) request(t *terminal, file *race.File) (engine.Request, error) {
	request := engine.Request{
		Mode: f.mode, File: file, Strategies: f.strategies, Workers: f.workers, Program: f.program,
		Sets: map[string]string{}, Seed: f.seed, Timeout: f.timeout, Progress: t.progress.Set,
		NeedsRows: f.command.Name() == "check",
	}
	if !f.command.Flags().Changed("seed") {
		if request.Seed = engine.DefaultSeed; f.mode == result.Run || f.mode == result.Bench {
			request.Seed = 1 + rand.Uint64N(1<<32)
		}
	}
	if f.command.Flags().Changed("timeout") && f.timeout <= 0 {
		return request, errors.New("--timeout must be more than 0, as in 30s or 5m")
	}
	for _, assignment := range f.sets {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return request, fmt.Errorf("--set takes NAME=VALUE, not %q", assignment)
		}
		request.Sets[name] = value
	}
	var err error
	if request.Pair, request.Skip = f.pair, f.skip; f.requests != "" {
		if request.Journey, err = har.Load(f.requests); err != nil {
			return request, fmt.Errorf("--requests: %w", err)
		}
	}
	request.Isolations, err = isolations(f.isolation)
	return request, err
}

func isolations(text string) ([]result.Isolation, error) {
	level := result.Isolation(strings.ToLower(strings.NewReplacer(" ", "-", "_", "-").Replace(text)))
	switch {
	case level == "":
		return nil, nil
	case level == "all":
		return result.Isolations(), nil
	case slices.Contains(result.Isolations(), level):
		return []result.Isolation{level}, nil
	}
	return nil, fmt.Errorf("unknown isolation level %q\nchoose from %s", text, strings.Join(isolationChoices(), ", "))
}

func isolationChoices() []string {
	var choices []string
	for _, level := range result.Isolations() {
		choices = append(choices, string(level))
	}
	return append(choices, "all")
}
