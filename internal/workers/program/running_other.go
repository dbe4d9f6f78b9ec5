//go:build !linux

package program

// running is known only on Linux. Elsewhere, time alone says that a program has nothing more to send.
func (*process) running() bool { return false }
