package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// IsMistake reports whether an SQLSTATE means that the SQL is wrong in any
// order of steps, so that meeting it says nothing about a race.
func IsMistake(sqlState string) bool {
	// Creating something twice is the outcome of a check-then-create race.
	duplicates := []string{"42701", "42710", "42723", "42P06", "42P07"}
	misuses := []string{
		"0A000", // not supported
		"22P02", // text that is not of its type
		"25001", // not allowed inside a transaction
		"25P01", // needs a transaction
		"2D000", // a procedure commits inside a transaction
		"3B001", // no such savepoint
		"3F000", // no such schema
		"08P01", // a $1 that has no value
	}
	return strings.HasPrefix(sqlState, "42") && !slices.Contains(duplicates, sqlState) ||
		slices.Contains(misuses, sqlState)
}

// UsesForeignTable reports whether a statement failed because racedemo disconnects foreign tables.
func UsesForeignTable(err *pgconn.PgError) bool { return err.Routine == "GetFdwRoutineByServerId" }

// Explain words an SQL error for someone who has to mend the SQL.
func Explain(err *pgconn.PgError) error { return explained{err} }

type explained struct{ cause *pgconn.PgError }

func (e explained) Unwrap() error { return e.cause }

func (e explained) Error() string {
	lines := []string{fmt.Sprintf("%s (SQLSTATE %s)", e.cause.Message, e.cause.Code), e.cause.Detail, e.cause.Hint}
	if UsesForeignTable(e.cause) {
		lines[0] = "racedemo refuses foreign tables, because they reach outside the scratch database"
		lines[2] = "replace this one with an ordinary table under @setup"
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
