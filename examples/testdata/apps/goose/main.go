// Command goose migrates under goose's session lock, or with "unlocked" without it.
package main

import (
	"context"
	"database/sql"
	"log"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	var options []goose.ProviderOption
	if os.Args[1] != "unlocked" {
		// It tries once a second, 60 times.
		options = append(options, goose.WithSessionLocker(must(lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 60)))))
	}
	db := must(sql.Open("pgx", os.Getenv("DATABASE_URL")))
	provider := must(goose.NewProvider(goose.DialectPostgres, db, os.DirFS("goose/migrations"), options...))
	must(provider.Up(context.Background()))
}
