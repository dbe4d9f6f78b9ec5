package session

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/testbed/worker"
)

// maxPrepared bounds the statements kept on a connection: text values are
// written into the SQL, so there may be no end of different ones.
const maxPrepared = 200

// conn is a worker's connection. It speaks the protocol itself, because holding
// back the Sync is the only way to part an autocommit statement from its commit.
type conn struct {
	pg   *pgconn.PgConn
	used bool // a worker has run on it since it was renewed
	// prepared holds statements by their query's key. It is nil unless the load is sustained.
	prepared map[string]prepared
	// variables is lent to each session in turn, which saves most of what one would allocate.
	variables map[string]expr.Value
	// notified counts, by channel, the notifications that no \wait has taken yet.
	notified map[string]int
}

type prepared struct {
	name    string
	columns []column
}

// reply is what the server said to a statement.
type reply struct {
	worker.Answer
	columns []column
	first   []expr.Value // the first row, whole
	err     *pgconn.PgError
	held    bool // the commit has yet to be sent
}

type column struct {
	name string
	oid  uint32
}

func (c *conn) inTransaction() bool { return c.pg.TxStatus() != 'I' }

// watch closes the socket when ctx ends, which is cheaper than watching it at each read.
func (c *conn) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { c.pg.Conn().Close() })
}

// run sends one statement. With hold, its implicit transaction stays open until commit.
func (c *conn) run(q query, hold bool) (reply, error) {
	out := c.pg.Frontend()
	statement, known := c.prepared[q.key]
	if !known {
		if c.prepared != nil && len(c.prepared) < maxPrepared {
			statement.name = "racedemo_" + strconv.Itoa(len(c.prepared))
			// An earlier try may have failed after its Parse had succeeded.
			out.SendClose(&pgproto3.Close{ObjectType: 'S', Name: statement.name})
		}
		out.SendParse(&pgproto3.Parse{Name: statement.name, Query: q.sql, ParameterOIDs: q.types})
	}
	out.SendBind(&pgproto3.Bind{PreparedStatement: statement.name, Parameters: q.values})
	if !known {
		out.SendDescribe(&pgproto3.Describe{ObjectType: 'P'})
	}
	out.SendExecute(&pgproto3.Execute{})
	if hold {
		out.Send(&pgproto3.Flush{})
	} else {
		out.SendSync(&pgproto3.Sync{})
	}
	r, err := c.receive(statement.columns, hold)
	switch {
	case r.Tag == "DISCARD ALL" || r.Tag == "DEALLOCATE ALL":
		clear(c.prepared)
	case !known && statement.name != "" && r.err == nil:
		c.prepared[q.key] = prepared{statement.name, r.columns}
	}
	return r, err
}

// commit ends the implicit transaction that run left open.
func (c *conn) commit() (reply, error) {
	c.pg.Frontend().SendSync(&pgproto3.Sync{})
	return c.receive(nil, false)
}

// rollback ends the open transaction, if there is one.
func (c *conn) rollback() error {
	if !c.inTransaction() {
		return nil
	}
	c.pg.Frontend().SendQuery(&pgproto3.Query{String: "ROLLBACK"})
	_, err := c.receive(nil, false)
	return err
}

// takeNotification reports whether a notification has come, and takes it. A
// notifier signals the listeners before its commit returns, so an empty query
// brings in all that have been sent. With block, it waits until there is one.
func (c *conn) takeNotification(channel string, block bool) (bool, error) {
	c.pg.Frontend().SendQuery(&pgproto3.Query{})
	_, err := c.receive(nil, false)
	for err == nil && block && c.notified[channel] == 0 {
		var message pgproto3.BackendMessage
		message, err = c.pg.ReceiveMessage(context.Background())
		if notification, ok := message.(*pgproto3.NotificationResponse); ok {
			c.notified[notification.Channel]++
		}
	}
	if err != nil || c.notified[channel] == 0 {
		return false, err
	}
	c.notified[channel]--
	return true, nil
}

// receive sends what is queued and reads the answer. After an error it always
// reads on to ReadyForQuery: the server reports the error before it releases
// the transaction's locks.
func (c *conn) receive(columns []column, hold bool) (reply, error) {
	r := reply{columns: columns}
	if err := c.pg.Frontend().Flush(); err != nil {
		return r, err
	}
	for {
		message, err := c.pg.ReceiveMessage(context.Background())
		if err != nil {
			return r, err
		}
		switch m := message.(type) {
		case *pgproto3.RowDescription:
			r.columns = make([]column, len(m.Fields))
			for i, field := range m.Fields {
				r.columns[i] = column{string(field.Name), field.DataTypeOID}
			}
		case *pgproto3.DataRow:
			r.add(m.Values, c.prepared == nil)
		case *pgproto3.CommandComplete:
			r.Tag = string(m.CommandTag)
			r.RowCount = max(r.RowCount, pgconn.NewCommandTag(r.Tag).RowsAffected())
			if r.held = hold; hold {
				return r, nil
			}
		case *pgproto3.NotificationResponse:
			c.notified[m.Channel]++
		case *pgproto3.CopyInResponse:
			return r, errCopy
		case *pgproto3.ErrorResponse:
			if r.fail(pgconn.ErrorResponseToPgError(m)); hold {
				_, err := c.commit()
				return r, err
			}
		case *pgproto3.NoticeResponse:
			r.Changes.Add(m.Code, m.Message)
		case *pgproto3.ReadyForQuery:
			return r, nil
		}
	}
}

var errCopy = errors.New("a session cannot use COPY FROM stdin; use INSERT")

func (r *reply) fail(err *pgconn.PgError) {
	*r = reply{err: err, Answer: worker.Answer{SQLState: err.Code, Error: err.Message, Detail: err.Detail, Changes: r.Changes}}
}

func (r *reply) add(values [][]byte, shown bool) {
	if r.RowCount++; r.RowCount == 1 {
		r.first = make([]expr.Value, len(values))
		for i, text := range values {
			r.first[i] = worker.Value(r.columns[i].oid, text)
		}
	}
	if shown && r.RowCount <= worker.MaxRows {
		row := make(result.Row, len(values))
		for i, text := range values {
			row[i] = worker.Cell(r.columns[i].name, r.columns[i].oid, text)
		}
		r.Rows = append(r.Rows, row)
	}
}

// renew clears all session state, and seeds SQL's own random() so that a
// schedule repeats. The answers are read by renewed, so that all slots can
// do this at once.
func (c *conn) renew(seed float64, deadlockTimeout time.Duration) error {
	clear(c.prepared)
	out := c.pg.Frontend()
	if c.used {
		out.SendQuery(&pgproto3.Query{String: "DISCARD ALL"})
	}
	settings := "SET seed = " + strconv.FormatFloat(seed, 'f', -1, 64)
	if deadlockTimeout > 0 {
		settings += "; SET deadlock_timeout = " + strconv.FormatInt(deadlockTimeout.Milliseconds(), 10)
	}
	out.SendQuery(&pgproto3.Query{String: settings})
	return out.Flush()
}

func (c *conn) renewed() error {
	for c.used = false; ; {
		switch r, err := c.receive(nil, false); {
		case err != nil:
			return err
		case r.err != nil:
			return r.err
		case r.Tag == "SET":
			return nil
		}
	}
}
