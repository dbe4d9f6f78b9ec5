package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/program"
)

// pairing races the sessions, commands or requests of one trial two at a time,
// on one database and one start of the application.
type pairing struct {
	*Job
	trial   testbed.Trial
	program *program.Program
	runner  *schedule.Runner // nil until it is needed, and after a pair that was cut short

	tasks  []task // those that are paired
	silent []int  // the recorded pages that send no SQL, which are only sent for their tokens
	solos  map[string]solo

	// While the recorded requests have their dry runs, each goes on from the last.
	dryRunning atomic.Bool
	departures map[int]string // how a dry run's answer differed from the recorded one
	followed   int
}

type task struct {
	result.Task
	index int  // among the sessions, the commands or the recorded requests
	reads bool // it is meant to write nothing
}

// solo is what a task did alone from one state.
type solo struct {
	problem string
	writes  bool
	path    string // the same for runs that went the same way
}

func (s solo) works() bool { return s.problem == "" && s.writes }

func (j *Job) newPairing(trial testbed.Trial) *pairing {
	p := &pairing{Job: j, solos: map[string]solo{}, departures: map[int]string{}}
	options := j.programOptions(trial)
	if options.Scan = true; j.Journey != nil {
		options.Requests = slices.Clone(options.Requests)
		for i := range options.Requests {
			options.Requests[i].Send = func(ctx context.Context, base string) (int, error) { return p.send(ctx, i, base) }
		}
	}
	p.program = program.New(options)
	if p.trial = j.equip(trial, p.program); j.Journey != nil {
		p.trial.NewGroup = func(ctx context.Context, bed *testbed.Testbed) (worker.Group, error) {
			j.Journey.Restart()
			p.dryRunning.Store(true)
			defer p.dryRunning.Store(false)
			return p.program.NewGroup(ctx, bed)
		}
	}
	return p
}

func (p *pairing) send(ctx context.Context, i int, base string) (int, error) {
	status, err := p.Journey.Send(ctx, i, base)
	if p.dryRunning.Load() && len(p.program.DryRuns()) == i {
		p.Journey.Follow(i)
		p.departures[i] = p.Journey.Departs(i)
	}
	return status, err
}

// use has the workers take these tasks, from the state that the recorded requests in before leave.
func (p *pairing) use(ctx context.Context, before []int, tasks ...int) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	return p.runner.Switch(ctx, schedule.Assignment{Before: before, Tasks: tasks, Assign: p.assign})
}

func (p *pairing) open(ctx context.Context) (err error) {
	if p.runner == nil {
		p.runner, err = schedule.Open(ctx, p.trial)
	}
	return err
}

// persist does something again on a new database, for as long as the program asks for one.
func (p *pairing) persist(do func() error) error {
	for {
		if err := do(); !errors.Is(err, program.ErrRestartTrial) {
			return err
		}
		p.close()
	}
}

func (p *pairing) close() {
	if p.runner != nil {
		p.runner.Close()
		p.runner = nil
	}
}

func (p *pairing) assign(ctx context.Context, bed *testbed.Testbed, done, tasks []int) (err error) {
	if !p.racesProgram() {
		bed.Group.Close()
		own := *bed
		own.Strategy = p.strategy(tasks...)
		bed.Group, err = p.trial.NewGroup(ctx, &own)
		return err
	}
	switch {
	case p.Journey == nil:
	case len(done) == 0:
		p.Journey.Restart()
	case len(done) > p.followed:
		p.Journey.Follow(done[len(done)-1])
	}
	p.followed = len(done)
	p.program.Assign(tasks...)
	return nil
}

// strategy is the trial's, with only these sessions. What the file says of all of them is dropped.
func (p *pairing) strategy(tasks ...int) *race.Strategy {
	own := *p.trial.Strategy
	own.Sessions, own.About, own.Expect = nil, "", ""
	for _, i := range tasks {
		if !p.racesProgram() {
			own.Sessions = append(own.Sessions, p.trial.Strategy.Sessions[i])
		}
	}
	return &own
}

// list finds the tasks. Which of the recorded pages send SQL shows in their dry runs.
func (p *pairing) list(ctx context.Context) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	add := func(index int, name string, reads bool, problem string) {
		t := task{Task: result.Task{Number: len(p.tasks) + 1, Name: name, Strategy: p.trial.Strategy.Name, Reason: problem}, index: index, reads: reads}
		p.tasks = append(p.tasks, t)
	}
	for i, session := range p.trial.Strategy.Sessions {
		add(i, session.Name, true, "")
	}
	for i, run := range p.program.DryRuns() {
		if p.Journey == nil {
			add(i, commandName(p.Program.Commands, i), false, run.Problem)
			continue
		}
		request := p.Journey.Requests[i]
		if request.Fetches() && !run.SentSQL && p.departures[i] == "" {
			p.silent = append(p.silent, i)
		} else {
			add(i, request.Label, request.Fetches(), "")
		}
	}
	if len(p.tasks) == 0 {
		return fmt.Errorf("no request in %s sends any SQL to the scratch database\nrecord a journey that changes something", p.Journey.File)
	}
	return nil
}

// commandName is a command without the words that all the commands have.
func commandName(commands [][]string, i int) string {
	own := slices.DeleteFunc(slices.Clone(commands[i]), func(word string) bool {
		return !slices.ContainsFunc(commands, func(other []string) bool { return !slices.Contains(other, word) })
	})
	if len(own) == 0 {
		return shellescape.QuoteCommand(commands[i])
	}
	return strings.ReplaceAll(strings.Join(own, " "), "$RACEDEMO_URL", "")
}

// before lists the recorded requests that come before a task, but for those skipped.
func (p *pairing) before(t task, skipped []int) []int {
	var before []int
	for i := 0; p.Journey != nil && i < t.index; i++ {
		if !slices.ContainsFunc(p.tasks, func(other task) bool { return other.index == i && slices.Contains(skipped, other.Number) }) {
			before = append(before, i)
		}
	}
	return before
}

// alone runs a task by itself.
func (p *pairing) alone(ctx context.Context, t task, before []int) (solo, error) {
	key := fmt.Sprint(t.index, before)
	if s, known := p.solos[key]; known {
		return s, nil
	}
	if err := p.use(ctx, before, t.index, t.index); err != nil {
		return solo{}, err
	}
	run, err := p.runner.Alone(ctx)
	if err != nil {
		return solo{}, err
	}
	s := solo{writes: len(run.Effects(1)) > 0}
	var tags []string
	for _, action := range run.Actions(1) {
		s.writes, tags = s.writes || len(action.Commits) > 0, append(tags, action.Tag)
	}
	s.path = fmt.Sprint(slices.Sorted(slices.Values(tags)))
	if reporter, ok := p.runner.Testbed().Group.(worker.Reporter); ok && reporter.Status(1).Refused {
		s.problem = "it ends with " + reporter.Status(1).Text
	}
	if p.Journey != nil && p.Journey.Departs(t.index) != "" {
		s.problem = p.Journey.Departs(t.index)
	}
	for _, v := range run.Violations() {
		if v.Kind == result.Failed || v.Kind == result.Unhandled {
			s.problem = strings.TrimSpace(v.Text + "\n" + v.Output)
		}
	}
	p.solos[key] = s
	return s, nil
}

// survey finds out what a task does alone.
func (p *pairing) survey(ctx context.Context, t *task) error {
	if t.Alone = result.Fails; t.Reason != "" {
		return nil
	}
	s, err := p.alone(ctx, *t, p.before(*t, nil))
	switch t.Reason = s.problem; {
	case s.problem != "":
	case s.writes:
		t.Alone = result.Writes
	default:
		t.Alone = result.WritesNothing
	}
	return err
}

// requests is the journey as a program's workers.
func (j *Job) requests() []program.Request {
	var requests []program.Request
	for _, r := range j.Journey.Requests {
		requests = append(requests, program.Request{Label: r.Label, Name: r.Name(), Fetches: r.Fetches()})
	}
	return requests
}
