package fix

import (
	"context"
	"slices"
	"strings"
	"time"

	"racedemo/db"
	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/race"
)

const (
	// mostFollowUps is how many changes are tried on top of others that failed.
	mostFollowUps = 16
	// mostSteps is how many changes one fix may add to its first.
	mostSteps = 2
	// Once there is a fix, others get as long again as it took, or spareTime if that is more.
	spareTime = 2 * time.Second
	// briefTime is how long a change with a retry gets at first. Its search can be far longer than that of a lock.
	briefTime = 5 * time.Second
)

// search looks for the fixes of one broken strategy.
type search struct {
	*Job
	server   *db.Server
	strategy *race.Strategy
	broken   result.Result
	original code

	repair result.Repair
	seen   map[string]bool
	// followUps holds changes to the code of changes that failed: the likelier, and the rest.
	followUps [2][]change
	// sizes holds the numbers of workers with which a fix must be safe.
	sizes []int
	// deadline is set by the first fix, and ends the search for others.
	began, deadline time.Time
	// postponed holds the changes whose search used up briefTime, which does not apply once the search is patient.
	postponed []change
	patient   bool
}

func newSearch(j *Job, server *db.Server, strategy *race.Strategy, broken result.Result) *search {
	s := &search{Job: j, server: server, strategy: strategy, broken: broken, seen: map[string]bool{}, began: time.Now()}
	s.repair = result.Repair{Fixes: []result.Fix{}, Tried: []result.Attempt{}}
	if j.racesProgram() {
		s.original = observed(broken.Timeline)
	} else {
		s.original = written(j.request.File, strategy)
	}
	return s
}

func (s *search) run(ctx context.Context) (*result.Repair, error) {
	f := s.study(s.original, s.broken)
	err := s.chooseSizes(ctx)
	switch {
	case err != nil || s.repair.NoFix != "":
	case s.failsInTurn():
		err = s.tryAll(ctx, f.propose(releaseAtTheEnd), 1)
	default:
		err = s.tryInOrder(ctx, f)
	}
	if len(s.repair.Fixes) == 0 && s.repair.NoFix == "" {
		s.repair.NoFix = s.explain()
	}
	return &s.repair, err
}

// tryInOrder goes on to larger changes only while it has too few fixes.
func (s *search) tryInOrder(ctx context.Context, f failure) error {
	for _, try := range []func() error{
		func() error { return s.tryAll(ctx, f.propose(f.proposals()...), s.mostFixes) },
		func() error { return s.tryFollowUps(ctx) },
		func() error { return s.tryAll(ctx, f.propose(f.retries()...), 1) },
		func() error { return s.tryAll(ctx, f.propose(lastResorts...), min(2, s.mostFixes)) },
		func() error { return s.tryFollowUps(ctx) },
		func() error { return s.tryPostponed(ctx) },
	} {
		if err := try(); err != nil {
			return err
		}
	}
	return nil
}

// tryPostponed gives the searches that were cut short all their time.
func (s *search) tryPostponed(ctx context.Context) error {
	s.patient = true
	clear(s.seen)
	return s.tryAll(ctx, s.postponed, 1)
}

func (s *search) late() bool { return !s.deadline.IsZero() && time.Now().After(s.deadline) }

func (s *search) tryFollowUps(ctx context.Context) error {
	for range mostFollowUps {
		queue := &s.followUps[0]
		if len(*queue) == 0 {
			queue = &s.followUps[1]
		}
		next := (*queue)[:min(1, len(*queue))]
		*queue = (*queue)[len(next):]
		if err := s.tryAll(ctx, next, 1); err != nil {
			return err
		}
	}
	s.followUps = [2][]change{}
	return nil
}

// tryAll tries changes until there are enough fixes.
func (s *search) tryAll(ctx context.Context, changes []change, enough int) error {
	for _, c := range changes {
		offered := slices.ContainsFunc(s.repair.Fixes, func(fix result.Fix) bool {
			// Where a transaction is enough, anything else would only add to it. Sorting the
			// statements and locking their rows first are different enough to show both.
			return fix.Kind == result.Transaction || isLastResort(fix.Kind) || fix.Kind == c.kind && (c.kind != result.LockOrder || fix.Why == c.why)
		})
		if text := c.code.String(); len(s.repair.Fixes) < enough && !offered && !s.seen[text] && !s.late() {
			s.seen[text] = true
			if err := s.try(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// study reads a failing schedule of the code.
func (s *search) study(c code, found result.Result) failure {
	f := study(c, found, s.schemas[s.strategy.Name], func(session int, l line, step result.Step) bool {
		if (step.Worker-1)%len(c.sessions) != session {
			return false
		}
		if s.racesProgram() {
			return clause.Shape(l.Text) == clause.Shape(step.SQL)
		}
		// Several statements may stand on one line.
		return step.Line == l.Line.Line && strings.EqualFold(clause.Of(step.SQL).At(0).Text, clause.Of(l.Text).At(0).Text)
	})
	f.rules = s.strategy.Nevers
	return f
}

// followUp proposes further changes for one that failed. If it failed as the
// original did, it was the wrong change, unless it only locked too little.
func (s *search) followUp(c change, found result.Result) {
	f := s.study(c.code, found)
	proposals := f.proposals()
	switch {
	case c.steps == mostSteps:
		return
	case isLastResort(c.kind):
		proposals = []proposal{retryTheError}
	case f.failed.SQLState == "" && s.strategy.Crash:
		proposals = []proposal{inOneTransaction}
	case f.failed.SQLState == "" && failedStep(s.broken).SQLState == "":
		if c.kind != result.RowLock && c.kind != result.Snapshot || c.steps > 0 {
			return
		}
		proposals = []proposal{inOneTransaction, lockTheRead, oneSnapshot}
	}
	// A new error is the nearest to a fix, since the old failure may be gone.
	queue := &s.followUps[1]
	if f.failed.SQLState != "" && f.failed.SQLState != failedStep(s.broken).SQLState {
		queue = &s.followUps[0]
	}
	for _, next := range f.propose(proposals...) {
		*queue = append(*queue, c.then(next))
	}
}

func crashes(found result.Result) bool {
	return slices.ContainsFunc(found.Steps, func(step result.Step) bool { return step.Kind == result.Crash })
}

// failsInTurn reports whether the strategy breaks with no overlap and no crash.
func (s *search) failsInTurn() bool { return s.broken.Serial && !crashes(s.broken) }

// explain says why there is no fix.
func (s *search) explain() string {
	switch effect := s.original.has(isEffect); {
	case s.failsInTurn():
		return "It breaks even when the workers run one after another, so this is no race. " +
			"A fix must do what the original does then, and would break too. Mend the code's logic, or the rule."
	case slices.ContainsFunc(s.repair.Tried, func(a result.Attempt) bool { return strings.HasPrefix(a.Outcome, notProved) }):
		return "A change below did not break, but its search was not complete, so it is not known to be safe."
	case s.strategy.Crash && effect:
		return "A crash can come between an effect and the write that records it, and no transaction covers both. " +
			"Record the intent first, give the other service an idempotency key, and have a later run finish what is left."
	case s.racesProgram():
		return "No change that the proxy can make to single statements, or to the schema, is safe. " +
			"Make one of the untried changes in the code, or write the request as a @session, for which fix can try them all."
	case effect:
		return "None of the changes that fix knows is safe. It tries no retry that would repeat an effect."
	}
	return "None of the changes that fix knows is safe here."
}
