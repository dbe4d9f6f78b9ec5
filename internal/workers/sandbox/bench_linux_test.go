package sandbox

import (
	"errors"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkGuard reports what the guard adds to a process that connects ten times.
// The runs with and without it alternate, so that a busy machine slows both alike.
func BenchmarkGuard(b *testing.B) {
	address := unused(b) // a refused connection is judged like any other
	defer Permit(netip.MustParseAddrPort(address).Port())()
	guarded, lifted := must(Open(nil)), must(Open([]string{All}))
	defer guarded.Close()
	run := func(s *Sandbox, cmd *exec.Cmd) time.Duration {
		began := time.Now()
		must(0, errors.Join(s.Start(cmd), cmd.Wait()))
		return time.Since(began)
	}
	actions := strings.Repeat("dial tcp "+address+" ", 10)
	var added []time.Duration
	for b.Loop() {
		added = append(added, run(guarded, command("", `exec "$0" "$@"`, actions))-run(lifted, command("", `exec "$0" "$@"`, actions)))
	}
	slices.Sort(added)
	b.ReportMetric(float64(added[len(added)/2].Microseconds()), "median-added-µs")
}
