package sandbox

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// enforcer starts each process through sandbox-exec, and learns of refusals from the system's log.
type enforcer struct {
	sandbox *Sandbox
	tag     string // marks this sandbox's lines in the log
	log     *exec.Cmd
}

var denial = regexp.MustCompile(`deny\(\d+\) network-outbound (?:remote:)?(.+)`)

func enforce(s *Sandbox) (*enforcer, error) {
	e := &enforcer{sandbox: s, tag: "racedemo-" + rand.Text()}
	if out, err := exec.Command(sandboxExec, "-p", e.profile(), "/usr/bin/true").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("sandbox-exec failed: %w: %s", err, out)
	}
	e.log = exec.Command("/usr/bin/log", "stream", "--style", "compact", "--predicate", fmt.Sprintf("eventMessage ENDSWITH %q", e.tag))
	output, err := e.log.StdoutPipe()
	if err == nil {
		err = e.log.Start()
	}
	if err != nil {
		return nil, err
	}
	started := make(chan bool, 1)
	go func() {
		lines := bufio.NewScanner(output)
		for started <- lines.Scan(); lines.Scan(); { // it first repeats its predicate
			if match := denial.FindStringSubmatch(lines.Text()); match != nil {
				s.refuse(&Refusal{strings.Replace(match[1], "*:", "localhost:", 1)})
			}
		}
	}()
	select {
	case ok := <-started:
		if !ok {
			e.close()
			return nil, errors.New("log stream, which reports refused connections, needs an administrator's account")
		}
	case <-time.After(2 * time.Second): // it runs, and has kept that line in a buffer
	}
	return e, nil
}

// profile can tell only localhost from other hosts, so allowing another host allows its port on all.
func (e *enforcer) profile() string {
	allowed := slices.Concat(e.sandbox.allowed, []endpoint{{path: "/var/run/mDNSResponder"}, {path: "/var/run/syslog"}})
	for _, port := range permittedPorts() {
		allowed = append(allowed, endpoint{host: "localhost", port: port})
	}
	var rules strings.Builder
	for _, a := range allowed {
		switch {
		case a.path != "":
			fmt.Fprintf(&rules, " (remote unix-socket (path-literal %q))", realPath(a.path))
		case slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, a.host):
			fmt.Fprintf(&rules, ` (remote tcp "localhost:%d")`, a.port)
		default:
			fmt.Fprintf(&rules, ` (remote tcp "*:%d")`, a.port)
		}
	}
	return fmt.Sprintf(`(version 1) (allow default)
(deny network-outbound (remote tcp "*:*") (remote unix-socket) (with message %q))
(allow network-outbound%s)`, e.tag, &rules)
}

func (e *enforcer) start(command *exec.Cmd) error {
	path, args := command.Path, command.Args
	defer func() { command.Path, command.Args = path, args }()
	command.Path, command.Args = sandboxExec, slices.Concat([]string{sandboxExec, "-p", e.profile(), path}, args[1:])
	return command.Start()
}

func (e *enforcer) close() {
	_ = e.log.Process.Kill()
	_ = e.log.Wait() // it reports the kill
}
