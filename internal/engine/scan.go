package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"racedemo/internal/explore/search"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// pairs reports whether the job races its tasks two at a time.
func (j *Job) pairs() bool { return j.Scan || len(j.Pair) > 0 }

// vetPairs finds what is wrong with a request for pairs before anything is started.
func (j *Job) vetPairs() error {
	switch {
	case j.Journey != nil && len(j.Program.Commands) > 0:
		return errors.New("--requests and the commands after -- would both be the workers\ngive one or the other")
	case j.Journey != nil && j.Program.Serve == "":
		return errors.New("--requests needs --serve, since racedemo sends requests only to an application that it has started\n" +
			"for example: --serve 'node server.js'")
	case j.Journey != nil && !j.pairs():
		return errors.New("--requests needs --pair here, as in --pair 2,3\nracedemo scan checks every pair")
	case len(j.Skip) > 0 && j.Journey == nil:
		return errors.New("--skip leaves out recorded requests, so it needs --requests")
	case !j.pairs():
		return nil
	case len(j.Pair) > 0 && (len(j.Pair) != 2 || slices.Min(j.Pair) < 1):
		return errors.New("--pair takes two numbers from 1, as in --pair 2,3 or --pair 2,2")
	case len(j.Workers) > 0 && !slices.Equal(j.Workers, []int{2}):
		return errors.New("a pair is two workers, so --workers cannot be used with it")
	}
	if j.Workers, j.Pair = []int{2}, slices.Sorted(slices.Values(j.Pair)); j.Journey != nil {
		j.Program.Requests = j.requests()
	}
	return nil
}

// runPairs adds to a report the pairs of one trial: all of them, or the one that was asked for.
func (j *Job) runPairs(ctx context.Context, trial testbed.Trial, report *result.Report) error {
	p := j.newPairing(trial)
	err := p.program.Guard(ctx, func(ctx context.Context) error {
		defer p.close()
		j.progress(trial, "setting up")
		pairs, err := p.prepare(ctx)
		if err != nil {
			return err
		}
		broken := 0
		for i, pair := range pairs {
			if j.Scan {
				j.phase = fmt.Sprintf("pair %d of %d, %d broken so far; %d with %d", i+1, len(pairs), broken, pair[0].Number, pair[1].Number)
			}
			found, err := p.race(ctx, *pair[0], *pair[1])
			if err != nil {
				return err
			}
			if report.Results = append(report.Results, found); found.Verdict == result.Broken {
				broken++
			}
		}
		j.phase = ""
		// They ran in the order in which each state follows from the last.
		slices.SortStableFunc(report.Results[len(report.Results)-len(pairs):], func(a, b result.Result) int { return a.Pair[0] - b.Pair[0] })
		return nil
	})
	hide := p.hider()
	if err != nil && hide(err.Error()) != err.Error() {
		err = errors.New(hide(err.Error()))
	}
	for i, note := range j.programNotes {
		j.programNotes[i] = hide(note)
	}
	for _, t := range p.tasks {
		if t.Reason = hide(t.Reason); j.Scan && trial.Isolation == j.Isolations[0] {
			report.Tasks = append(report.Tasks, t.Task)
		}
	}
	if j.Journey != nil && j.Scan {
		j.programNotes = append(j.programNotes, words.LeftOut(j.Journey.Host, j.Journey.Static, j.Journey.Foreign, len(p.silent)))
	}
	return err
}

// hider takes a journey's cookies and tokens out of a text. They show in the SQL and in the rows too.
func (p *pairing) hider() func(string) string {
	if p.Journey == nil {
		return func(text string) string { return text }
	}
	return p.Journey.Redactor().Replace
}

// prepare starts the application, runs the tasks alone, and lists the pairs.
func (p *pairing) prepare(ctx context.Context) (pairs [][2]*task, err error) {
	if err := p.persist(func() error { return p.list(ctx) }); err != nil {
		return nil, err
	}
	if most := slices.Max(slices.Concat([]int{0}, p.Pair, p.Skip)); most > len(p.tasks) {
		return nil, fmt.Errorf("there is no number %d to pair or skip: the last is %d, %s\nracedemo scan lists them", most, len(p.tasks), p.tasks[len(p.tasks)-1].Name)
	}
	for b := range p.tasks {
		second := &p.tasks[b]
		if p.Scan || slices.Contains(p.Pair, b+1) {
			p.progress(p.trial, "running "+second.Name+" alone")
			limited, cancel := p.limit(ctx)
			err := p.persist(func() error { return p.survey(limited, second) })
			if cancel(); err != nil {
				return nil, cmp.Or(context.Cause(ctx), err)
			}
		}
		for a := range b + 1 {
			if p.Scan || slices.Equal(p.Pair, []int{a + 1, b + 1}) {
				pairs = append(pairs, [2]*task{&p.tasks[a], second})
			}
		}
	}
	return pairs, nil
}

// race gives one pair its verdict.
func (p *pairing) race(ctx context.Context, a, b task) (result.Result, error) {
	began := time.Now()
	limited, cancel := p.limit(ctx)
	defer cancel()
	trial := p.trial
	trial.Strategy = p.strategy(a.index, b.index)
	p.progress(trial, "setting up")
	var found result.Result
	var skipped []int
	err := p.persist(func() (err error) {
		found, skipped, err = p.try(limited, trial, a, b)
		return err
	})
	if reason, ok := errors.AsType[unraced](err); ok {
		found, err = result.Result{Verdict: result.Inconclusive, Reason: string(reason)}, nil
	}
	cutOff := err != nil || limited.Err() != nil
	if err := worker.Conclude(limited, &found, err); err != nil {
		return found, err
	}
	// What an application does once a request is cut off says nothing about it.
	if limited.Err() == nil || found.Verdict != result.Inconclusive {
		p.programNotes = append(p.programNotes, p.program.Qualify(&found)...)
	}
	if cutOff || p.program.Unsettled() {
		p.close()
		p.program.Settle()
	}
	if reason := p.unproven(a, b); reason != "" && found.Verdict == result.Safe {
		found.Verdict, found.Reason, found.Example = result.Inconclusive, reason, nil
	}
	found.Redact(p.hider())
	found.Seconds = time.Since(began).Seconds()
	found.Pairing = &result.Pairing{Pair: [2]int{a.Number, b.Number}, PairNames: [2]string{a.Name, b.Name}}
	if p.Scan {
		found.Check = p.only(a, b, nil).checkCommand(trial)
	}
	return p.only(a, b, skipped).Label(trial, found), nil
}

// try races a pair from each state that suits it, until it breaks. It also says which requests that state skips.
func (p *pairing) try(ctx context.Context, trial testbed.Trial, a, b task) (found result.Result, skipped []int, err error) {
	if p.Scan && p.Journey != nil && len(trial.Strategy.Nevers) == 0 && a.Alone == result.WritesNothing && b.Alone == result.WritesNothing {
		return result.Result{Verdict: result.Safe, Coverage: &result.Coverage{}}, nil, nil
	}
	states, err := p.states(ctx, a, b)
	schedules := 0
	for _, skipped = range states {
		if err != nil {
			break
		}
		if err = p.use(ctx, p.before(b, skipped), a.index, b.index); err != nil {
			break
		}
		if p.Mode == result.Replay {
			found, err = p.replayOn(ctx, p.runner, trial)
			break
		}
		options := p.searchOptions(trial)
		options.Runner = p.runner
		found, err = search.Search(ctx, trial, options)
		schedules += found.Schedules
		if found.Schedules = schedules; err != nil || found.Verdict != result.Safe {
			break
		}
		if p.program.Qualify(&found); found.Verdict != result.Safe {
			break
		}
	}
	return found, skipped, err
}

// states says from where to race two recorded requests: the state that those
// before the second leave, but for the ones that each element skips.
//
// Best is a state in which the first has not been sent, since many requests work
// only once. The second may depend on it, though, or the first may take another
// way when it is repeated.
func (p *pairing) states(ctx context.Context, a, b task) (states [][]int, err error) {
	if p.Journey == nil || a == b || a.Alone == result.WritesNothing || len(p.Skip) > 0 || p.Mode == result.Replay {
		return [][]int{p.Skip}, p.failing(a, b)
	}
	var since []int
	for number := a.Number; number < b.Number; number++ {
		since = append(since, number)
	}
	var paths []string
	for i, skipped := range [][]int{{a.Number}, nil, since} {
		if i == 2 && len(states) > 0 {
			break
		}
		path, works := "", true
		for _, t := range []task{a, b} {
			if s, err := p.alone(ctx, t, p.before(b, skipped)); err != nil {
				return nil, err
			} else if path, works = path+s.path, s.works() || s.problem == "" && t.Alone == result.WritesNothing; !works {
				break
			}
		}
		if works && !slices.Contains(paths, path) {
			states, paths = append(states, skipped), append(paths, path)
		}
	}
	if len(states) == 0 {
		return [][]int{nil}, p.failing(a, b)
	}
	return states, nil
}

// unraced is why a pair is not raced.
type unraced string

func (u unraced) Error() string { return string(u) }

// failing keeps a command or request that fails alone from being raced, since
// its failure would pass for a race, or its refusal for safety.
func (p *pairing) failing(tasks ...task) error {
	for _, t := range tasks {
		if t.Alone == result.Fails && p.racesProgram() && p.Mode != result.Replay {
			return unraced(words.FailsAlone(t.Name, t.Reason))
		}
	}
	return nil
}

// unproven says why a search that found nothing does not make a pair safe.
func (p *pairing) unproven(tasks ...task) string {
	writes := !p.Scan || !p.racesProgram() || slices.ContainsFunc(p.tasks, func(t task) bool { return t.Alone == result.Writes })
	for _, t := range tasks {
		if t.Alone == result.WritesNothing && (!t.reads || !writes) {
			return words.WritesNothingAlone(t.Name)
		}
	}
	return ""
}

// only is the job as the user would ask for it to get one pair alone.
func (p *pairing) only(a, b task, skipped []int) *Job {
	j := *p.Job
	j.Scan, j.Pair, j.Skip = false, []int{a.Number, b.Number}, skipped
	if commands := p.Program.Commands; len(commands) > 0 {
		j.Pair, j.Program.Commands = nil, [][]string{commands[a.index], commands[b.index]}
		if a == b {
			j.Program.Commands = j.Program.Commands[:1]
		}
	}
	return &j
}

// pairFlags is how a command line asks for the job's pair.
func (j *Job) pairFlags() []string {
	var flags []string
	add := func(name string, numbers []int) {
		var texts []string
		for _, number := range numbers {
			texts = append(texts, strconv.Itoa(number))
		}
		if len(texts) > 0 {
			flags = append(flags, name, strings.Join(texts, ","))
		}
	}
	if j.Journey != nil {
		flags = append(flags, "--requests", j.Journey.File)
	}
	add("--pair", j.Pair)
	add("--skip", j.Skip)
	return flags
}
