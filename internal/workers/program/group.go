package program

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
)

// MaxSlots is how many processes run at once. Further workers queue.
const MaxSlots = 64

// host is where the workers' SQL comes from: their own commands, or an application that serves them.
type host interface {
	worker.Group
	// open starts what the workers need, and gives each a dry run.
	open(context.Context) error
	// run runs a worker to its end.
	run(context.Context, *workerRun) (*result.Violation, error)
	// resume returns when a worker may get an answer, and suspend says that it has sent its next call.
	resume(context.Context, *workerRun) error
	suspend(*workerRun)
	// mayGoOn reports whether more SQL can come although the worker's process has exited.
	mayGoOn(*workerRun) bool
	// running reports whether a process that serves the workers is at work.
	running() bool
	// observe hears the answer to a call that no worker took.
	observe(worker.Answer)

	// subject is what messages call the sender of a worker's SQL.
	subject(*workerRun) string
	// lateSQL is the reason to give for SQL that comes after a worker's end.
	lateSQL(*workerRun) string
	// stalled is the reason to give for a worker that is silent in a schedule.
	stalled(*workerRun) string
}

// group is a program on one testbed: the part that both kinds of host share.
type group struct {
	*Program
	host    host
	testbed *testbed.Testbed
	traffic traffic
	names   atomic.Pointer[names]
	// variables is added to the environment of each worker.
	variables environment

	pool pool
	// surprised means that a call has come when nobody was waiting for it. startOver gives the error for that.
	surprised    atomic.Bool
	startOver    func() error
	doubtAtStart string

	abandoned atomic.Bool             // a worker was cut off, so an application is in no known state
	barrier   atomic.Pointer[barrier] // set when the workers run freely
	reopened  atomic.Bool             // a client was sent the statement that began its hold a second time
	started   atomic.Int32            // the workers of this run that have sent SQL
}

// NewGroup provides a testbed's workers, once each has been seen to work alone.
func (p *Program) NewGroup(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
	g := &group{Program: p, testbed: s}
	g.pool.group, g.pool.first, g.startOver = g, map[shortage]string{}, sync.OnceValue(g.learnFromSurprise)
	if g.host = (commands{g}); p.Serve != "" {
		g.host = newApplication(g)
	}
	err := g.loadNames(ctx)
	if err == nil {
		err = g.host.open(ctx)
	}
	if err != nil {
		g.host.Close()
		return nil, err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.doubtAtStart = g.doubt
	return g.host, nil
}

func (g *group) loadNames(ctx context.Context) error {
	loaded, err := loadNames(ctx, g.testbed.Conn)
	g.names.Store(&loaded)
	return err
}

func (g *group) known() names { return *g.names.Load() }

// stall is how long a worker may be silent while others are held. All start at
// once, so each may take several times as long as it did alone.
func (g *group) stall() time.Duration {
	return min(g.Patience, 3*time.Second+time.Duration(2+min(g.testbed.Workers, 8))*g.longest)
}

// Slots is how many processes run at once.
func (g *group) Slots() int { return min(g.testbed.Workers, MaxSlots) }

// Describe says what the dry runs showed. Each worker is told its number, so none has a twin.
func (g *group) Describe(number int) worker.Profile {
	profile := g.profiles[g.turn(number)]
	profile.Name, profile.Twin, profile.StartsAlone = g.name(number), number, g.Serve != ""
	return profile
}

func (g *group) newWorker(number int, pacer worker.Pacer) *workerRun {
	w := &workerRun{group: g, number: number, pacer: pacer, inbox: make(chan *request), gone: make(chan struct{})}
	if g.Stepped {
		w.threads = pacer.(worker.Threads)
	}
	w.collecting.Store(true)
	return w
}

// work runs a worker of a schedule or of a free run.
func (g *group) work(ctx context.Context, number int, pacer worker.Pacer) (*result.Violation, error) {
	w := g.newWorker(number, pacer)
	if g.Stepped {
		w.patience, w.past = g.stall(), past{worker: number}
	}
	violation, err := g.host.run(ctx, w)
	if err == nil {
		g.keepStatus(w)
	}
	switch {
	case err != nil || !g.Stepped:
	case violation != nil && w.outwaited(violation):
		return nil, worker.Unsure(words.OwnTimeLimit(g.shown(number), w.waited.Round(100*time.Millisecond)) + quoted(violation.Output))
	case len(w.sources) == 0:
		g.distrust(words.SentNothing(g.name(number), number))
	case w.ignored().SQLState != "":
		g.excused.CompareAndSwap(nil, new(words.IgnoredError(w.process.status, w.ignored().Error)))
	}
	return violation, err
}

// outwaited reports whether a worker seems to have failed only because racedemo kept its answers from it for so long.
func (w *workerRun) outwaited(v *result.Violation) bool {
	return w.waited > time.Second && v.SQLState == "" && timeLimit.MatchString(v.Output)
}

// execute runs a worker's process and takes its calls. The caller closes the
// connections afterwards, so that the process cannot react to losing them.
func (g *group) execute(ctx context.Context, w *workerRun) (err error) {
	defer close(w.gone)
	if w.process, err = g.startWorker(w.number, w.proxy); err != nil {
		return err
	}
	defer w.process.kill()
	if err = w.act(ctx); err == nil {
		w.leftChild = w.process.leftChild()
	}
	return cmp.Or(g.failed(), err)
}

func (g *group) startWorker(number int, listener *proxy.Proxy) (*process, error) {
	if len(g.Requests) > 0 {
		return g.send(g.Requests[g.turn(number)], g.variables["RACEDEMO_URL"]), nil
	}
	env := g.environment(g.testbed, listener)
	maps.Copy(env, g.variables)
	env["RACEDEMO_WORKER"] = strconv.Itoa(number)
	command := env.fill(g.Commands[g.turn(number)])
	return g.start(exec.Command(command[0], command[1:]...), env)
}

// succeeded reports whether the worker's process exited with 0, or with a status that --ok-exit names.
func (w *workerRun) succeeded() bool {
	return w.process.err == nil || slices.Contains(w.group.OKExits, w.process.status)
}

// violation says how a worker's process failed, if it did.
func (w *workerRun) violation() (*result.Violation, error) {
	if w.succeeded() {
		return nil, nil
	}
	_, answered := errors.AsType[requestError](w.process.err)
	if _, exited := errors.AsType[*exec.ExitError](w.process.err); !exited && !answered {
		return nil, w.process.err
	}
	violation := &result.Violation{
		Kind: result.Failed, Text: words.ProgramFailed(w.group.shown(w.number), w.process.err),
		SQLState: w.failure.SQLState, Output: w.process.report(),
	}
	if w.failure.SQLState != "" {
		violation.Text = words.AfterError(violation.Text, w.failure.Error)
	}
	return violation, nil
}
