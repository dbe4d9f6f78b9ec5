package testbed

import (
	"errors"
	"slices"
	"strings"

	"racedemo/internal/testbed/worker"
)

// ErrCancelled ends a run in which someone else cancelled a worker's statement.
var ErrCancelled = errors.New("a worker's statement was cancelled from outside racedemo, as by pg_cancel_backend\n" +
	"that says nothing about the race; run it again")

// CancelledFromOutside reports whether an answer is a cancellation that none of the race's own SQL can have caused.
func (s *Testbed) CancelledFromOutside(answer worker.Answer) bool {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(s.code, func(sql string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(sql), word) })
		})
	}
	return answer.SQLState == worker.QueryCanceled && !mentions("pg_cancel_backend") &&
		(strings.Contains(answer.Error, "user request") || !mentions("statement_timeout", "query_canceled", worker.QueryCanceled))
}
