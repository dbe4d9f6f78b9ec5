package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// loadWorkers is with how many workers a fix's rate is measured.
const loadWorkers = 8

// chooseSizes settles on two workers, three, and the number that broke. It gives
// up if the original cannot run with three even when they take turns.
func (s *search) chooseSizes(ctx context.Context) error {
	s.sizes = []int{s.broken.Workers}
	for _, workers := range []int{2, 3} {
		if workers == s.broken.Workers || workers < max(len(s.strategy.Sessions), len(s.request.Program.Commands)) {
			continue
		}
		request := s.requestFor(s.request.File, s.strategy.Name, workers)
		request.Mode = result.Replay
		found, err := s.result(ctx, request)
		mistake := isMistake(err)
		switch fails := mistake || found.Verdict == result.Broken && !s.failsInTurn(); {
		case err != nil && !mistake:
			return err
		case !fails:
			s.sizes = append(s.sizes, workers)
		case workers > s.broken.Workers && len(s.request.Workers) == 0:
			s.repair.NoFix = fmt.Sprintf("A fix must be safe with %d workers too, but then the original fails even when they run one after another (%s). "+
				"Let the rules and the values depend on :workers and :worker, or settle for fewer with --workers %d.", workers, outcome(found, err), s.broken.Workers)
		}
	}
	return nil
}

func (s *search) requestFor(file *race.File, strategy string, workers int) engine.Request {
	request := s.request
	request.File, request.Strategies, request.Workers, request.Unsimplified = file, []string{strategy}, []int{workers}, true
	return request
}

func (s *search) result(ctx context.Context, request engine.Request) (result.Result, error) {
	job, err := engine.New(request)
	if err != nil {
		return result.Result{}, err
	}
	report, err := job.Run(ctx, s.server)
	if err != nil {
		return result.Result{}, err
	}
	return report.Results[0], nil
}

// candidate is a change as a strategy that the engine can run.
type candidate struct {
	change
	name, source string
	file         *race.File
	rewrite      func(sql string) string
}

// build writes the change into a copy of the race file, so that what is checked is what --write saves.
func (s *search) build(c change) (candidate, error) {
	built := candidate{change: c, name: s.name(s.strategy.Name, c.kind)}
	sections, _ := s.request.File.Written(s.strategy)
	body := c.code.String()
	if s.racesProgram() {
		body = c.code.setupText()
	}
	about := strings.Join(strings.Fields(c.sentence()), " ")
	built.source = fmt.Sprintf("-- @strategy %s\n-- %s\n-- %s\n-- @expect safe\n%s%s", built.name, about, strings.Join(strings.Fields(c.why), " "), sections, body)
	var err error
	if built.file, err = s.request.File.Add(built.source); err != nil || s.racesProgram() {
		return built, err
	}
	// Steps name their lines in the new file.
	placed := written(built.file, built.file.Strategies[len(built.file.Strategies)-1]).sessions
	built.code = c.code.each(func(own session) session {
		own.lines = slices.Clone(own.lines)
		for i := range own.lines {
			own.lines[i].Pos = placed[0].lines[i].Pos
		}
		placed = placed[1:]
		return own
	})
	return built, nil
}

// try adds a change to the fixes or to the attempts.
func (s *search) try(ctx context.Context, c change) error {
	rewrite, possible := c.code.inFlight(s.original)
	if s.racesProgram() && !possible {
		listed := slices.ContainsFunc(s.repair.Tried, func(a result.Attempt) bool { return a.Kind == c.kind && a.Outcome == notTried })
		if c.steps == 0 && c.kind != result.Transaction && !listed {
			s.reject(c, notTried)
		}
		return nil
	}
	if s.racesProgram() { // the proxy changes a statement wherever it comes from, and the diff must show that
		c.code.sessions = s.original.editAll(rewrite).sessions
	}
	built, err := s.build(c)
	if err == nil {
		built.rewrite = rewrite
		err = s.prove(ctx, built)
	}
	if isMistake(err) {
		return nil // PostgreSQL does not accept it, or the starting data rules it out
	}
	if unsure, ok := errors.AsType[worker.Unsure](err); ok && ctx.Err() == nil {
		switch {
		case s.late():
		case s.brief(c):
			s.postponed = append(s.postponed, c)
		default:
			s.reject(c, notProved+outcome(result.Result{}, unsure))
		}
		return nil
	}
	return err
}

func isMistake(err error) bool {
	_, ok := errors.AsType[*race.Mistake](err)
	return ok
}

// How the outcome of an attempt starts, if it has no verdict.
const (
	notTried  = "not tried: the proxy cannot make this change"
	notProved = "not proved: "
)

func (s *search) reject(c change, outcome string) {
	attempt := result.Attempt{Kind: c.kind, Text: c.sentence(), Outcome: outcome}
	if !slices.ContainsFunc(s.repair.Tried, func(old result.Attempt) bool { return old.Text == attempt.Text }) {
		s.repair.Tried = append(s.repair.Tried, attempt)
	}
}

func (s *search) brief(c change) bool { return !s.patient && c.addsRetry(s.original) }

func (s *search) requestOf(c candidate, workers int) engine.Request {
	request := s.requestFor(c.file, c.name, workers)
	if s.racesProgram() {
		request.Program.Rewrite = c.rewrite
	}
	if s.brief(c.change) {
		request.Timeout = min(request.Timeout, briefTime)
	}
	if !s.deadline.IsZero() {
		request.Timeout = min(request.Timeout, max(time.Until(s.deadline), time.Millisecond))
	}
	if progress := s.request.Progress; progress != nil {
		request.Progress = func(text string) {
			progress(fmt.Sprintf("%s, %d workers:%s", c.name, workers, strings.TrimPrefix(text, c.name+":")))
		}
	}
	return request
}

func (s *search) prove(ctx context.Context, c candidate) error {
	var found result.Result
	for i, workers := range s.sizes {
		request := s.requestOf(c, workers)
		if c.mayDropWork(s.original) {
			request.Adapt = compareWithSerialOrders
		}
		var err error
		switch found, err = s.result(ctx, request); {
		case err != nil && s.racesProgram() && ctx.Err() == nil && !isMistake(err):
			s.reject(c.change, "the program fails with it: "+outcome(found, err))
			return nil
		case err != nil:
			return err
		case found.Verdict == result.Inconclusive:
			return worker.Unsure(fmt.Sprintf("with %d workers, %s", workers, found.Reason))
		case found.Verdict == result.Broken && found.Serial && !crashes(found):
			return nil // it does not fit this code at all
		case found.Verdict == result.Broken:
			with := ""
			if i > 0 {
				with = fmt.Sprintf(" with %d workers", workers)
			}
			s.reject(c.change, "still breaks"+with+": "+outcome(found, nil))
			s.followUp(c.change, found)
			return nil
		case i == 0:
			if difference, err := s.differ(ctx, c); err != nil {
				return err
			} else if difference != "" {
				s.reject(c.change, "is safe, but does something else when the workers run one after another: "+difference)
				return nil
			}
		}
	}
	return s.offer(ctx, c, found)
}

func compareWithSerialOrders(trial *testbed.Trial) {
	strategy := *trial.Strategy
	strategy.Serial = true
	trial.Strategy = &strategy
}

func (s *search) differ(ctx context.Context, c candidate) (string, error) {
	workers := slices.Max(s.sizes)
	original, err := engine.New(s.requestFor(s.request.File, s.strategy.Name, workers))
	if err != nil {
		return "", err
	}
	changed, err := engine.New(s.requestOf(c, workers))
	if err != nil {
		return "", err
	}
	return original.Differ(ctx, s.server, changed)
}

func outcome(found result.Result, err error) string {
	if err != nil {
		text, _, _ := strings.Cut(err.Error(), "\n")
		return text
	}
	return found.Violations[0].Text
}

func (s *search) offer(ctx context.Context, c candidate, checked result.Result) error {
	fix := result.Fix{
		Kind: c.kind, Text: c.sentence(), Why: c.why, Strategy: c.name, Spellings: c.spelled(),
		Workers: slices.Sorted(slices.Values(s.sizes)), Checked: checked,
	}
	fix.Diff, fix.Source = c.code.diff(s.original)
	if !s.racesProgram() && s.loadTime > 0 { // a program's rate would be that of starting processes
		request := s.requestOf(c, 0)
		request.Mode, request.Workers, request.Duration, request.Timeout = result.Bench, []int{loadWorkers}, s.loadTime, 2*time.Second
		// A file that is made for a few workers may not run with more, which is no fault of the fix.
		if job, err := engine.New(request); err == nil {
			if found, err := job.Load(ctx, s.server); err == nil && found.Speed != nil && found.Errors == 0 {
				fix.PerSecond = found.PerSecond
			}
		}
	}
	if len(s.repair.Fixes) == 0 {
		s.deadline = time.Now().Add(max(spareTime, time.Since(s.began)))
	}
	s.repair.Tried = slices.DeleteFunc(s.repair.Tried, func(old result.Attempt) bool { return old.Text == fix.Text })
	s.repair.Fixes, s.written, s.names = append(s.repair.Fixes, fix), append(s.written, c.source), append(s.names, c.name)
	return ctx.Err()
}
