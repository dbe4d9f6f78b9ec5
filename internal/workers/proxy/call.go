package proxy

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// Call is what a client sends before it waits for an answer. If that is several
// statements, in one string or in a pipeline, it stands at one of them at a time.
type Call struct {
	// Several means that it runs more than one statement.
	Several bool
	current

	conn *Conn
	rest [][]frame // the messages of each statement after the current one
	reply
}

// current is the statement at which a call stands.
type current struct {
	// Source is the SQL as sent. Statements that are prepared together have semicolons between them.
	Source string
	// SQL is the same for people, with the bound values written in.
	SQL string
	// Query is the same for the server, if it is run.
	Query worker.Query
	// Prepares means that the SQL is only prepared, and not run.
	Prepares bool

	frames    []frame
	parsed    []*statement
	described []*statement // one for each Describe
	executed  []*portal
	reworded  string // what is sent in place of a simple query
	expected  int    // how many messages have an answer of their own
	unasked   int    // how many of the first answers are to messages that the client did not send
	answer    worker.Answer
}

// statement is a prepared statement.
type statement struct {
	sql     string
	types   []uint32
	columns []pgproto3.FieldDescription
	standIn bool // its SQL only says what the client asked for
}

// portal is a statement with its values.
type portal struct {
	*statement
	pgproto3.Bind
}

func newCall(conn *Conn, messages []frame) *Call {
	c := &Call{conn: conn, rest: split(messages)}
	c.Several = len(c.rest) > 1
	c.Advance()
	return c
}

// Advance goes on to the call's next statement, and reports whether there is one. After an error there is none.
func (c *Call) Advance() bool {
	if len(c.rest) == 0 {
		return false
	}
	c.current, c.rest = current{frames: c.rest[0]}, c.rest[1:]
	for _, f := range c.frames {
		c.follow(f)
	}
	c.name()
	return true
}

func (c *Call) ends(kinds ...byte) bool {
	return slices.Contains(kinds, c.frames[len(c.frames)-1].kind())
}

// follow keeps track of the client's statements and portals.
func (c *Call) follow(f frame) {
	statements, portals := c.conn.statements, c.conn.portals
	if slices.Contains([]byte{parse, bind, describe, execute, closeObject}, f.kind()) {
		c.expected++
	}
	switch f.kind() {
	case query:
		var m pgproto3.Query
		f.decode(&m)
		c.executed = append(c.executed, &portal{statement: &statement{sql: m.String}})
	case functionCall: // large objects; no more is known of it than that it may write
		c.executed = append(c.executed, &portal{statement: &statement{sql: "FUNCTION CALL", standIn: true}})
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
	return &statement{sql: "EXECUTE " + name, standIn: true}
}

// portal also stands in for one that was made in SQL, with DECLARE.
func (c *Conn) portal(name string) *portal {
	if known := c.portals[name]; known != nil {
		return known
	}
	return &portal{statement: &statement{sql: "FETCH " + name, standIn: true}}
}

// name says what the current messages ask for.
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
	if len(c.executed) == 1 && !c.executed[0].standIn {
		p := c.executed[0]
		c.Query = worker.Query{SQL: p.sql, Types: p.types, Formats: p.ParameterFormatCodes, Values: p.Parameters}
	}
	if len(sources) == 0 && c.ends(syncPoint) && c.conn.InTransaction() && !c.conn.explicit && !c.conn.skipping {
		c.Source, c.SQL = "COMMIT", "COMMIT" // of statements that were sent with a Flush
	}
}

// Reword has the server run other SQL, with the same values and columns, in place
// of the current statement. The client's prepared statement stays as it is.
func (c *Call) Reword(reword func(sql string) string) {
	const name = "racedemo_reworded"
	bound := slices.IndexFunc(c.frames, func(f frame) bool { return f.kind() == bind })
	switch {
	case !c.single():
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

// single reports whether the current messages run exactly one statement.
func (c *Call) single() bool {
	return len(c.executed) == 1 && !c.ends(functionCall) && (!c.ends(query) || len(c.frames) == 1) && !c.conn.skipping
}
