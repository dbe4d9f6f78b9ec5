package program

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/workers/sandbox"
)

// Guard runs a trial, whose processes can reach only racedemo, each other and what the spec allows.
// No process can be started outside it.
func (p *Program) Guard(ctx context.Context, trial func(context.Context) error) (err error) {
	if p.tasks() == 0 && p.Prepare == "" {
		return trial(ctx)
	}
	if p.sandbox, err = sandbox.Open(p.Allow); err != nil {
		return err
	}
	defer p.sandbox.Close()
	return ExplainRefusal(p.sandbox.Run(ctx, trial))
}

// ExplainRefusal adds what to do about a connection that the sandbox stopped.
func ExplainRefusal(err error) error {
	refusal, ok := errors.AsType[*sandbox.Refusal](err)
	if !ok {
		return err
	}
	return fmt.Errorf("the program tried to connect to %s, and racedemo stopped it\n"+
		"if that is its real database, %s\n"+
		"if it is a service that may be called in every schedule, such as a local Redis, add --allow %s",
		refusal.Address, readVariables, shellescape.Quote(refusal.Address))
}

// permit opens the ports that env gives to a process, for as long as it lives.
func (e environment) permit() (revoke func()) {
	open := func(name string) func() {
		port, _ := strconv.ParseUint(e[name], 10, 16) // nothing listens on 0
		return sandbox.Permit(uint16(port))
	}
	database := open("PGPORT")
	if e["RACEDEMO_URL"] == "" { // then PORT is the user's, and may be their real server's
		return database
	}
	application := open("PORT")
	return func() { database(); application() }
}
