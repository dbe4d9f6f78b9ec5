package proxy

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// Send sends the current statement and waits for its answer, which the client does
// not get until Deliver. With hold it tries to leave the commit for later; see Held.
func (c *Call) Send(ctx context.Context, hold bool) (worker.Answer, error) {
	statement := slices.Concat(sqltext.Statements(c.Source)...)
	copies := sqltext.Classify(statement) == sqltext.Copy
	var err error
	switch simple := c.ends(query) && len(c.frames) == 1; {
	case simple && (c.Several || hold && copies):
		err = c.sendInBlock(ctx, statement)
	case c.Several:
		err = c.sendInPipeline(ctx, statement, copies)
	default:
		err = c.sendAlone(ctx, hold && !copies && c.single() && !c.ends(flush))
	}
	return c.answer, err
}

// Held reports whether the call's statements have all run, and wait for Commit.
// The implicit transaction of several statements is always held.
func (c *Call) Held() bool { return c.held }

// Implicit reports whether the call is several statements outside any transaction block of the client's.
func (c *Call) Implicit() bool { return c.Several && (c.inBlock || !c.conn.explicit) }

// Commit ends the transaction that Send left open.
func (c *Call) Commit(ctx context.Context) (worker.Answer, error) {
	c.answer = worker.Answer{}
	end, simple := len(c.kept), c.translated || c.inBlock
	var err error
	if c.inBlock {
		c.held, c.inBlock = false, false
		err = c.sendOwn(ctx, "COMMIT")
	} else {
		err = c.sync(ctx)
	}
	if simple && c.answer.SQLState != "" {
		// A simple query whose commit fails is never said to be complete.
		c.kept = slices.Delete(c.kept, c.endsAt, end)
	}
	return c.answer, err
}

// Pass sends the current statement, for a caller that does not pace it.
func (c *Call) Pass() (worker.Answer, error) {
	defer c.conn.proxy.occupy()()
	return c.Send(c.conn.ctx, false)
}

// Finish commits what is held, and delivers the answers.
func (c *Call) Finish() (err error) {
	defer c.conn.proxy.occupy()()
	if c.held {
		_, err = c.Commit(c.conn.ctx)
	}
	c.Deliver()
	return err
}

// sendAlone holds a commit by leaving out the Sync, first turning a simple query into the messages that have one.
func (c *Call) sendAlone(ctx context.Context, hold bool) error {
	c.held = hold
	request := c.request()
	if c.translated = hold && c.ends(query); c.translated {
		request, c.expected = encode(&pgproto3.Parse{Query: cmp.Or(c.reworded, c.Source)}, &pgproto3.Bind{},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Flush{}), 4
	}
	err := c.exchange(ctx, request, !c.held && !c.ends(flush))
	if err == nil && c.held && c.answer.SQLState != "" {
		// The server reports an error before it releases the transaction's locks.
		err = c.sync(ctx)
	}
	return err
}

// sendInPipeline sends one statement of several that share a Sync. Until that comes,
// the server keeps its implicit transaction open, as it would for the client.
func (c *Call) sendInPipeline(ctx context.Context, statement []sqltext.Token, copies bool) error {
	conn, class := c.conn, sqltext.Classify(statement)
	ends := class.In(sqltext.Commit, sqltext.Rollback) && !staysInBlock(statement)
	c.held = c.ends(syncPoint) && !conn.explicit && !conn.skipping && !ends && !copies && class != sqltext.Begin
	request, synced := c.request(), !c.held && c.ends(syncPoint, query)
	if c.ends(execute) {
		request = append(request, encode(&pgproto3.Flush{})...)
	}
	if err := c.exchange(ctx, request, synced); err != nil || synced {
		return err
	}
	if conn.skipping { // the server would ignore the other statements
		last := slices.Concat(c.frames, slices.Concat(c.rest...))
		if c.rest = nil; last[len(last)-1].kind() == flush {
			return nil
		}
		return c.sync(ctx)
	}
	conn.explicit = class == sqltext.Begin || conn.explicit && !ends
	conn.open.Store(!ends)
	return nil
}

// sendInBlock sends one statement of a simple query. PostgreSQL runs several in an implicit
// transaction block, which ends with the message, so a block of the proxy's own stands in for it.
func (c *Call) sendInBlock(ctx context.Context, statement []sqltext.Token) (err error) {
	class := sqltext.Classify(statement)
	switch {
	case c.inBlock && staysInBlock(statement): // an implicit block refuses these, as no block does
		c.inBlock, err = false, c.sendOwn(ctx, "ROLLBACK")
	case !c.conn.explicit && !class.In(sqltext.Begin, sqltext.Commit, sqltext.Rollback, sqltext.Savepoint, sqltext.TwoPhase):
		c.inBlock, err = true, c.sendOwn(ctx, "BEGIN")
	}
	if err == nil {
		err = c.exchange(ctx, c.request(), true)
	}
	failed := c.answer.SQLState != ""
	if failed {
		c.rest = nil
	}
	if err == nil && failed && c.inBlock && c.conn.explicit {
		err = c.sendOwn(ctx, "ROLLBACK")
	}
	// A BEGIN makes the block the client's own.
	c.inBlock = c.inBlock && c.conn.explicit && class != sqltext.Begin
	c.held = c.inBlock && len(c.rest) == 0
	return err
}

// staysInBlock reports whether a statement controls a transaction block without leaving it.
func staysInBlock(statement []sqltext.Token) bool {
	class := sqltext.Classify(statement)
	return class == sqltext.Savepoint || class.In(sqltext.Commit, sqltext.Rollback) &&
		(sqltext.Has(statement, "to") || sqltext.Has(statement, "chain") && !sqltext.Has(statement, "no"))
}

// sendOwn sends SQL of the proxy's own, of which the client hears only if it fails.
func (c *Call) sendOwn(ctx context.Context, sql string) error {
	c.own = true
	defer func() { c.own = false }()
	return c.exchange(ctx, encode(&pgproto3.Query{String: sql}), true)
}

func (c *Call) sync(ctx context.Context) error {
	c.held = false
	return c.exchange(ctx, encode(&pgproto3.Sync{}), true)
}

// request is the current statement's messages, with a Flush for the Sync if the commit is held.
func (c *Call) request() []byte {
	var bytes []byte
	for _, f := range c.frames {
		if c.held && f.kind() == syncPoint {
			f.bytes = encode(&pgproto3.Flush{})
		}
		bytes = append(bytes, f.bytes...)
	}
	return bytes
}
