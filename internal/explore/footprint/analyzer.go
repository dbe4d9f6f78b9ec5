package footprint

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// Analyzer works out the footprints of one run after another on one database,
// and compares them. It is for one goroutine, but can compare the footprints of
// finished runs on any database that the same setup built.
type Analyzer struct {
	catalog *Catalog
	server  server
	code    Code
	log     *log

	plans   map[string]*plan
	answers map[question]string
	pure    map[string]bool // whether each function is immutable
	seeded
}

// Code is what is known of the workers and the rules before they run.
type Code struct {
	Sources []string // the statements that workers may send
	Rules   []string
	// Program means that what the workers do between statements cannot be seen.
	Program bool
	Decides []string // the variables that sessions act on
	// Prefixes has the text of each of a race file's statements, with the prefix of each \gset that follows it.
	Prefixes map[string][]string
}

// NewAnalyzer adds triggers to the tables that the workers write, so no worker may be at work.
func NewAnalyzer(ctx context.Context, conn *pgconn.PgConn, catalog *Catalog, code Code) (*Analyzer, error) {
	a := &Analyzer{
		catalog: catalog, server: server{ctx: ctx, conn: conn}, code: code,
		plans: map[string]*plan{}, answers: map[question]string{}, pure: map[string]bool{},
	}
	var statements []*Statement
	for _, sql := range code.Sources {
		statements = append(statements, catalog.Analyse(sql))
	}
	a.trace(statements)
	a.inspectSetup(statements)
	a.Start(ctx)
	return a, a.Err()
}

// Start forgets the last run.
func (a *Analyzer) Start(ctx context.Context) {
	a.server.ctx = ctx
	a.log = &log{changes: map[int][]*change{}, rows: map[int][]*row{}}
}

// Err is the first fault of the server that the analyzer has met.
func (a *Analyzer) Err() error { return a.server.err }

// log is what the workers of one run have done. Its maps are by table.
type log struct {
	executions    []*Execution
	changes       map[int][]*change
	count         int            // of changes
	rows          map[int][]*row // every version that has been met
	serializables []*transaction // that are open
	// untraced means that a statement may have changed the schema, or locked a table that planning needs.
	untraced bool
	schema   objects // what DDL has left for later statements
}

func (l *log) add(c *change) {
	position := c.table.Position
	if c.first = c; c.old != nil {
		c.first = cmp.Or(l.firstChange(c.old), c)
	}
	l.count++
	c.number = l.count
	l.changes[position], l.rows[position] = append(l.changes[position], c), append(l.rows[position], c.versions()...)
}

// firstChange is the run's first change to the row of which r is a version, or nil.
func (l *log) firstChange(r *row) *change {
	for _, c := range slices.Backward(l.changes[r.table.Position]) {
		if sameRow(c.new, r) || sameRow(c.old, r) {
			return c.first
		}
	}
	return nil
}

// oneRow reports whether two versions are of one row.
func (l *log) oneRow(a, b *row) bool {
	return sameRow(a, b) || l.firstChange(a) != nil && l.firstChange(a) == l.firstChange(b)
}

var readCommitted = regexp.MustCompile(`(?i)read (un)?committed`)
