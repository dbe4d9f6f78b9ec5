package db

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
	// exitLag bounds the time from a backend's death to the exit of the whole server.
	exitLag = 300 * time.Millisecond
)

// postmaster is the main process of a private server.
type postmaster struct {
	cmd    *exec.Cmd
	ready  chan struct{}
	exited chan struct{}
	logged chan struct{} // closed at the end of the log

	mu    sync.Mutex
	cause string // the line of the log that best explains an exit
}

func startPostmaster(cmd *exec.Cmd) (*postmaster, error) {
	log, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd.Stderr = writer
	if err := cmd.Start(); err != nil {
		log.Close()
		return nil, err
	}
	p := &postmaster{cmd: cmd, ready: make(chan struct{}), exited: make(chan struct{}), logged: make(chan struct{})}
	go func() {
		defer close(p.logged)
		defer log.Close()
		p.follow(log)
	}()
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState has the outcome
	}()
	return p, nil
}

// follow reads the log, which says when the server is ready and why it stops.
func (p *postmaster) follow(log io.Reader) {
	ready := false
	lines := bufio.NewReader(log)
	for {
		line, _, err := lines.ReadLine() // cuts long lines into pieces
		if err != nil {
			return
		}
		level, text, _ := strings.Cut(string(line), ":  ")
		switch {
		case !ready && strings.Contains(text, "ready to accept connections"):
			ready = true
			close(p.ready)
		case !ready && text == "": // not from the log, so the loader's or a refusal to start, on any number of lines
			p.mu.Lock()
			p.cause = lastLines(p.cause + "\n" + level)
			p.mu.Unlock()
		case level == "PANIC", !ready && level == "FATAL",
			level == "LOG" && (strings.Contains(text, "was terminated by") || strings.HasSuffix(text, "shutdown request")):
			p.mu.Lock()
			if p.cause == "" {
				p.cause = text
			}
			p.mu.Unlock()
		}
	}
}

func (p *postmaster) awaitReady(ctx context.Context) error {
	select {
	case <-p.ready:
		return nil
	case <-p.exited:
		return errors.New(p.whyStopped())
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(startTimeout):
		return errors.New("it was not ready after " + startTimeout.String())
	}
}

// whyStopped is "" while the server runs. It allows a dying server time to finish.
func (p *postmaster) whyStopped() string {
	select {
	case <-p.logged:
		<-p.exited
	case <-time.After(exitLag):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.exited:
		return cmp.Or(p.cause, "postgres ended with "+p.cmd.ProcessState.String())
	default:
		return p.cause
	}
}

func (p *postmaster) stop(quit func(*os.Process)) {
	quit(p.cmd.Process)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
	}
}
