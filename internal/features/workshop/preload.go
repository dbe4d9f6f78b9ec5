package workshop

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"racedemo/internal/workers/program"
	"racedemo/internal/workers/sandbox"
)

var (
	//go:embed preload.rb
	preloadRuby string
	//go:embed preload.py
	preloadPython string
)

// preloader is a process that has loaded an ORM, which takes ten times as long as a request.
//
// A worker's command is then a small client. It hands its arguments, environment and
// output streams to a fork of the preloader, and exits with that fork's status. The fork
// ends when its client does, and the preloader when its standard input closes.
type preloader struct {
	request []string // the command of a client, to which a program's path is added
	socket  string

	dir     string
	sandbox *sandbox.Sandbox
	process *exec.Cmd
	input   io.Closer
}

// preload returns nil where there is no preloader. Only on Linux can a
// sandbox's process reach a proxy that was opened after it started.
func preload(interpreter string, tools toolchain, allow []string) (*preloader, error) {
	if tools.preload == "" || runtime.GOOS != "linux" {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "racedemo-preload-")
	if err != nil {
		return nil, err
	}
	p := &preloader{dir: dir, socket: filepath.Join(dir, "socket")}
	const longestSocketPath = 107
	if len(p.socket) > longestSocketPath {
		return nil, os.Remove(dir)
	}
	script := filepath.Join(dir, "preload")
	p.request = slices.Concat([]string{interpreter}, tools.bare, []string{script, "request", p.socket})
	if err = os.WriteFile(script, []byte(tools.preload), 0o600); err == nil {
		err = p.start(exec.Command(interpreter, script, "serve", p.socket), allow)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *preloader) start(command *exec.Cmd, allow []string) (err error) {
	if p.sandbox, err = sandbox.Open(allow); err != nil {
		return err
	}
	var complaints bytes.Buffer
	command.Stderr, command.Env = &complaints, append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if p.input, err = command.StdinPipe(); err != nil {
		return err
	}
	if err := p.sandbox.Start(command); err != nil {
		return err
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		return fmt.Errorf("%s could not load the ORM: %w\n%s", command.Path, command.Wait(), bytes.TrimSpace(complaints.Bytes()))
	}
	p.process = command
	return nil
}

// refusal is the first connection that the sandbox stopped, if any.
func (p *preloader) refusal() error {
	if p == nil {
		return nil
	}
	return program.ExplainRefusal(p.sandbox.Err())
}

func (p *preloader) close() {
	if p == nil {
		return
	}
	if p.process != nil {
		p.input.Close()
		_ = p.process.Wait() // it exits with 1
	}
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	os.RemoveAll(p.dir)
}
