package worker

import (
	"context"
	"errors"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
)

// Unsure is an error that makes a verdict inconclusive. Its text is the reason.
type Unsure string

func (u Unsure) Error() string { return string(u) }

// interrupted is an error that came while a statement was taking long.
type interrupted struct {
	error
	statement string
}

func (i interrupted) Unwrap() error { return i.error }

// During remembers, in case time has run out, the statement that err came in. One
// that had only just begun is not worth naming.
func During(err error, statement string, began time.Time) error {
	const long = 250 * time.Millisecond
	if err == nil || time.Since(began) < long {
		return err
	}
	return interrupted{err, statement}
}

// Conclude settles the verdict of a run or a search that ended with err, and
// returns what is left of the error. A violation stands even if time then ran out.
func Conclude(ctx context.Context, found *result.Result, err error) error {
	// The cause of ctx explains any error but one that has a reason of its own.
	if reason, own := errors.AsType[Unsure](err); err != nil && ctx.Err() != nil && (!own || errors.Is(reason, context.Cause(ctx))) {
		slow, named := errors.AsType[interrupted](err)
		err = context.Cause(ctx)
		if unsure, ok := errors.AsType[Unsure](err); ok && named && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = Unsure(words.StillRunning(string(unsure), slow.statement))
		}
	}
	unsure, isUnsure := errors.AsType[Unsure](err)
	switch {
	case err != nil && !isUnsure:
		return err
	case len(found.Violations) > 0:
		found.Verdict = result.Broken
	case isUnsure:
		found.Verdict, found.Reason = result.Inconclusive, string(unsure)
	}
	return nil
}
