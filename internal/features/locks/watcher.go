// Package locks keeps a race open for people to type at, and says in words who
// holds and who waits for which lock.
package locks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// Watcher is a strategy in its starting state, with nobody at work on it but the terminals.
type Watcher struct {
	testbed   *testbed.Testbed
	terminals map[uint32]*terminal // by backend
	// unstarted is what the rules say before any work is done. A rule such as
	// "everyone is served" fails then, through nobody's fault.
	unstarted result.Violations
}

// terminal is what is remembered of a connection from one look to the next.
type terminal struct {
	number int
	scopes map[lock]string // how long each of its advisory locks lasts, where known
}

// picture is one look, in words.
type picture struct {
	terminals []account // by number
	deadlock  bool
	rules     []view.Line
}

// account is what one terminal is doing.
type account struct {
	number          int
	state           string
	statement, sent string // its last, and when
	holds           []hold
	waits           string
}

// Open sets the trial up.
func Open(ctx context.Context, trial testbed.Trial) (*Watcher, error) {
	trial.NewGroup = func(context.Context, *testbed.Testbed) (worker.Group, error) { return nil, nil }
	s, err := testbed.Open(ctx, trial, 0)
	if err != nil {
		return nil, err
	}
	w := &Watcher{testbed: s, terminals: map[uint32]*terminal{}}
	// A rule may be unable to run yet, as by dividing by a count. The first look says so.
	_, w.unstarted, _ = s.Judge(ctx, nil)
	// The level is for the terminals. The timeouts keep the watcher out of their
	// way: it must never queue for long behind a table lock, or hold one.
	err = s.Exec(ctx, fmt.Sprintf(`ALTER ROLE SESSION_USER IN DATABASE %s SET default_transaction_isolation = '%s';
		SET lock_timeout = '20ms'; SET statement_timeout = '2s'`, s.Database.Name(), trial.Isolation.SQL()))
	if err != nil {
		s.Close()
		return nil, err
	}
	return w, nil
}

// Close disconnects the terminals and gives the database back.
func (w *Watcher) Close() { w.testbed.Close() }

func (w *Watcher) look(ctx context.Context) (picture, error) {
	s, err := read(ctx, w.testbed)
	if err != nil {
		return picture{}, err
	}
	w.greet(s.backends)
	p := picture{deadlock: s.waits.Cyclic()}
	for _, b := range s.backends {
		t := w.terminals[b.PID]
		t.learnScopes(b)
		p.terminals = append(p.terminals, account{
			number: t.number, state: state(b), statement: view.Cut(sqltext.Compact(b.Query), maxStatement), sent: b.Sent,
			holds: s.holds(b, t.scopes), waits: s.wait(b, w.name),
		})
	}
	slices.SortFunc(p.terminals, func(a, b account) int { return a.number - b.number })
	p.rules, err = w.judge(ctx)
	return p, err
}

// greet gives each newcomer the lowest free number, so a terminal that reconnects keeps its own.
func (w *Watcher) greet(backends []backend) {
	maps.DeleteFunc(w.terminals, func(pid uint32, _ *terminal) bool {
		return !slices.ContainsFunc(backends, func(b backend) bool { return b.PID == pid })
	})
	taken := map[int]bool{}
	for _, t := range w.terminals {
		taken[t.number] = true
	}
	number := 1
	for _, b := range backends {
		for ; w.terminals[b.PID] == nil; number++ {
			if !taken[number] {
				w.terminals[b.PID] = &terminal{number: number}
			}
		}
	}
}

func name(number int) string { return fmt.Sprint("terminal ", number) }

func (w *Watcher) name(pid uint32) string {
	if t := w.terminals[pid]; t != nil {
		return name(t.number)
	}
	return "another process"
}

// The scopes of an advisory lock.
const (
	sessionScope     = " (session: until it unlocks or disconnects)"
	transactionScope = " (transaction: until COMMIT or ROLLBACK)"
)

// learnScopes works out what pg_locks does not say. A lock held outside any
// transaction is the session's; and a lone new lock is of the kind that the last
// statement asked for.
func (t *terminal) learnScopes(b backend) {
	scopes := map[lock]string{}
	var fresh []lock
	outside := b.State == "idle" && !slices.ContainsFunc(b.Locks, func(l lock) bool { return l.Type == "virtualxid" })
	for _, l := range b.Locks {
		if l.Type != "advisory" || !l.Granted {
			continue
		}
		scope, known := t.scopes[l]
		if outside {
			scope = sessionScope
		} else if !known {
			fresh = append(fresh, l)
		}
		scopes[l] = scope
	}
	var asked []string
	for _, token := range sqltext.Tokens(b.Query) {
		switch function, is := sqltext.AdvisoryFunction(token.Value()); {
		case token.Kind != sqltext.Word, !is, function.Unlocks:
		case function.Xact:
			asked = append(asked, transactionScope)
		default:
			asked = append(asked, sessionScope)
		}
	}
	if len(fresh) == 1 && len(asked) == 1 {
		scopes[fresh[0]] = asked[0]
	}
	t.scopes = scopes
}

// judge runs the rules on what is committed now.
func (w *Watcher) judge(ctx context.Context) ([]view.Line, error) {
	strategy := w.testbed.Strategy
	show, violations, err := w.testbed.Judge(ctx, nil)
	if mistake, ok := errors.AsType[*race.Mistake](err); ok {
		err = mistake.Err
	} else if err != nil && !isRefusal(err) {
		return nil, err
	}
	if err != nil {
		why, _, _ := strings.Cut(err.Error(), "\n")
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == worker.LockNotAvailable {
			why = "a table is locked against readers"
		}
		return []view.Line{{Tone: view.Warn, Mark: "?", Text: "the rules cannot be checked now: " + why}}, nil
	}
	var lines []view.Line
	for _, never := range strategy.Nevers {
		line := view.Line{Tone: view.Good, Mark: "✓", Text: "not happening: " + never.Text}
		switch rows := evidence(violations, never); {
		case needsEffects(strategy, never.Query):
			line = view.Line{Tone: view.Warn, Mark: "?", Text: `cannot tell without \effect, which psql lacks: ` + never.Text}
		case rows == nil:
		case slices.EqualFunc(rows, evidence(w.unstarted, never), slices.Equal):
			line = view.Line{Tone: view.Quiet, Mark: "?", Text: "too early to tell: " + never.Text}
		default:
			line = view.Line{Tone: view.Bad, Mark: "✗", Text: "broken if all stop now: " + never.Text + " (" + view.Row(rows[0]) + ")"}
		}
		lines = append(lines, line)
	}
	if len(show) > 0 && !needsEffects(strategy, strategy.Show) {
		lines = append(lines, view.Line{Tone: view.Data, Mark: "→", Text: view.Row(show)})
	}
	return lines, nil
}

func evidence(violations result.Violations, never race.Never) []result.Row {
	for _, violation := range violations {
		if violation.Text == never.Text {
			return violation.Rows
		}
	}
	return nil
}

func needsEffects(strategy *race.Strategy, query *race.Statement) bool {
	return slices.ContainsFunc(sqltext.Tokens(query.SQL), func(t sqltext.Token) bool { return t.Value() == "effects" }) &&
		slices.ContainsFunc(strategy.Sessions, func(s *race.Session) bool { return s.Effects() > 0 })
}
