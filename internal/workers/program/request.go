package program

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"racedemo/internal/testbed/worker"
)

// Request is a worker that racedemo itself sends to the application.
type Request struct {
	Label string // such as "POST /orders/1/cancel"
	Name  string // such as "cancel"
	// Fetches means that it is a GET or the like, which is unlikely to start background work.
	Fetches bool
	// Send gives the HTTP status of the answer from the application at base.
	Send func(ctx context.Context, base string) (int, error)
}

func (s Spec) fetches(number int) bool {
	return len(s.Requests) > 0 && s.Requests[s.turn(number)].Fetches
}

// requestError is a 5xx status, or no answer.
type requestError struct{ error }

// send makes a request look like a process, whose status is the HTTP one.
func (p *Program) send(request Request, base string) *process {
	ctx, cancel := context.WithCancel(context.Background())
	sent := &process{password: p.password, cancel: cancel, exited: make(chan struct{})}
	go func() {
		defer close(sent.exited)
		status, err := request.Send(ctx, base)
		if err != nil {
			sent.err = requestError{fmt.Errorf("no answer (%w)", err)}
		} else if status >= http.StatusInternalServerError {
			sent.err = requestError{fmt.Errorf("HTTP %d", status)}
		}
		sent.status, sent.endedAt = status, time.Now()
	}()
	return sent
}

// status is how a worker ended.
func (w *workerRun) status() worker.Status {
	switch status := w.process.status; {
	case len(w.group.Requests) > 0:
		return worker.Status{Text: fmt.Sprint("HTTP ", status), Refused: status >= http.StatusBadRequest}
	case status != 0:
		return worker.Status{Text: fmt.Sprint("exit status ", status), Refused: true}
	}
	return worker.Status{}
}

// Status is how a worker last ended.
func (g *group) Status(number int) worker.Status {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.statuses[number]
}

func (g *group) keepStatus(w *workerRun) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.statuses[w.number] = w.status()
}
