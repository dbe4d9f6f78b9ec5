package search

import (
	"context"
	"fmt"
	"slices"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
)

// When two workers create one object at once, the loser meets the winner's row in a
// unique index of the catalog, which a schedule can bring about, or in one of the
// statement's own checks, which no schedule can. Only the error differs. So if the
// workers go on in the same way after each error, the search has covered them all.

const uniqueViolation = "23505"

// duplicateErrors lists what else the loser may be told, by the kind of object.
var duplicateErrors = map[string][]struct{ sqlState, noun string }{
	"table":  {{"42P07", "relation"}, {"42710", "type"}},
	"index":  {{"42P07", "relation"}},
	"schema": {{"42P06", "schema"}},
	"type":   {{"42710", "type"}},
}

// onlyErrorDiffers reports whether the blind spot is such a creation, and is covered.
func (s *search) onlyErrorDiffers(ctx context.Context, runner *schedule.Runner, spot blindSpot) (bool, error) {
	kind, name, creates := spot.statement.Creates()
	if spot.why != words.InCatalog || !creates || duplicateErrors[kind] == nil {
		return false, nil
	}
	want, err := s.afterLosing(ctx, runner, spot.overlap, uniqueViolation, nil)
	for _, other := range duplicateErrors[kind] {
		if err != nil || want == nil {
			break
		}
		var got []string
		got, err = s.afterLosing(ctx, runner, spot.overlap, other.sqlState, func(sql string) string {
			return "DO " + sqltext.Quote(fmt.Sprintf("BEGIN EXECUTE %s; EXCEPTION WHEN unique_violation THEN RAISE USING ERRCODE = '%s', MESSAGE = %s; END",
				sqltext.Quote(sql), other.sqlState, sqltext.Quote(fmt.Sprintf("%s %q already exists", other.noun, name))))
		})
		if !slices.Equal(got, want) {
			return false, err
		}
	}
	return want != nil, err
}

// afterLosing lets the overlap's first worker wait for the other, and outlines the
// run. That is nil if the worker does not fail with sqlState, or the run breaks.
func (s *search) afterLosing(ctx context.Context, runner *schedule.Runner, o *overlap, sqlState string, reword func(string) string) ([]string, error) {
	s.count(0)
	before, loser := o.schedule[:len(o.schedule)-1], o.first()
	run, err := s.options.serial.Play(ctx, runner, o.seed, func(run *schedule.Run) error {
		if err := run.Follow(before); err != nil {
			return err
		}
		run.Reword(loser, reword)
		return (&overlap{schedule: schedule.Schedule{{Worker: loser, Hold: true, Exact: true}}}).follow(run)
	})
	if err != nil || run.Broken() {
		return nil, err
	}
	steps := run.Result().Steps
	if !slices.ContainsFunc(steps, func(step result.Step) bool { return step.SQLState == sqlState }) {
		return nil, nil
	}
	var outline []string
	for _, step := range steps {
		outline = append(outline, fmt.Sprint(step.Worker, step.Kind, step.Line, step.Tag, step.SQLState != ""))
	}
	return outline, nil
}
