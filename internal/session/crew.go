// Package session interprets a race file's sessions. It is the one interpreter
// behind free runs, check, replay and bench; a worker.Pacer makes the difference.
package session

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"racedemo/db"
	"racedemo/internal/expr"
	"racedemo/internal/race"
	"racedemo/internal/result"
	"racedemo/internal/sqltext"
	"racedemo/internal/worker"
)

// Options says what a crew runs.
type Options struct {
	Sessions []*race.Session
	Values   map[string]expr.Value // the params and :workers
	Seats    int                   // the connections wanted; a full server gives fewer
	Connect  func(context.Context) (*pgconn.PgConn, error)
	// Sustained prepares each statement once, and keeps nothing for display. Otherwise
	// each is planned afresh, so that its plan never depends on how often it has run.
	Sustained bool
}

// Crew runs sessions, each on the connection of its seat.
type Crew struct {
	options  Options
	conns    []*conn // nil where a connection has been dropped
	bindable map[*race.Statement]bool
}

// Open connects the seats.
func Open(ctx context.Context, options Options) (*Crew, error) {
	c := &Crew{options: options, bindable: map[*race.Statement]bool{}}
	for _, session := range options.Sessions {
		for _, statement := range statements(session) {
			c.bindable[statement] = takesParameters(statement)
		}
	}
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for range options.Seats {
		group.Go(func() error {
			opened, err := c.connect(ctx)
			if err == nil {
				mutex.Lock()
				defer mutex.Unlock()
				c.conns = append(c.conns, opened)
			}
			return err
		})
	}
	err := group.Wait()
	if errors.Is(err, db.ErrNoConnections) && len(c.conns) >= 2 {
		// The server is full, and others may need it too.
		c.keep(len(c.conns) - len(c.conns)/10)
	} else if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Crew) connect(ctx context.Context) (*conn, error) {
	pg, err := c.options.Connect(ctx)
	if err != nil {
		return nil, err
	}
	opened := &conn{pg: pg, variables: map[string]expr.Value{}}
	if c.options.Sustained {
		opened.prepared = map[string]prepared{}
	}
	return opened, nil
}

// Seats is the number of connections.
func (c *Crew) Seats() int { return len(c.conns) }

func (c *Crew) session(number int) *race.Session { return race.SessionOf(c.options.Sessions, number) }

// Describe says what the race file tells about a worker.
func (c *Crew) Describe(number int) worker.Profile {
	session := c.session(number)
	profile := worker.Profile{Name: session.Name, Twin: number, Seeded: true, Random: session.Random(c.options.Values), Effects: session.Effects()}
	for _, statement := range statements(session) {
		profile.Sources = append(profile.Sources, statement.SQL)
	}
	// An effect is recorded with its worker's number.
	if profile.Effects == 0 && !profile.Random && !session.Reads("worker") {
		profile.Twin = slices.Index(c.options.Sessions, session) + 1
	}
	return profile
}

func statements(session *race.Session) []*race.Statement {
	var found []*race.Statement
	for command := range race.Walk(session.Body) {
		if statement, ok := command.(*race.Statement); ok {
			found = append(found, statement)
		}
	}
	return found
}

// reshapes reports whether a session creates, alters or drops the thing that an
// error finds missing. The error then depends on the order, and is no mistake.
func (c *Crew) reshapes(err *pgconn.PgError) bool {
	const undefinedTable, undefinedColumn = "42P01", "42703"
	_, missing, _ := strings.Cut(err.Message, `"`)
	missing, _, _ = strings.Cut(missing, `"`)
	missing = missing[strings.LastIndex(missing, ".")+1:]
	for statement := range c.bindable {
		tokens := sqltext.Tokens(statement.SQL)
		if (err.Code == undefinedTable || err.Code == undefinedColumn) && tokens[0].Is("create", "alter", "drop") &&
			slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.Value() == missing }) {
			return true
		}
	}
	return false
}

// Work runs one worker's session, again and again if it retries.
func (c *Crew) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	if err := c.reconnect(ctx, role.Seat); err != nil {
		return nil, err
	}
	seat := c.conns[role.Seat]
	stop := seat.watch(ctx)
	i := &interpreter{
		crew: c, session: c.session(role.Number), conn: seat, pacer: pacer,
		number: role.Number, random: source(role.Seed, role.Number), variables: seat.variables,
	}
	violation, err := i.work()
	if errors.Is(err, worker.ErrCrash) {
		db.HangUp(ctx, seat.pg) // with its transaction open, as a killed process would
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		c.drop(role.Seat)
	}
	return violation, err
}

// source gives each worker numbers of its own, except under seed 0: when all
// draw alike they meet on the same rows, however many there are.
func source(seed uint64, number int) *rand.Rand {
	if seed == 0 {
		number = 0
	}
	return rand.New(rand.NewPCG(seed, uint64(number)))
}

func (c *Crew) reconnect(ctx context.Context, seat int) (err error) {
	if c.conns[seat] == nil {
		c.conns[seat], err = c.connect(ctx)
	}
	return err
}

// Reset clears each connection's session state, as a pool's deepest reset does.
func (c *Crew) Reset(ctx context.Context, seed uint64) error {
	for seat := range c.conns {
		if err := c.reconnect(ctx, seat); err != nil {
			return err
		}
		defer c.conns[seat].watch(ctx)()
		if err := c.conns[seat].renew(source(seed, seat+1).Float64()); err != nil {
			return err
		}
	}
	for _, seat := range c.conns {
		if err := seat.renewed(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Crew) drop(seat int) {
	if c.conns[seat] != nil {
		c.conns[seat].pg.Conn().Close()
		c.conns[seat] = nil
	}
}

func (c *Crew) keep(seats int) {
	for _, surplus := range c.conns[seats:] {
		if surplus != nil {
			surplus.pg.Close(context.Background())
		}
	}
	c.conns = c.conns[:seats]
}

// Close disconnects the seats.
func (c *Crew) Close() { c.keep(0) }
