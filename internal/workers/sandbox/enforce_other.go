//go:build !linux && !darwin

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

type enforcer struct{}

func enforce(*Sandbox) (*enforcer, error) {
	return nil, fmt.Errorf("racedemo has no way to stop a connection on %s", runtime.GOOS)
}

func (*enforcer) start(*exec.Cmd) error { panic("unreachable: enforce returns no enforcer") }
func (*enforcer) close()                {}
