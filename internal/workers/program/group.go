package program

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"racedemo/db/snapshot"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// MaxSlots is how many processes run at once. Further workers queue.
const MaxSlots = 64

// group is a program on one testbed.
type group struct {
	*Program
	testbed *testbed.Testbed
	app     *application // nil without --serve
	traffic traffic
	names   atomic.Pointer[names]

	// One of these is set once the runs alone are over.
	watching atomic.Bool             // the scheduler must see every statement
	barrier  atomic.Pointer[barrier] // the workers run freely

	reopened atomic.Bool // a line was sent the statement that began its hold a second time

	working atomic.Int32
	started atomic.Int32 // the workers of this run that have sent SQL
}

func (c *group) open(ctx context.Context) error {
	if err := c.loadNames(ctx); err != nil {
		return err
	}
	if c.Serve != "" {
		if err := c.launch(ctx); err != nil {
			return err
		}
	}
	if err := c.rehearse(ctx); err != nil {
		return err
	}
	if err := c.crowd(ctx); err != nil {
		return err
	}
	if c.watching.Store(c.Stepped); !c.Stepped {
		c.barrier.Store(newBarrier(c, c.Slots()))
	}
	return nil
}

func (c *group) loadNames(ctx context.Context) error {
	loaded, err := loadNames(ctx, c.testbed.Conn)
	c.names.Store(&loaded)
	return err
}

func (c *group) known() names { return *c.names.Load() }

// stall is how long a worker may be silent while others are held. All start at
// once, so each may take several times as long as it did alone.
func (c *group) stall() time.Duration {
	return min(c.Patience, 3*time.Second+time.Duration(2+min(c.testbed.Workers, 8))*c.longest)
}

// Slots is how many processes run at once.
func (c *group) Slots() int { return min(c.testbed.Workers, MaxSlots) }

// Describe says what the runs alone showed. Each worker is told its number, so none has a twin.
func (c *group) Describe(number int) worker.Profile {
	return worker.Profile{Name: c.name(number), Twin: number, Sources: c.sources[c.turn(number)]}
}

// Work runs one process to its end.
func (c *group) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	a := c.newActor(role.Number, pacer)
	if c.Stepped {
		a.patience, a.trail = c.stall(), trail{worker: a.number}
	} else if c.app == nil {
		slot := c.barrier.Load().slot(ctx, pacer)
		defer slot.arrive()
		a.pacer = slot
	}
	c.working.Add(1)
	violation, err := c.run(ctx, a)
	switch last := c.working.Add(-1) == 0; {
	case err != nil:
	case c.Stepped && len(a.sources) == 0:
		c.suspect(fmt.Sprintf("%s %d ended without sending any SQL, which it did send when run alone", c.name(a.number), a.number))
	case c.Stepped && a.ignored().SQLState != "":
		c.excused.CompareAndSwap(nil, new(a.ignored().Error))
	case !c.Stepped && last && c.app != nil:
		// The rules must wait for what the application does after it has answered.
		poll(ctx, c.stall(), func() bool { return c.traffic.quiet(2 * time.Duration(c.lateBy.Load())) })
	}
	return violation, err
}

func (c *group) newActor(number int, pacer worker.Pacer) *actor {
	return &actor{
		group: c, number: number, pacer: pacer, inbox: make(chan *request), gone: make(chan struct{}),
		told: map[string]bool{}, history: history{sent: map[string]bool{}},
	}
}

func (c *group) run(ctx context.Context, a *actor) (*result.Violation, error) {
	err := c.perform(ctx, a)
	if failure := c.failed(); failure != nil {
		err = failure
	}
	if c.app != nil && (err != nil || a.holding((*line).holds)) {
		c.app.spoilt.Store(true)
	}
	if c.app != nil && err == nil && a.holding((*line).InTransaction) {
		err = worker.Unsure("the application leaves a transaction open after it has answered")
	}
	if err != nil || a.process.err == nil {
		return nil, err
	}
	if _, exited := errors.AsType[*exec.ExitError](a.process.err); !exited {
		return nil, a.process.err
	}
	violation := &result.Violation{
		Kind: result.Failed, Text: fmt.Sprintf("%s failed with %s", c.shown(a.number), a.process.err),
		SQLState: a.failure.SQLState, Output: a.process.report(),
	}
	if a.failure.SQLState != "" {
		violation.Text += " after the error: " + a.failure.Error
	}
	if c.app != nil {
		violation.Output = excerpt(strings.TrimSpace(violation.Output + "\n" + c.app.process.printed()))
	}
	return violation, nil
}

// perform runs an actor's process. By the time it returns, the process and any
// connections of its own have gone.
func (c *group) perform(ctx context.Context, a *actor) (err error) {
	if c.app != nil {
		a.door = c.app.door
	} else {
		// With a port for each worker, a connection says whose it is.
		a.door, err = c.listen(c.testbed, func(conn *proxy.Conn) { c.attend(conn, func(*line) *actor { return a }) })
		if err != nil {
			return err
		}
		defer a.door.Close()
	}
	defer close(a.gone)
	if err := c.app.claim(ctx, a); err != nil {
		return err
	}
	defer c.app.yield(a)
	if a.process, err = c.startWorker(a.number, a.door); err != nil {
		return err
	}
	// The process goes first, so that it cannot react to losing its connections.
	defer a.process.kill()
	if err := a.act(ctx); err != nil {
		return err
	}
	a.did("its end")
	if a.alone && c.app == nil && a.process.err == nil && a.process.family.alive() {
		c.missed(a.who() + " leaves a process running when it exits, whose SQL cannot be scheduled")
	}
	return nil
}

func (c *group) startWorker(number int, door *proxy.Proxy) (*process, error) {
	env := c.app.address(c.environment(c.testbed, door))
	env["RACEDEMO_WORKER"] = strconv.Itoa(number)
	command := env.fill(c.Commands[c.turn(number)])
	return c.start(exec.Command(command[0], command[1:]...), env)
}

// overhear takes note of a call that no worker took.
func (c *group) overhear(answer worker.Answer) {
	if answer.SQLState == worker.Deadlock {
		c.deadlocks.Add(1)
	}
	if c.app != nil && changes(answer) && c.app.starting.Load() && !c.overlaps.Load() {
		c.note("The application changed rows as it started. The starting state is what @setup and it left together.")
	}
}

// Reset has nothing to do for commands, which start afresh. An application that
// has been cut off in the middle of a request is in no known state, and starting
// it again may write to the database, so it needs a new testbed.
func (c *group) Reset(context.Context, uint64) error {
	if c.app == nil {
		return nil
	}
	if c.app.spoilt.Load() || c.app.process.ended() {
		return snapshot.ErrSchemaChanged
	}
	c.started.Store(0)
	c.app.forgetOutput()
	return c.failed()
}

// Close ends the application.
func (c *group) Close() {
	if c.app != nil {
		c.app.close()
	}
}
