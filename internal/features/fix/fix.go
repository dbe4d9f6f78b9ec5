// Package fix looks for changes that make a broken strategy safe. It proposes them
// from the failing schedule and the schema, and offers only those that the engine
// then finds safe and that do what the original does when workers do not overlap.
package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

// Job looks for the fixes of one race.
type Job struct {
	request engine.Request
	check   *engine.Job
	// mostFixes is how many are offered, each of another kind.
	mostFixes int
	// loadTime is for how long a fix's rate is measured.
	loadTime time.Duration

	mutex   sync.Mutex
	schemas map[string]schema // by strategy
	// written holds the text of each fix's strategy.
	written []string
	names   []string // of the strategies, and of the fixes so far
}

// New checks a request, which is one for a check.
func New(request engine.Request) (*Job, error) {
	if len(request.Isolations) > 1 {
		return nil, errors.New("fix works at one isolation level\nname the one that your application uses")
	}
	j := &Job{request: request, mostFixes: 3, loadTime: 200 * time.Millisecond, schemas: map[string]schema{}}
	for _, strategy := range request.File.Strategies {
		j.names = append(j.names, strategy.Name)
	}
	request.Adapt = j.readSchema
	var err error
	j.check, err = engine.New(request)
	return j, err
}

// readSchema reads the schema from the first database that the check builds.
func (j *Job) readSchema(trial *testbed.Trial) {
	newGroup := trial.NewGroup
	trial.NewGroup = func(ctx context.Context, t *testbed.Testbed) (group worker.Group, err error) {
		j.mutex.Lock()
		if j.schemas[t.Strategy.Name] == nil {
			j.schemas[t.Strategy.Name], err = readSchema(ctx, t.Conn)
		}
		j.mutex.Unlock()
		if err != nil {
			return nil, err
		}
		return newGroup(ctx, t)
	}
}

// Connections is how many the job would like at once.
func (j *Job) Connections() int { return 2 * j.check.Connections() }

func (j *Job) racesProgram() bool { return len(j.request.Program.Commands) > 0 }

// Run checks the strategies, and adds a Repair to each result that is broken.
func (j *Job) Run(ctx context.Context, server *db.Server) (result.Report, error) {
	report, err := j.check.Run(ctx, server)
	if err != nil {
		return report, err
	}
	for i, trial := range j.check.Trials(server) {
		if found := &report.Results[i]; found.Verdict == result.Broken {
			if found.Repair, err = newSearch(j, server, trial.Strategy, *found).run(ctx); err != nil {
				return report, err
			}
		}
	}
	return report, nil
}

// name is an unused name for a strategy's fix.
func (j *Job) name(strategy string, kind result.FixKind) string {
	name := strategy + "-" + string(kind)
	if strategy == "default" {
		name = string(kind)
	}
	for n, base := 2, name; slices.Contains(j.names, name); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// File is the race file with each fix as a further strategy, to be saved in a folder.
func (j *Job) File(report result.Report, folder string) ([]byte, error) {
	file, err := j.request.File.Add(strings.Join(j.written, "\n"))
	if err != nil {
		return nil, err
	}
	var mended []string
	for _, found := range report.Results {
		if found.Repair != nil && len(found.Fixes) > 0 {
			mended = append(mended, found.Strategy)
		}
	}
	return file.Text(folder, mended)
}

// written is a strategy's code as its file has it.
func written(file *race.File, strategy *race.Strategy) (c code) {
	_, sessions := file.Written(strategy)
	for i, own := range strategy.Sessions {
		s := session{name: own.Name, retry: own.Retry, catch: own.Catch}
		for at, l := range sessions[i] {
			s.lines = append(s.lines, line{Line: l, origin: at + 1, source: l.Source()})
		}
		c.sessions = append(c.sessions, s)
	}
	return c
}
