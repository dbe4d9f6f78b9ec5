package proxy

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/testbed/worker"
)

// maxKept is how many bytes of rows are kept from a client. The end of a reply,
// which is what lets the client go on, is always kept.
const maxKept = 1 << 20

// reply is what the server has said to a call.
type reply struct {
	kept       []byte
	ready      []byte // the latest ReadyForQuery, which comes after all that is kept
	endsAt     int    // where in kept the last statement's end begins
	held       bool   // the commit has yet to be sent
	translated bool   // a simple query went as several messages
	inBlock    bool   // the open transaction block is the proxy's own
	own        bool   // the server is answering SQL of the proxy's own
}

// Deliver gives the client its answers.
func (c *Call) Deliver() {
	c.kept, c.ready = append(c.kept, c.ready...), nil
	c.passOn()
}

func (c *Call) passOn() {
	c.conn.write(c.kept)
	c.kept, c.endsAt = nil, 0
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
				copied, f.bytes = nil, encode(&pgproto3.CopyFail{Message: "the client has gone"})
				if !c.ends(query) {
					f.bytes = append(f.bytes, encode(&pgproto3.Sync{})...)
				}
			}
			if _, err := conn.server.Conn.Write(f.bytes); err != nil {
				return err
			}
			if f.kind() == syncPoint || c.ends(query) && (f.kind() == copyDone || f.kind() == copyFail) {
				copied = nil // what follows is the next call
			}
		case f, ok := <-conn.fromServer:
			if !ok {
				return io.ErrUnexpectedEOF
			}
			if c.hear(f); f.kind() == copyInResponse {
				c.passOn()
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
		if c.own {
			return
		}
		c.expected, c.endsAt = c.expected-1, len(c.kept)
		var m pgproto3.CommandComplete
		f.decode(&m)
		c.answer.Tag = string(m.CommandTag)
		c.answer.RowCount = max(c.answer.RowCount, pgconn.NewCommandTag(c.answer.Tag).RowsAffected())
	case errorResponse:
		var m pgproto3.ErrorResponse
		f.decode(&m)
		c.answer, c.conn.skipping = worker.Answer{SQLState: m.Code, Error: m.Message, Detail: m.Detail, Changes: c.answer.Changes}, true
	case noticeResponse:
		const alreadyInTransaction = "25001"
		var m pgproto3.NoticeResponse
		if f.decode(&m); c.answer.Changes.Add(m.Code, m.Message) || c.inBlock && m.Code == alreadyInTransaction {
			return
		}
	case readyForQuery:
		var m pgproto3.ReadyForQuery
		f.decode(&m)
		c.conn.busy, c.conn.skipping = false, false
		c.conn.explicit, c.ready = m.TxStatus != idle, f.bytes
		c.conn.open.Store(c.conn.explicit)
		return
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
	return c.executed[len(c.executed)-1]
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
		c.passOn()
	}
}
