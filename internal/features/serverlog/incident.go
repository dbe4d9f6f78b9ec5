// Package serverlog reads a PostgreSQL server log: it finds the errors that a race
// can cause, and the transactions that were behind one. It streams, so the size
// of a log costs time but not memory.
package serverlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The SQLSTATEs that callers tell apart.
const (
	Deadlock             = "40P01"
	SerializationFailure = "40001"
	UniqueViolation      = "23505"
)

// Incident is one error in a log.
type Incident struct {
	Number   int // from 1
	Line     int
	Time     string
	SQLState string // empty if neither the log nor the message gives it
	Message  string
	Detail   string
	// Backends holds the process id that met the error, and then the rest of a deadlock's cycle.
	Backends []int

	offset int64
}

// raceErrors gives the SQLSTATE, which the stderr format leaves out, of each error that races commonly cause.
var raceErrors = []struct{ text, sqlState string }{
	{"deadlock detected", Deadlock},
	{"could not serialize access", SerializationFailure},
	{"duplicate key value violates", UniqueViolation},
	{"violates foreign key constraint", "23503"},
	{"violates check constraint", "23514"},
	{"violates exclusion constraint", "23P01"},
	{"could not obtain lock", "55P03"},
	{"due to lock timeout", "55P03"},
}

var (
	// noRace matches the errors that no order of statements explains.
	noRace   = regexp.MustCompile(`^(syntax error|permission denied|invalid |canceling |current transaction is aborted|unterminated )|does not exist`)
	waitsFor = regexp.MustCompile(`(?m)^Process (\d+) waits for`)
)

// Listed is how many incidents a Survey keeps.
const Listed = 10

// Survey is what a first reading of a log found.
type Survey struct {
	Count  int
	Latest []Incident // the last few, in order
	Chosen Incident   // the zero value if there is no such incident
}

func (s *Survey) add(incident Incident, wanted int) {
	s.Count++
	incident.Number = s.Count
	s.Latest = append(s.Latest[max(0, len(s.Latest)-Listed+1):], incident)
	if wanted == 0 || wanted == s.Count {
		s.Chosen = incident
	}
}

// Find surveys the incidents, and chooses the one with a number, or for 0 the
// last. Other errors count only in a log that has none of the common ones.
func Find(ctx context.Context, log io.ReadSeeker, number int) (Survey, error) {
	var common, other Survey
	records := 0
	err := each(ctx, log, func(r record) bool {
		if records++; !bytes.Contains(r.text, []byte("ERROR")) {
			return true
		}
		e, ok := r.format.decode(r.text)
		if !ok || e.Severity != "ERROR" {
			return true
		}
		incident := newIncident(r, e)
		for _, known := range raceErrors {
			if strings.Contains(e.Message, known.text) || e.SQLState == known.sqlState {
				incident.SQLState = known.sqlState
				common.add(incident, number)
				return true
			}
		}
		if e.Statement != "" && !noRace.MatchString(e.Message) {
			other.add(incident, number)
		}
		return true
	})
	switch {
	case err != nil:
		return Survey{}, err
	case common.Count > 0:
		return common, nil
	case other.Count > 0:
		return other, nil
	case records == 0:
		return Survey{}, errors.New("it holds no message of a PostgreSQL server\n" +
			"name the server's own log, in the stderr, csvlog or jsonlog format, and in English (lc_messages = 'C')")
	}
	return Survey{}, errors.New("it holds no deadlock, and no other error that a race can cause\n" +
		"for a race that raises no error, leave out --from-log, or let racedemo scan look for it")
}

var position = regexp.MustCompile(` at character \d+$`)

func newIncident(r record, e entry) Incident {
	incident := Incident{
		Line: r.line, Time: e.Time, SQLState: e.SQLState, Message: position.ReplaceAllString(e.Message, ""), Detail: e.Detail,
		Backends: []int{e.PID}, offset: r.offset,
	}
	for i, match := range waitsFor.FindAllStringSubmatch(e.Detail, -1) {
		pid, _ := strconv.Atoi(match[1]) // the pattern allows only digits
		if i == 0 {
			incident.Backends[0] = pid
		} else if !slices.Contains(incident.Backends, pid) {
			incident.Backends = append(incident.Backends, pid)
		}
	}
	return incident
}
