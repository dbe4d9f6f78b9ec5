package worker

import (
	"context"
	"errors"

	"racedemo/internal/result"
)

// Unsure is an error that makes a verdict inconclusive. Its text is the reason.
type Unsure string

func (u Unsure) Error() string { return string(u) }

// Conclude settles the verdict of a run or a search that ended with err, and
// returns what is left of the error. A violation stands even if time then ran out.
func Conclude(ctx context.Context, found *result.Result, err error) error {
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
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
