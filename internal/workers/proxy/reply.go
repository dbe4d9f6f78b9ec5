package proxy

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/testbed/worker"
)

// maxKept is how many bytes of rows are kept from a client. The end of a reply,
// which is what lets the client go on, is always kept.
const maxKept = 1 << 20

// reply is what the server has said to a call.
type reply struct {
	answer     worker.Answer
	kept       []byte
	held       bool // the commit has yet to be sent
	translated bool // a simple query went as several messages
	unasked    int  // how many of the first answers are to messages that the client did not send
	finished   int  // how many of the call's statements have ended
	endsAt     int  // where in kept the last of them ended
}

// Send sends the call and waits for the answer, which the client does not get
// until Deliver. With hold it tries to leave the commit for later; see Held.
func (c *Call) Send(ctx context.Context, hold bool) (worker.Answer, error) {
	c.held = hold && c.holdable() && !c.conn.skipping
	if c.translated = c.held && c.ends(query); c.translated {
		c.expected = 4
	}
	err := c.exchange(ctx, c.request(), !c.held && !c.ends(flush))
	if err == nil && c.held && c.answer.SQLState != "" {
		// The server reports an error before it releases the transaction's locks.
		err = c.sync(ctx)
	}
	return c.answer, err
}

// Held reports whether the statement waits for Commit.
func (c *Call) Held() bool { return c.held }

// Commit ends the transaction that Send left open.
func (c *Call) Commit(ctx context.Context) (worker.Answer, error) {
	c.answer = worker.Answer{}
	end := len(c.kept)
	err := c.sync(ctx)
	if c.translated && c.answer.SQLState != "" {
		// A simple query whose commit fails is never said to be complete.
		c.kept = slices.Delete(c.kept, c.endsAt, end)
	}
	return c.answer, err
}

// Deliver gives the client its answer.
func (c *Call) Deliver() {
	_, _ = c.conn.client.Write(c.kept) // a client that has left is noticed by Next
	c.kept = nil
}

// Pass sends the call and delivers the answer.
func (c *Call) Pass() (worker.Answer, error) {
	answer, err := c.Send(c.conn.ctx, false)
	c.Deliver()
	return answer, err
}

func (c *Call) sync(ctx context.Context) error {
	c.held = false
	return c.exchange(ctx, encode(&pgproto3.Sync{}), true)
}

// exchange sends a request, and reads to ReadyForQuery if one is due, or else
// until each message has been answered.
func (c *Call) exchange(ctx context.Context, request []byte, synced bool) error {
	conn := c.conn
	conn.busy = true
	if _, err := conn.server.Conn.Write(request); err != nil {
		return err
	}
	if len(c.executed) > 0 {
		conn.open.Store(true)
	}
	var copied <-chan frame // the client's rows, during COPY FROM stdin
	for conn.busy && (synced || c.expected > 0 && !conn.skipping) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case f, ok := <-copied:
			if !ok {
				copied, f.bytes = nil, encode(&pgproto3.CopyFail{Message: "the client has gone"}, &pgproto3.Sync{})
			}
			if _, err := conn.server.Conn.Write(f.bytes); err != nil {
				return err
			}
		case f, ok := <-conn.fromServer:
			if !ok {
				return io.ErrUnexpectedEOF
			}
			if c.hear(f); f.kind() == copyInResponse {
				c.Deliver()
				copied = conn.fromClient
			}
		}
	}
	conn.busy = false
	return nil
}

// hear takes in one message from the server.
func (c *Call) hear(f frame) {
	switch f.kind() {
	case parseComplete, bindComplete, closeComplete:
		c.expected--
	case parameterDescription:
		var m pgproto3.ParameterDescription
		if f.decode(&m); len(c.described) > 0 {
			c.described[0].types = m.ParameterOIDs
		}
	case rowDescription, noData:
		c.expected--
		c.hearColumns(f)
	case dataRow:
		if c.answer.RowCount++; len(c.answer.Rows) < worker.MaxRows {
			c.answer.Rows = append(c.answer.Rows, c.running().row(f))
		}
	case commandComplete, emptyQuery, portalSuspended:
		c.expected, c.finished, c.endsAt = c.expected-1, c.finished+1, len(c.kept)
		var m pgproto3.CommandComplete
		f.decode(&m)
		c.answer.Tag = string(m.CommandTag)
		c.answer.RowCount = max(c.answer.RowCount, pgconn.NewCommandTag(c.answer.Tag).RowsAffected())
	case errorResponse:
		var m pgproto3.ErrorResponse
		f.decode(&m)
		c.answer, c.conn.skipping = worker.Answer{SQLState: m.Code, Error: m.Message, Detail: m.Detail}, true
	case readyForQuery:
		var m pgproto3.ReadyForQuery
		f.decode(&m)
		c.conn.busy, c.conn.skipping = false, false
		c.conn.open.Store(m.TxStatus != idle)
	}
	c.keep(f)
}

func (c *Call) hearColumns(f frame) {
	described := c.running().statement
	if len(c.described) > 0 {
		described, c.described = c.described[0], c.described[1:]
	}
	var m pgproto3.RowDescription
	f.decode(&m)
	described.columns = m.Fields
}

// running is the portal that the server is answering for.
func (c *Call) running() *portal {
	if len(c.executed) == 0 {
		return &portal{statement: &statement{}}
	}
	return c.executed[min(c.finished, len(c.executed)-1)]
}

func (c *Call) keep(f frame) {
	kind := f.kind()
	if c.unasked > 0 && (kind == closeComplete || kind == parseComplete) {
		c.unasked--
		return
	}
	if c.translated && (kind == parseComplete || kind == bindComplete || kind == noData) {
		return
	}
	if c.kept = append(c.kept, f.bytes...); len(c.kept) > maxKept && (kind == dataRow || kind == copyData) {
		c.Deliver()
	}
}
