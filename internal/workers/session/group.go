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
	"racedemo/internal/result"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/confine"
	"racedemo/internal/testbed/worker"
)

// Options says what a group runs.
type Options struct {
	Sessions []*race.Session
	Values   map[string]expr.Value // the params and :workers
	Slots    int                   // the connections wanted; a full server gives fewer
	Testbed  *testbed.Testbed
	// Sustained prepares each statement once, and keeps nothing for display. Otherwise
	// each is planned afresh, so that its plan never depends on how often it has run.
	Sustained bool
}

// Group runs sessions, each on the connection of its slot.
type Group struct {
	options  Options
	conns    []*conn // nil where a connection has been dropped
	bindable map[*race.Statement]bool
	confined map[*race.Statement]bool // it may reach outside the database
}

// Open connects the slots.
func Open(ctx context.Context, options Options) (*Group, error) {
	g := &Group{options: options, bindable: map[*race.Statement]bool{}, confined: map[*race.Statement]bool{}}
	for _, session := range options.Sessions {
		for _, statement := range statements(session) {
			g.bindable[statement], g.confined[statement] = takesParameters(statement), confine.Concerns(statement.SQL)
		}
	}
	var mutex sync.Mutex
	var connecting errgroup.Group
	connecting.SetLimit(8)
	for range options.Slots {
		connecting.Go(func() error {
			opened, err := g.connect(ctx)
			if err == nil {
				mutex.Lock()
				defer mutex.Unlock()
				g.conns = append(g.conns, opened)
			}
			return err
		})
	}
	err := connecting.Wait()
	if errors.Is(err, db.ErrNoConnections) && len(g.conns) >= 2 {
		// The server is full, and others may need it too.
		g.keep(len(g.conns) - len(g.conns)/10)
	} else if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Group) connect(ctx context.Context) (*conn, error) {
	pg, err := g.options.Testbed.Connect(ctx)
	if err != nil {
		return nil, err
	}
	opened := &conn{pg: pg, variables: map[string]expr.Value{}, notified: map[string]int{}}
	if g.options.Sustained {
		opened.prepared = map[string]prepared{}
	}
	return opened, nil
}

// Slots is the number of connections.
func (g *Group) Slots() int { return len(g.conns) }

func (g *Group) session(number int) *race.Session { return race.SessionOf(g.options.Sessions, number) }

// Describe says what the race file tells about a worker.
func (g *Group) Describe(number int) worker.Profile {
	session := g.session(number)
	profile := worker.Profile{
		Name: session.Name, Twin: number, Seeded: true, Restarts: slices.Contains(session.Retry, worker.Deadlock),
		Random: session.Random(g.options.Values), Decides: session.Decides(), Effects: session.Effects(),
	}
	for _, statement := range statements(session) {
		profile.Sources = append(profile.Sources, statement.SQL)
	}
	// An effect is recorded with its worker's number.
	if profile.Effects == 0 && !profile.Random && !session.Reads("worker") {
		profile.Twin = slices.Index(g.options.Sessions, session) + 1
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
func (g *Group) reshapes(err *pgconn.PgError) bool {
	const undefinedTable, undefinedColumn = "42P01", "42703"
	_, missing, _ := strings.Cut(err.Message, `"`)
	missing, _, _ = strings.Cut(missing, `"`)
	missing = missing[strings.LastIndex(missing, ".")+1:]
	for statement := range g.bindable {
		tokens := sqltext.Tokens(statement.SQL)
		if (err.Code == undefinedTable || err.Code == undefinedColumn) && sqltext.Classify(tokens) == sqltext.DDL &&
			slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return token.Value() == missing }) {
			return true
		}
	}
	return false
}

// Work runs one worker's session, again and again if it retries.
func (g *Group) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	if err := g.reconnect(ctx, role.Slot); err != nil {
		return nil, err
	}
	slot := g.conns[role.Slot]
	slot.used = true
	stop := slot.watch(ctx)
	i := &interpreter{
		group: g, session: g.session(role.Number), conn: slot, pacer: pacer,
		number: role.Number, random: source(role.Seed, role.Number), variables: slot.variables,
	}
	violation, err := i.work()
	if errors.Is(err, worker.ErrCrash) {
		db.HangUp(ctx, slot.pg) // with its transaction open, as a killed process would
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		g.drop(role.Slot)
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

func (g *Group) reconnect(ctx context.Context, slot int) (err error) {
	if g.conns[slot] == nil {
		g.conns[slot], err = g.connect(ctx)
	}
	return err
}

// Reset clears each connection's session state, or replaces the connection where that is not enough.
func (g *Group) Reset(ctx context.Context, seed uint64) error {
	for slot, old := range g.conns {
		if old != nil && old.used && g.options.Testbed.SingleUse {
			db.HangUp(ctx, old.pg)
			g.conns[slot] = nil
		}
		if err := g.reconnect(ctx, slot); err != nil {
			return err
		}
		defer g.conns[slot].watch(ctx)()
		if err := g.conns[slot].renew(source(seed, slot+1).Float64(), g.options.Testbed.DeadlockTimeout); err != nil {
			return err
		}
	}
	for _, slot := range g.conns {
		if err := slot.renewed(); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) drop(slot int) {
	if g.conns[slot] != nil {
		g.conns[slot].pg.Conn().Close()
		g.conns[slot] = nil
	}
}

func (g *Group) keep(slots int) {
	var closing sync.WaitGroup
	for _, surplus := range g.conns[slots:] {
		if surplus != nil {
			closing.Go(func() { g.options.Testbed.Disconnect(surplus.pg) })
		}
	}
	closing.Wait()
	g.conns = g.conns[:slots]
}

// Close disconnects the slots.
func (g *Group) Close() { g.keep(0) }
