package program

import (
	"context"
	"errors"
	"slices"
	"strings"

	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// A worker that listens on a channel and falls silent is taken to wait for a notification.
// That is a step, like a race file's \wait, and only that step or an answer delivers one.

// notificationWait stands in for the call of such a step.
var notificationWait = new(proxy.Call)

// errWaitsAlone ends the dry run of a worker that only another can wake.
var errWaitsAlone = errors.New("it waits for a notification")

func (r *request) listens() bool { return r.Call == notificationWait }

// follow keeps up with the channels that a worker's connection listens on.
func (w *workerRun) follow(c *client, statement tokens) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	channel := sqltext.At(statement, 1).Value()
	c.channels = slices.DeleteFunc(c.channels, func(known string) bool { return known == channel || channel == "*" })
	if statement[0].Is("listen") {
		c.channels = append(c.channels, channel)
	}
	c.WithholdNotifications(len(c.channels) > 0 && w.threads != nil)
}

// stopListening leaves a pooled connection's notifications to the application.
func (w *workerRun) stopListening() {
	for _, c := range w.clients {
		if c.owner.Load() == w {
			c.channels = nil
			c.WithholdNotifications(false)
		}
	}
}

// listener is a connection on which the worker may be waiting, or nil.
func (w *workerRun) listener() *client {
	connected := w.group.traffic.connected()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, c := range w.clients {
		if c.owner.Load() == w && len(c.channels) > 0 && slices.Contains(connected, c) {
			return c
		}
	}
	return nil
}

func (g *group) waitsAt(s situation) bool {
	_, known := g.waitingPlaces.Load(s)
	return known
}

// wait polls for a notification, until there is one or the program goes on by itself.
func (t *thread) wait(ctx context.Context, r *request) error {
	w, c := t.worker, r.client
	var listens []string
	for _, channel := range c.channels {
		listens = append(listens, `LISTEN "`+strings.ReplaceAll(channel, `"`, `""`)+`"`)
	}
	step := t.step(c, "(waits for a notification on "+strings.Join(c.channels, ", ")+")", strings.Join(listens, ";"))
	step.Channel, r.notify = c.channels[0], func() {}
	w.collecting.Store(true)
	for {
		order, err := t.pacer.Await(step)
		if err != nil {
			return err
		}
		notify, err := c.Notifications(ctx)
		if err != nil {
			return err
		}
		if notify != nil {
			r.notify = notify
			t.pacer.Report(worker.Answer{Tag: words.Notified(true)})
			return nil
		}
		t.pacer.Report(worker.Answer{Tag: words.Notified(false)})
		// With nobody left to notify it, only a timer of its own can move it on. That is waited for once.
		if order.Idle && !w.group.waitsForEver.Load() {
			if _, err := t.withTurn(ctx, func() (*request, error) {
				poll(ctx, w.group.Patience/2, func() bool { return w.unanswered.Load() > 0 || w.process.ended() })
				return nil, nil
			}); err != nil {
				return err
			}
			w.group.waitsForEver.Store(w.unanswered.Load() == 0 && !w.process.ended())
		}
		if w.unanswered.Load() > 0 || w.process.ended() {
			return nil
		}
		if err := t.pacer.Retry(""); err != nil {
			return err
		}
	}
}
