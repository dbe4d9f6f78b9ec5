package program

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// process is a command with everything that it starts. None of them outlives racedemo.
type process struct {
	tree           *tree
	stdout, stderr output
	effects        effects
	cancel         func() // for a request, which has no tree and no output
	password       string
	revoke         func() // closes its ports to the sandbox
	reading        sync.WaitGroup
	killing        sync.Once

	exited  chan struct{}
	err     error // why it failed; set before exited is closed, like status and endedAt
	status  int
	endedAt time.Time
}

func (p *Program) start(command *exec.Cmd, env environment) (*process, error) {
	started := &process{password: p.password, exited: make(chan struct{})}
	// With pipes of our own, the command has ended when it exits, even if a child keeps them open.
	stderr, err := started.pipe(&started.stderr, make(chan struct{}))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	e := &started.effects
	e.caughtUp, e.ended = make(chan struct{}, 1), make(chan struct{})
	if e.pipe, err = started.pipe(io.MultiWriter(&started.stdout, e), e.ended); err != nil {
		return nil, err
	}
	command.Env, command.Stdout, command.Stderr = env.list(), e.pipe, stderr
	started.revoke = env.permit()
	if started.tree, err = startTree(command, p.sandbox.Start); err != nil {
		started.revoke()
		e.pipe.Close()
		return nil, fmt.Errorf("cannot run %s: %w", command.Args[0], err)
	}
	go func() {
		started.err, started.endedAt = command.Wait(), time.Now()
		started.status = command.ProcessState.ExitCode()
		close(started.exited)
		started.tree.reap()
	}()
	return started, nil
}

// pipe returns a file whose contents are copied to kept. After the last of them, ended is closed.
func (p *process) pipe(kept io.Writer, ended chan<- struct{}) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err == nil {
		p.reading.Go(func() {
			defer close(ended)
			defer reader.Close()
			_, _ = io.Copy(kept, reader) // any error is the end of the output
		})
	}
	return writer, err
}

func (p *process) ended() bool { return closed(p.exited) }

// leftChild reports whether a process that it started is still there.
func (p *process) leftChild() bool { return p.tree != nil && p.tree.alive() }

// kill ends the process and its children.
func (p *process) kill() {
	if p.cancel != nil {
		p.cancel()
		<-p.exited
		return
	}
	p.killing.Do(func() {
		defer p.revoke()
		p.tree.kill()
		p.effects.pipe.Close()
		read := make(chan struct{})
		go func() {
			<-p.exited
			p.reading.Wait()
			close(read)
		}()
		select {
		case <-read:
		case <-time.After(2 * time.Second): // it has changed user, or a child has left the tree and holds the pipes
		}
	})
}

// report ends the process, and gives what it printed.
func (p *process) report() string {
	p.kill()
	return p.printed()
}

// printed is the error output so far, or else the other output: PHP prints its errors there.
func (p *process) printed() string {
	text := p.stderr.text()
	if strings.TrimSpace(text) == "" {
		text = p.stdout.text()
	}
	return excerpt(hide(text, p.password))
}

func hide(text, password string) string { return strings.ReplaceAll(text, password, "********") }

// output keeps the end of a stream.
type output struct {
	mutex sync.Mutex
	bytes []byte
	cut   bool
}

func (o *output) Write(bytes []byte) (int, error) {
	const kept = 64 << 10
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.bytes = append(o.bytes, bytes...); len(o.bytes) > 2*kept {
		o.bytes, o.cut = slices.Clone(o.bytes[len(o.bytes)-kept:]), true
	}
	return len(bytes), nil
}

func (o *output) text() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	text := strings.ReplaceAll(string(o.bytes), "\x00", "") // see effects.pipe
	if o.cut {                                              // the cut may have gone through a password, and left a part that hide would miss
		return strings.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
	}
	return text
}

func (o *output) forget() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.bytes, o.cut = nil, false
}

// filler matches blank lines, and the frames of a stack trace in JavaScript, Ruby, PHP and Python.
var filler = regexp.MustCompile(`^\s*$|^\s+(at|from) |^\s+\S+:\d+:in |^#\d+ |^Stack trace:$|^\s+File ".*", line |^\s+[~^]+\s*$`)

// excerpt keeps both ends of long output, since some languages give the cause first and some last.
func excerpt(text string) string {
	const head, tail = 5, 4
	lines := slices.DeleteFunc(strings.Split(text, "\n"), filler.MatchString)
	if len(lines) > head+tail+1 {
		lines = slices.Concat(lines[:head], []string{"…"}, lines[len(lines)-tail:])
	}
	return strings.Join(lines, "\n")
}

// quoted is output as the last lines of an error.
func quoted(output string) string {
	if output == "" {
		return ""
	}
	return strings.ReplaceAll("\n"+output, "\n", "\n| ")
}
