// Package schedule runs workers one step at a time on a real database. It is the
// one scheduler behind check, replay and play, for sessions and programs alike.
package schedule

import (
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"racedemo/internal/explore/pause"
)

// MaxWorkers is the most workers that can be scheduled.
const MaxWorkers = 8

// Mark is one entry of a schedule: a worker, and how it takes its next step.
type Mark struct {
	Worker int
	// Skip ("1:2" for 1) passes over so many of a program's pending statements, oldest first.
	Skip int
	// Exact means that its numbers are those of threads, which only the search uses.
	Exact bool
	// Hold ("1h") leaves an autocommit statement's commit for the worker's next mark,
	// and likewise the rest of a string or pipeline of statements.
	Hold bool
	// Crash ("1x") kills the worker instead.
	Crash bool
	// Effect ("1e2") kills the worker after the step, just short of its Nth \effect.
	Effect int
	// Point ("1p3") pauses the statement there until the worker's next mark.
	Point pause.Point
	// With ("1+2") sends that worker's statement at the same moment.
	With int
	// Timeout ("1w") has the step's wait last until the worker's timeout fires.
	Timeout bool
	// Victim ("1v2") is the worker to be killed in the deadlock that the step closes.
	Victim int
}

func (m Mark) String() string {
	suffix := m.Point.String()
	switch {
	case m.Crash:
		suffix = "x"
	case m.Effect > 0:
		suffix = "e" + strconv.Itoa(m.Effect)
	case m.With > 0:
		suffix = "+" + strconv.Itoa(m.With)
	case m.Hold && suffix == "":
		suffix = "h"
	}
	if m.Timeout {
		suffix += "w"
	}
	if m.Victim > 0 {
		suffix += "v" + strconv.Itoa(m.Victim)
	}
	if m.Skip > 0 {
		suffix = ":" + strconv.Itoa(m.Skip+1) + suffix
	}
	return strconv.Itoa(m.Worker) + suffix
}

// Schedule is an order of steps.
type Schedule []Mark

func (s Schedule) String() string {
	marks := make([]string, len(s))
	for i, mark := range s {
		marks[i] = mark.String()
	}
	return strings.Join(marks, ",")
}

var markSyntax = regexp.MustCompile(`^([1-9]\d{0,3}(?::[1-9]\d?)?)(?:(h)|(x)|e([1-9]\d{0,3})|([a-u][\d.]+)|\+([1-8]))?(w)?(?:v([1-8]))?$`)

// Parse reads a schedule such as "1,2,1h,2x".
func Parse(text string) (Schedule, error) {
	var s Schedule
	for i, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		parts := markSyntax.FindStringSubmatch(field)
		var mark Mark
		ok := parts != nil
		if ok && parts[5] != "" {
			mark.Point, ok = pause.Parse(parts[5])
		}
		if !ok {
			return nil, fmt.Errorf("step %d of the schedule, %q, is not a worker's number\n"+
				"write numbers from 1, as in 1,2,1,2; 1h holds a commit and 1x crashes", i+1, field)
		}
		number, nth, _ := strings.Cut(parts[1], ":")
		mark.Worker, _ = strconv.Atoi(number) // the syntax allows only digits
		mark.Skip, _ = strconv.Atoi(nth)
		mark.Skip = max(mark.Skip-1, 0)
		mark.Effect, _ = strconv.Atoi(parts[4]) // or nothing, which is 0
		mark.With, _ = strconv.Atoi(parts[6])
		mark.Victim, _ = strconv.Atoi(parts[8])
		mark.Hold, mark.Crash, mark.Timeout = parts[2] != "", parts[3] != "", parts[7] != ""
		s = append(s, mark)
	}
	return s, nil
}

// Set is a set of workers, or of threads.
type Set uint64

// Only is the set of one worker.
func Only(worker int) Set { return 1 << worker }

// Has reports whether the worker is in the set.
func (s Set) Has(worker int) bool { return s&Only(worker) != 0 }

// First is the lowest worker in the set, or 0.
func (s Set) First() int {
	if s == 0 {
		return 0
	}
	return bits.TrailingZeros64(uint64(s))
}
