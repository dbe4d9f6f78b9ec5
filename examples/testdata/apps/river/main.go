// Command river installs river's schema and adds a job with "add". Otherwise it takes a job, as river's producer does.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type mail struct{}

func (mail) Kind() string { return "mail" }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	pool := must(pgxpool.New(ctx, os.Getenv("DATABASE_URL")))
	driver := riverpgxv5.New(pool)
	if os.Args[1] == "add" {
		must(must(rivermigrate.New(driver, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
		must(must(river.NewClient(driver, &river.Config{})).Insert(ctx, mail{}, nil))
		return
	}
	params := &riverdriver.JobGetAvailableParams{ClientID: os.Getenv("RACEDEMO_WORKER"), MaxAttemptedBy: 10, MaxToLock: 1, Queue: river.QueueDefault}
	for _, job := range must(driver.GetExecutor().JobGetAvailable(ctx, params)).Jobs {
		must(pool.Exec(ctx, "INSERT INTO done VALUES ($1)", fmt.Sprint(job.ID)))
	}
}
