// Command golang-migrate migrates under the driver's advisory lock, or with "unlocked" without it.
package main

import (
	"database/sql"
	"errors"
	"log"
	"os"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/database/pgx/v5"
	_ "github.com/golang-migrate/migrate/v4/source/file"
)

type unlocked struct{ database.Driver }

func (unlocked) Lock() error   { return nil }
func (unlocked) Unlock() error { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	driver := must(pgx.WithInstance(must(sql.Open("pgx/v5", os.Getenv("DATABASE_URL"))), &pgx.Config{}))
	if os.Args[1] == "unlocked" {
		driver = unlocked{driver}
	}
	err := must(migrate.NewWithDatabaseInstance("file://golang-migrate/migrations", "", driver)).Up()
	if err != nil && !errors.Is(err, migrate.ErrNoChange) {
		log.Fatal(err)
	}
}
