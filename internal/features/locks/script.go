package locks

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/features/listing"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// Instructions says how to connect and what to type. The command and the
// statements are never wrapped, so that they can be pasted.
func (w *Watcher) Instructions(raceName string, s render.Style) string {
	var out strings.Builder
	say := func(tone view.Tone, text string) {
		const usualWidth = 80
		out.WriteString(strings.Join(s.Hang(view.Line{Tone: tone, Text: text}, max(s.Width, usualWidth)), "\n") + "\n")
	}
	trial, command := w.testbed.Trial, w.testbed.Database.PsqlCommand()
	say(view.Strong, strings.Join([]string{raceName, trial.Strategy.Name, trial.Isolation.SQL()}, " · "))
	say(view.Plain, "Paste this into "+view.Count(trial.Workers, "other terminal")+", as the same user:")
	out.WriteString("  " + s.Paint(view.Strong, view.Clean(command)) + "\n")
	if _, err := exec.LookPath("psql"); err != nil && strings.HasPrefix(command, "psql ") {
		say(view.Warn, "psql is not installed. Install postgresql-client (apt), postgresql (dnf) or libpq (brew), "+
			"or give any other client the same host, port, user and database. racedemo play needs no client.")
	}
	scripts, blanks := make([]string, trial.Workers), false
	for i := range scripts {
		values := trial.Values()
		values["worker"] = expr.Int(int64(i + 1))
		text, open := script(race.SessionOf(trial.Strategy.Sessions, i+1), values, s)
		scripts[i], blanks = text, blanks || open
	}
	for i, text := range scripts {
		if slices.Index(scripts, text) < i {
			continue
		}
		var numbers []string
		for j := range scripts {
			if scripts[j] == text {
				numbers = append(numbers, strconv.Itoa(j+1))
			}
		}
		session := race.SessionOf(trial.Strategy.Sessions, i+1)
		say(view.Plain, fmt.Sprintf("Type in terminal %s (%s), a line at a time:", strings.Join(numbers, " and in "), session.Name))
		out.WriteString(text)
	}
	if blanks {
		say(view.Plain, "You are the application: act on the -- lines, and put what you read for :name.")
	}
	return out.String()
}

// script writes a session for psql, whose own \if cannot compare and whose \gset
// shows nothing. It reports whether anything is left for the reader to fill in or decide.
func script(session *race.Session, values map[string]expr.Value, s render.Style) (text string, open bool) {
	var out strings.Builder
	for _, line := range listing.Of(session) {
		filled, blanks := fill(line.Text, values)
		statement, isSQL := line.Command.(*race.Statement)
		if open = open || blanks || !isSQL; isSQL {
			filled = view.Clean(filled) + ";"
		} else {
			filled = s.Paint(view.Quiet, "-- "+view.Clean(strings.TrimPrefix(filled, `\`)))
		}
		out.WriteString("  " + line.Indent + filled + "\n")
		// From here on, a variable that the session sets hides the param of that name.
		if set, ok := line.Command.(*race.Set); ok {
			delete(values, set.Name)
		} else if isSQL && statement.Gset {
			maps.DeleteFunc(values, func(name string, _ expr.Value) bool { return returns(statement, name) })
		}
	}
	return out.String(), open
}

// returns reports whether \gset may store a variable of this name: the name ends an item of a list of columns.
func returns(statement *race.Statement, name string) bool {
	tokens := sqltext.Tokens(statement.SQL)
	for i, token := range tokens {
		last := i+1 == len(tokens) || tokens[i+1].Is(",", "from")
		if last && token.Kind != sqltext.Variable && statement.Prefix+token.Value() == name {
			return true
		}
	}
	return false
}

// fill puts in the values that are known, and reports whether any variable is left.
func fill(text string, values map[string]expr.Value) (filled string, blanks bool) {
	var out strings.Builder
	done := 0
	for _, token := range sqltext.Tokens(text) {
		if token.Kind != sqltext.Variable {
			continue
		}
		name, asText := token.Variable()
		value, known := values[name]
		if asText {
			value = value.AsText()
		}
		if blanks = blanks || !known; known {
			out.WriteString(text[done:token.Offset] + value.Literal())
			done = token.End()
		}
	}
	return out.String() + text[done:], blanks
}
