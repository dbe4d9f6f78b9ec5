package serial

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/testbed/worker"
)

// conduct is what one worker did.
type conduct struct {
	effects map[string]int
	status  worker.Status

	wrote   []string // a table for each write that it committed, sorted
	answers []string // the tag or SQLSTATE of each step, sorted
	said    []string // the words, such as "busy", with which functions that may write have answered
	crashed bool
	retried bool
	erred   bool // it met an SQL error, and dealt with it
	skips   bool // it asked for a lock without waiting for it
	missed  bool // one of its writes found no row
	// heedless means that it never asked whether such a write had found one.
	heedless bool
}

func conductOf(run *schedule.Run, group worker.Group, number int) conduct {
	c := conduct{effects: run.Effects(number)}
	reporter, isProgram := group.(worker.Reporter)
	if isProgram {
		c.status = reporter.Status(number)
	}
	for _, action := range run.Actions(number) {
		c.answers = append(c.answers, action.Tag+action.SQLState)
		if !declined(action.Step) {
			c.wrote = append(c.wrote, action.Commits...)
		}
		for _, cell := range slices.Concat(action.Rows...) {
			if len(action.Commits) > 0 && strings.HasPrefix(action.Tag, "SELECT") && word.MatchString(cell.Text) {
				c.said = append(c.said, cell.Text)
			}
		}
		c.crashed = c.crashed || action.Kind == result.Crash
		c.erred, c.skips = c.erred || action.SQLState != "", c.skips || action.Skips
		if slices.Contains([]string{"UPDATE 0", "DELETE 0", "INSERT 0 0", "MERGE 0"}, action.Tag) {
			// A program's decisions are not seen.
			c.missed, c.heedless = true, !isProgram && !action.Skips && action.Tag == "UPDATE 0"
		}
		for _, note := range action.Notes {
			c.retried = c.retried || note.Kind == result.Retry
			c.heedless = c.heedless && note.Kind != result.Decision
		}
	}
	slices.Sort(c.wrote)
	slices.Sort(c.answers)
	return c
}

var word = regexp.MustCompile(`^[a-zA-Z_ ]{1,30}$`)

// declined reports whether a query that may write, such as the call of a
// function, says that it did not: with no row, false or NULL.
func declined(step result.Step) bool {
	return strings.HasPrefix(step.Tag, "SELECT") && !slices.ContainsFunc(slices.Concat(step.Rows...), func(c result.Cell) bool {
		return !c.Bare || c.Text != "false" && c.Text != "NULL"
	})
}

func (c conduct) answersAs(other conduct) bool {
	return c.status == other.status && maps.Equal(c.effects, other.effects)
}

// bookkeeping matches the tables in which a request leaves a trace even when it
// gives up. Only the name tells such a table from a ledger, where it must not.
var bookkeeping = regexp.MustCompile(`(?i)audit|session|history|activit|(^|_)logs?($|_)|(?-i:Logs?$)`)

func work(tables []string) []string {
	return slices.DeleteFunc(slices.Clone(tables), bookkeeping.MatchString)
}

// gaveUp reports whether a worker may count as not having run, given what it
// does in the serial orders. To allow that of any worker would hide every lost
// update, whose outcome is just that of one worker fewer.
func (c conduct) gaveUp(serial []conduct) bool {
	writes := func(c conduct) []string { return c.wrote }
	if slices.ContainsFunc(serial, conduct.works) {
		writes = func(c conduct) []string { return work(c.wrote) }
	}
	working := slices.DeleteFunc(slices.Clone(serial), func(s conduct) bool { return len(writes(s)) == 0 || s.status.Refused })
	onlyReads := len(working) == 0
	if onlyReads {
		working = serial
	}
	for _, s := range working {
		for name := range c.effects {
			if s.effects[name] > 0 {
				return false
			}
		}
	}
	switch {
	case c.crashed:
		return true
	case onlyReads: // it has nothing to give up, unless it was kept from a lock
		return len(c.wrote) == 0 && (c.skips || c.erred)
	case c.status.Refused:
		return true
	case c.heedless:
		return false
	}
	// An exit status of 0 claims nothing, unless the program has another for refusing.
	claims := c.status.Text != "" || slices.ContainsFunc(serial, func(s conduct) bool { return s.status.Refused })
	return !slices.ContainsFunc(working, func(s conduct) bool {
		return slices.Equal(writes(s), writes(c)) && slices.Equal(s.said, c.said) || claims && s.status == c.status
	})
}

// works reports whether it wrote more than bookkeeping.
func (c conduct) works() bool { return len(work(c.wrote)) > 0 }
