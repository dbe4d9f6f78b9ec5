// Racedemo shows database race conditions on a real PostgreSQL and proves which fix works.
package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"racedemo/internal/report/render"
)

// status is an exit code. As an error it has nothing left to say.
type status int

const (
	statusBroken       status = 1
	statusError        status = 2
	statusInconclusive status = 3
	statusInterrupted  status = 130
)

func (s status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func main() { os.Exit(int(run())) }

func run() status {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed pipe must fail the write, and not end racedemo before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	t := newTerminal(os.Stdin, os.Stdout, os.Stderr)
	root, err := rootCommand(t)
	if err != nil {
		render.Error(t.err, err, t.errStyle)
		return statusError
	}
	command, err := root.ExecuteContextC(ctx)
	t.progress.Clear()
	code, silent := errors.AsType[status](err)
	switch {
	case ctx.Err() != nil:
		return statusInterrupted
	case err == nil || silent:
		return code
	}
	if write, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(write, syscall.EPIPE) {
		return statusInterrupted
	}
	reportError(t, command, os.Args[1:], err)
	return statusError
}
