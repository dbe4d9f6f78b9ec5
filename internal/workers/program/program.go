// Package program makes workers of a user's own commands. Each reaches the
// scratch database through a proxy, which lets a pacer time its statements.
package program

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/proxy"
	"racedemo/internal/workers/sandbox"
)

// ErrRestartTrial means that the trial must start over: a dry run could not be undone,
// or the search has learnt something about the program that changes its schedules.
var ErrRestartTrial = errors.New("the trial needs a new database")

// Options says what runs, and how.
type Options struct {
	Spec
	// Stepped means that the scheduler paces the workers, and so must see every statement.
	Stepped bool
	// Scan means that the workers are given their tasks by Assign.
	Scan bool
	// Patience is how long a program may go without sending SQL or ending.
	Patience time.Duration
	// Progress hears what is going on.
	Progress func(text string)
}

// Program is a spec in one trial, with what has been learnt about it. It
// outlasts the trial's testbeds, which it serves one after another.
type Program struct {
	Options
	password string
	sandbox  *sandbox.Sandbox // open during Guard

	// Learnt from the dry runs.
	dryRuns      int                    // how many workers have had one
	profiles     map[int]worker.Profile // by command
	accepted     bool                   // one exited with 0
	longest      time.Duration          // the longest that one took
	startup      time.Duration          // how long the application took to answer
	irreversible bool                   // one left what no reset removes: a new table, a lock in a pool
	poolProbed   bool                   // the application's pool has been probed
	scanned      []DryRun

	// Learnt at any time.
	locksTables, runsDDL atomic.Bool
	overlaps             atomic.Bool  // a worker has had two calls under way
	lateBy               atomic.Int64 // the longest from a worker's end to more of its SQL
	afterAnswer          atomic.Bool  // an application has sent a request's SQL after answering it
	waitsForEver         atomic.Bool  // a worker has been seen to wait for a notification with no time limit
	waitingPlaces        sync.Map     // the situations in which one has waited for a notification
	reactions            reactions
	loops                loops
	deadlocks            atomic.Int64
	excused              atomic.Pointer[string] // a note on an SQL error after which a worker claimed success
	determinism          determinism

	mutex       sync.Mutex
	doubt       string // why statements may have gone unseen
	failure     error  // what ends the trial
	notes       []string
	commonDoubt *string               // what the dry runs of a scan gave
	statuses    map[int]worker.Status // by worker
}

// New starts a trial of a spec.
func New(options Options) *Program {
	return &Program{
		Options: options, password: rand.Text(), profiles: map[int]worker.Profile{}, statuses: map[int]worker.Status{},
		determinism: determinism{seed: maphash.MakeSeed(), next: map[past]string{}},
	}
}

// Qualify withdraws a verdict that depends on having seen and paced every
// statement, if that was not so. It returns what else a reader should know.
func (p *Program) Qualify(found *result.Result) []string {
	if found.Load != nil {
		found.Deadlocks += int(p.deadlocks.Load())
	}
	if unsure, ok := errors.AsType[worker.Unsure](p.failed()); ok { // it may have come after the last worker
		p.distrust(string(unsure))
	}
	// Statements that were not paced as they were sent can themselves make a worker stuck.
	onlyStuck := found.Verdict == result.Broken &&
		!slices.ContainsFunc(found.Violations, func(v result.Violation) bool { return v.Kind != result.Stuck })
	switch {
	case p.doubt == "":
	case found.Verdict == result.Held && p.Stepped:
		p.note(words.NotAllScheduled(p.doubt))
	case found.Verdict != result.Broken || onlyStuck:
		found.Verdict, found.Reason, found.Violations, found.Timeline = result.Inconclusive, p.doubt, nil, nil
	}
	if len(p.Commands) > 0 && found.Timeline != nil && found.Serial && len(found.Violations) > 0 && found.Violations[0].Kind == result.Failed {
		p.note(words.ExitStatusFails)
	}
	if found.Verdict == result.Safe || found.Verdict == result.Held {
		if slices.ContainsFunc(p.Commands, ignoresStatus) {
			p.note(words.CurlIgnoresStatus)
		} else if text := p.excused.Load(); text != nil {
			p.note(*text)
		}
	}
	return p.notes
}

// distrust records the first reason why a search cannot call the program safe.
func (p *Program) distrust(reason string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.doubt = cmp.Or(p.doubt, reason)
}

// missed is distrust for statements that went unpaced, which a free run does not mind.
func (p *Program) missed(reason string) {
	if p.Stepped {
		p.distrust(reason)
	}
}

func (p *Program) doubted() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.doubt != ""
}

func (p *Program) note(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// fail records an error that happened on no worker's goroutine, for the next worker to return.
func (p *Program) fail(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failure = cmp.Or(p.failure, err)
}

func (p *Program) failed() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.failure
}

func (p *Program) listen(s *testbed.Testbed, rewrite func(string) string, serve func(*proxy.Conn)) (*proxy.Proxy, error) {
	confined := func(sql string) string {
		if rewrite != nil {
			sql = rewrite(sql)
		}
		return s.Confine(sql)
	}
	return proxy.Listen(proxy.Options{Password: p.password, Config: s.Database.Config(s.Settings), Rewrite: confined, Serve: serve, Fault: p.fail})
}

// Migrate runs the --prepare command on a new testbed.
func (p *Program) Migrate(ctx context.Context, s *testbed.Testbed) error {
	p.Progress("running --prepare")
	var reached atomic.Bool
	listener, err := p.listen(s, nil, func(conn *proxy.Conn) {
		reached.Store(true)
		for {
			call, err := conn.Next()
			for more := err == nil; more; more = err == nil && call.Advance() {
				_, err = call.Pass()
			}
			if err != nil || call.Finish() != nil {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	defer listener.Close()
	migration, err := p.start(shell(p.Prepare), p.environment(s, listener))
	if err != nil {
		return err
	}
	defer migration.kill()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-migration.exited:
	}
	switch {
	case p.failed() != nil:
		return p.failed()
	case !reached.Load():
		return neverConnected("--prepare", migration.report())
	case migration.err != nil:
		return fmt.Errorf("--prepare failed: %w%s", migration.err, quoted(migration.report()))
	}
	return nil
}
