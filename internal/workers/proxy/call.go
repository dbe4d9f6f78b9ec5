package proxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/syntax/sqltext"
)

// Call is what a client sends before it waits for an answer.
type Call struct {
	// Source is the SQL as sent. Several statements have semicolons between them.
	Source string
	// SQL is the same for people, with the bound values written in.
	SQL string
	// Prepares means that the SQL is only prepared, and not run.
	Prepares bool
	// Partial means that the client leaves its statement unfinished, as when it
	// fetches a few rows at a time.
	Partial bool

	conn      *Conn
	frames    []frame
	parsed    []*statement
	described []*statement // one for each Describe
	executed  []*portal
	reworded  string // what is sent in place of a simple query
	expected  int    // how many messages have an answer of their own

	reply
}

// statement is a prepared statement.
type statement struct {
	sql     string
	types   []uint32
	columns []pgproto3.FieldDescription
}

// portal is a statement with its values.
type portal struct {
	*statement
	pgproto3.Bind
}

// add takes in a message, and reports whether the call is then complete.
func (c *Call) add(f frame) bool {
	switch f.kind() {
	case copyData, copyDone, copyFail: // left over from a COPY that failed
		return false
	case query:
		var m pgproto3.Query
		f.decode(&m)
		c.executed = append(c.executed, &portal{statement: &statement{sql: m.String}})
	case functionCall: // large objects; no more is known of it than that it may write
		c.executed = append(c.executed, &portal{statement: &statement{sql: "FUNCTION CALL"}})
	case parse, bind, describe, execute, closeObject:
		c.expected++
		c.follow(f)
	}
	c.frames = append(c.frames, f)
	return c.ends(query, functionCall, syncPoint) || c.ends(flush) && !f.more
}

func (c *Call) ends(kinds ...byte) bool {
	return slices.Contains(kinds, c.frames[len(c.frames)-1].kind())
}

// follow keeps track of the client's statements and portals.
func (c *Call) follow(f frame) {
	statements, portals := c.conn.statements, c.conn.portals
	switch f.kind() {
	case parse:
		var m pgproto3.Parse
		f.decode(&m)
		statements[m.Name] = &statement{sql: m.Query, types: m.ParameterOIDs}
		c.parsed = append(c.parsed, statements[m.Name])
	case bind:
		var m pgproto3.Bind
		f.decode(&m)
		portals[m.DestinationPortal] = &portal{c.conn.statement(m.PreparedStatement), m}
	case describe:
		var m pgproto3.Describe
		f.decode(&m)
		if m.ObjectType == 'S' {
			c.described = append(c.described, c.conn.statement(m.Name))
		} else {
			c.described = append(c.described, c.conn.portal(m.Name).statement)
		}
	case execute:
		var m pgproto3.Execute
		f.decode(&m)
		c.executed = append(c.executed, c.conn.portal(m.Portal))
	case closeObject:
		var m pgproto3.Close
		if f.decode(&m); m.ObjectType == 'S' {
			delete(statements, m.Name)
		} else {
			delete(portals, m.Name)
		}
	}
}

// statement also stands in for one that was made in SQL, with PREPARE.
func (c *Conn) statement(name string) *statement {
	if known := c.statements[name]; known != nil {
		return known
	}
	return &statement{sql: "EXECUTE " + name}
}

// portal also stands in for one that was made in SQL, with DECLARE.
func (c *Conn) portal(name string) *portal {
	if known := c.portals[name]; known != nil {
		return known
	}
	return &portal{statement: &statement{sql: "FETCH " + name}}
}

// name says what a complete call asks for.
func (c *Call) name() {
	var sources, shown []string
	for _, p := range c.executed {
		sources, shown = append(sources, p.sql), append(shown, p.withValues())
	}
	if c.Prepares = len(c.executed) == 0 && len(c.parsed) > 0; c.Prepares {
		for _, s := range c.parsed {
			sources, shown = append(sources, s.sql), append(shown, sqltext.Compact(s.sql))
		}
	}
	// A statement may end in a comment, which only a new line ends.
	c.Source, c.SQL = strings.Join(sources, "\n;"), strings.Join(shown, "; ")
	c.Partial = len(c.executed) > 0 && c.ends(flush)
}

// request is what to send to the server. To hold the commit it leaves out the
// Sync, first turning a simple query into the messages that have one.
func (c *Call) request() []byte {
	if c.translated {
		return encode(&pgproto3.Parse{Query: cmp.Or(c.reworded, c.Source)}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'},
			&pgproto3.Execute{}, &pgproto3.Flush{})
	}
	var bytes []byte
	for _, f := range c.frames {
		if c.held && f.kind() == syncPoint {
			f.bytes = encode(&pgproto3.Flush{})
		}
		bytes = append(bytes, f.bytes...)
	}
	return bytes
}

// Reword has the server run other SQL, with the same values and columns, in place
// of the call's one statement. The client's prepared statement stays as it is.
func (c *Call) Reword(reword func(sql string) string) {
	const name = "racedemo_reworded"
	bound := slices.IndexFunc(c.frames, func(f frame) bool { return f.kind() == bind })
	switch {
	case !c.holdable() || c.conn.skipping:
	case c.ends(query):
		c.reworded = reword(c.Source)
		c.frames[0].bytes = encode(&pgproto3.Query{String: c.reworded})
	case bound >= 0:
		p := *c.executed[0]
		p.PreparedStatement = name
		c.frames[bound].bytes = encode(&p.Bind)
		own := encode(&pgproto3.Close{ObjectType: 'S', Name: name}, &pgproto3.Parse{Name: name, Query: reword(p.sql), ParameterOIDs: p.types})
		c.frames = slices.Insert(c.frames, 0, frame{bytes: own})
		c.expected, c.unasked = c.expected+2, 2
	}
}

// holdable reports whether the call is one statement that can be parted from its commit.
func (c *Call) holdable() bool {
	if len(c.executed) != 1 || !c.ends(query, syncPoint) || c.ends(query) && len(c.frames) > 1 {
		return false
	}
	statements := sqltext.Statements(c.Source)
	return len(statements) == 1 && !statements[0][0].Is("copy")
}
