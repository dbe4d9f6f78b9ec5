// Package sandbox starts processes that can connect only to racedemo, to each
// other and to what the user allows. It stops mistakes, such as a script that
// reads its own .env. It is no defence against a program that means to escape.
package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"
)

// All, among the allowed addresses, lifts the guard.
const All = "all"

// Sandbox guards the processes that it starts, and all their descendants.
type Sandbox struct {
	allowed  []endpoint
	enforcer *enforcer // nil when all is allowed
	refused  context.Context
	refuse   context.CancelCauseFunc

	mu sync.Mutex
	// unanswered holds local addresses that were tried while nothing listened there.
	// They are refusals unless a process of the sandbox listens there sooner or later.
	unanswered []endpoint
	bound      map[endpoint]bool // by the sandbox, at any time; ports are without their host
}

// Refusal is a connection that was stopped.
type Refusal struct {
	Address string // as --allow takes it
}

func (r *Refusal) Error() string { return "a connection to " + r.Address + " was refused" }

// Open takes the values of --allow. It fails where the system cannot enforce them.
func Open(allow []string) (*Sandbox, error) {
	allowed, err := parse(allow)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{allowed: allowed, bound: map[endpoint]bool{}}
	s.refused, s.refuse = context.WithCancelCause(context.Background())
	if slices.Contains(allow, All) {
		return s, nil
	}
	if s.enforcer, err = enforce(s); err != nil {
		return nil, unenforceable(err)
	}
	return s, nil
}

func unenforceable(cause error) error {
	return fmt.Errorf("cannot keep the program away from your real database and services: %w\n"+
		"make sure that it reads its database from the environment, then add --allow all", cause)
}

// permitted holds racedemo's own ports, once for each Permit. They are the
// process's, so that one sandbox can outlast the proxies that it talks to.
var permitted struct {
	sync.Mutex
	ports []uint16
}

// Permit lets every sandbox reach a port of 127.0.0.1, until revoke is called.
// On macOS it holds for the processes that start meanwhile.
func Permit(port uint16) (revoke func()) {
	permitted.Lock()
	defer permitted.Unlock()
	permitted.ports = append(permitted.ports, port)
	return sync.OnceFunc(func() {
		permitted.Lock()
		defer permitted.Unlock()
		i := slices.Index(permitted.ports, port)
		permitted.ports = slices.Delete(permitted.ports, i, i+1)
	})
}

func permittedPorts() []uint16 {
	permitted.Lock()
	defer permitted.Unlock()
	return slices.Clone(permitted.ports)
}

// Start is command.Start, inside the sandbox.
func (s *Sandbox) Start(command *exec.Cmd) error {
	if s.enforcer == nil {
		return command.Start()
	}
	return s.enforcer.start(command)
}

// Run calls work with a context that ends at the first refusal. A refusal
// outranks work's own error, which is then only its consequence.
func (s *Sandbox) Run(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.refused, func() { cancel(context.Cause(s.refused)) })()
	err := work(ctx)
	if refusal := s.Err(); refusal != nil {
		return refusal
	}
	return err
}

// Err reports the first connection that was stopped, usually as a *Refusal.
func (s *Sandbox) Err() error {
	if err := context.Cause(s.refused); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.unanswered {
		if !s.bound[e.anyHost()] {
			return &Refusal{e.String()}
		}
	}
	return nil
}

// Close ends the guard. On Linux, a process that lives on can connect nowhere.
func (s *Sandbox) Close() {
	if s.enforcer != nil {
		s.enforcer.close()
	}
}
