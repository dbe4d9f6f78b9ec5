package main

import (
	"context"
	"errors"
	"fmt"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/report/render"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

// job checks what the flags ask of a race, after adjust has had its say.
func (f *flags) job(t *terminal, file *race.File, adjust func(*engine.Request)) (*engine.Job, error) {
	request, err := f.request(t, file)
	if err != nil {
		return nil, err
	}
	if adjust != nil {
		adjust(&request)
	}
	return engine.New(request)
}

// useServer calls use with the chosen server, and cleans up after it.
func (f *flags) useServer(t *terminal, connections int, use func(context.Context, *db.Server) error) (err error) {
	ctx := f.command.Context()
	server, err := db.Open(ctx, db.Options{DSN: f.serverDSN(), Connections: connections, Progress: t.progress.Set})
	if err != nil {
		return err
	}
	defer func() {
		// Failing to clean up matters more than a verdict, but less than its cause.
		closeErr := server.Close()
		switch _, isStatus := errors.AsType[status](err); {
		case closeErr == nil:
		case ctx.Err() != nil: // after an interrupt, main says nothing
			render.Error(t.err, closeErr, t.errStyle)
		case err == nil || isStatus:
			err = closeErr
		}
	}()
	return server.Explain(use(ctx, server))
}

// report runs the named races and prints what they showed.
func (f *flags) report(t *terminal, names []string, adjust func(*engine.Request), draw func(result.Report) error) error {
	var jobs []*engine.Job
	connections := 0
	for _, name := range names {
		file, err := loadRace(name)
		if err != nil {
			return err
		}
		job, err := f.job(t, file, adjust)
		if err != nil {
			return err
		}
		jobs, connections = append(jobs, job), max(connections, job.Connections())
	}
	return f.useServer(t, connections, func(ctx context.Context, server *db.Server) error {
		var reports []result.Report
		for _, job := range jobs {
			report, err := job.Run(ctx, server)
			if err != nil {
				return err
			}
			if err := f.print(t, report, len(reports) > 0, draw); err != nil {
				return err
			}
			reports = append(reports, report)
		}
		if err := f.save(t, reports); err != nil {
			return err
		}
		return outcome(reports)
	})
}

func (f *flags) print(t *terminal, report result.Report, follows bool, draw func(result.Report) error) error {
	t.progress.Clear()
	if f.json {
		return render.JSON(t.out, report)
	}
	if follows {
		fmt.Fprintln(t.out)
	}
	if draw != nil {
		return draw(report)
	}
	return render.Report(t.out, report, f.style(t))
}

// outcome is the exit status that the reports call for.
func outcome(reports []result.Report) error {
	var err error
	for _, report := range reports {
		for _, found := range report.Results {
			if found.Surprise() {
				return statusBroken
			}
			if found.Verdict == result.Inconclusive {
				err = statusInconclusive
			}
		}
	}
	return err
}
