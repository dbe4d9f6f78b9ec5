package fix

import (
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// code is a strategy in the form in which it is changed. A change makes a copy.
type code struct {
	setup    []string // the statements that fixes have added
	sessions []session
}

type session struct {
	name         string
	retry, catch []string
	lines        []line
}

// line is a statement or a backslash command.
type line struct {
	race.Line
	// origin is its place in the original session, from 1. It is 0 once it is added or moved.
	origin int
	source string // "file:line", where that is known
	// edits turn the original statement into this one, whatever its values are.
	edits []func(sql string) string

	// What the failing schedule says of it.
	steps  []result.Step
	shared bool // it may meet the same rows as another worker, and one of them writes
}

func statement(sql string) line { return line{Line: race.Line{Text: sql}, shared: true} }

func command(text string) line {
	name, _, _ := strings.Cut(text[1:], " ")
	return line{Line: race.Line{Command: name, Text: text}}
}

func (l line) is(commands ...string) bool { return slices.Contains(commands, l.Command) }

// argument is what follows a command's name.
func (l line) argument() string {
	_, text, _ := strings.Cut(l.Text, " ")
	return text
}

func (l line) class() sqltext.Class {
	if l.Command != "" {
		return sqltext.Other
	}
	return sqltext.Classify(sqltext.Tokens(l.Text))
}

func (l line) blocks() []clause.Block {
	if l.Command != "" {
		return nil
	}
	return clause.Blocks(l.Text)
}

func (l line) main() clause.Block {
	if l.Command != "" {
		return clause.Block{}
	}
	return clause.Main(l.Text)
}

func (l line) names(table string) bool {
	return slices.ContainsFunc(l.blocks(), func(b clause.Block) bool { return b.Names(table) })
}

func (l line) begins() bool { return l.class() == sqltext.Begin }

func (l line) ends() bool {
	return l.class() == sqltext.Commit || l.class() == sqltext.Rollback && !clause.Of(l.Text).Has("to")
}

// works reports whether the line is a statement that can read, write or lock.
func (l line) works() bool {
	return l.Command == "" && (l.class().TakesSnapshot() || l.class() == sqltext.Lock)
}

// writes reports whether the line may change something. A routine's body is not known, so it may.
func (l line) writes() bool {
	blocks := l.blocks()
	if l.class() == sqltext.Query && len(blocks) == 1 && len(blocks[0].Tables) == 0 {
		_, _, advisory := l.advisory()
		return !advisory && len(clause.Of(l.Text).Groups()) > 0
	}
	return l.is("effect") || slices.ContainsFunc(blocks, clause.Block.Writes) || l.works() && !l.class().In(sqltext.Query, sqltext.Lock)
}

// advisory finds the advisory lock function that the statement calls.
func (l line) advisory() (function sqltext.Advisory, name sqltext.Token, ok bool) {
	for _, token := range sqltext.Tokens(l.Text) {
		if function, ok = sqltext.AdvisoryFunction(token.Value()); ok && l.Command == "" {
			return function, token, true
		}
	}
	return function, name, false
}

// readsStatus reports whether the line depends on which statement came just before it.
func (l line) readsStatus() bool {
	return l.is("until") || slices.ContainsFunc(clause.Of(l.Text).Variables(), func(name string) bool {
		return name == "ROW_COUNT" || name == "ERROR" || name == "SQLSTATE"
	})
}

// stored returns the columns that the line's \gset stores, by variable.
func (l line) stored(schema schema) map[string]clause.Part {
	stored := map[string]clause.Part{}
	if l.Gset == "" {
		return stored
	}
	prefix := strings.TrimSpace(strings.TrimPrefix(l.Gset, `\gset`))
	for _, output := range l.main().Outputs() {
		if stored[prefix+output.Column] = output.Value; output.Value.At(len(output.Value.Tokens) - 1).Is("*") {
			for _, c := range schema[l.main().Table().Name].Columns {
				stored[prefix+c.Name] = clause.Of(c.SQL)
			}
		}
	}
	return stored
}

// sets reports whether the line gives a variable its value.
func (l line) sets(variable string, schema schema) bool {
	_, stored := l.stored(schema)[variable]
	return stored || l.is("set") && strings.HasPrefix(l.argument(), variable+" ")
}

func (l line) String() string {
	switch {
	case l.Command != "":
		return l.Text
	case l.Gset != "":
		return l.Text + " " + l.Gset
	}
	return l.Text + ";"
}

// edit changes the statement at i.
func (s session) edit(i int, edit func(sql string) string) session {
	l := s.lines[i]
	l.Text, l.edits = edit(l.Text), append(slices.Clip(l.edits), edit)
	return s.replace(i, i+1, l)
}

// replace puts lines in place of those from one index up to another.
func (s session) replace(from, to int, lines ...line) session {
	s.lines = slices.Concat(s.lines[:from], lines, s.lines[to:])
	return s
}

func (s session) insert(at int, lines ...line) session { return s.replace(at, at, lines...) }

// move puts the line at one index before that at an earlier one.
func (s session) move(from, to int) session {
	if from == to {
		return s
	}
	return s.replace(from, from+1).insert(to, copies(s.lines[from:from+1])...)
}

func copies(lines []line) []line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].origin = 0
	}
	return lines
}

// first is the index of the first line that fits, or -1.
func (s session) first(fits func(line) bool) int { return slices.IndexFunc(s.lines, fits) }

// last is the index of the last line that fits, or -1.
func (s session) last(fits func(line) bool) int {
	for i, l := range slices.Backward(s.lines) {
		if fits(l) {
			return i
		}
	}
	return -1
}

func isShared(l line) bool { return l.shared }

func isEffect(l line) bool { return l.is("effect") }

// known is the first index at which the variables that the line at i uses in a part all have their values.
func (s session) known(i int, part clause.Part, schema schema) int {
	variables := part.Variables()
	for at := i - 1; at >= 0; at-- {
		if slices.ContainsFunc(variables, func(name string) bool { return s.lines[at].sets(name, schema) }) {
			return at + 1
		}
	}
	return 0
}

// branch finds the innermost branch around the line at i: the indexes of the
// command that opens it and of the one that closes it, or -1 and the number of lines.
func (s session) branch(i int) (opens, closes int) {
	find := func(step int, deeper, shallower string) int {
		at, depth := i+step, 0
		if s.lines[i].is(deeper) {
			depth++
		}
		for ; at >= 0 && at < len(s.lines); at += step {
			switch l := s.lines[at]; {
			case l.is(deeper):
				depth++
			case depth == 0 && l.is(shallower, "elif", "else"):
				return at
			case l.is(shallower):
				depth--
			}
		}
		return at
	}
	return find(-1, "endif", "if"), find(+1, "if", "endif")
}

// decision finds the \if and the \endif around the line at i, which is in a branch.
func (s session) decision(i int) (first, last int) {
	first, last = s.branch(i)
	for !s.lines[first].is("if") {
		first, _ = s.branch(first)
	}
	for !s.lines[last].is("endif") {
		_, last = s.branch(last)
	}
	return first, last
}

// texts is the session as lines of a race file.
func (s session) texts() []string {
	texts, depth := make([]string, len(s.lines)), 0
	for i, l := range s.lines {
		if l.is("elif", "else", "endif") {
			depth--
		}
		texts[i] = strings.Repeat("  ", depth) + l.String()
		if l.is("if", "elif", "else") {
			depth++
		}
	}
	return texts
}

func (s session) handlers() (directives []string) {
	if len(s.retry) > 0 {
		directives = append(directives, "-- @retry "+strings.Join(s.retry, " "))
	}
	if len(s.catch) > 0 {
		directives = append(directives, "-- @catch "+strings.Join(s.catch, " "))
	}
	return directives
}

// each returns the code with every session changed.
func (c code) each(change func(session) session) code {
	c.sessions = slices.Clone(c.sessions)
	for i, s := range c.sessions {
		c.sessions[i] = change(s)
	}
	return c
}

// has reports whether any line of any session fits.
func (c code) has(fits func(line) bool) bool {
	return slices.ContainsFunc(c.sessions, func(s session) bool { return s.first(fits) >= 0 })
}

func (c code) setupText() string {
	if len(c.setup) == 0 {
		return ""
	}
	return "-- @setup\n" + strings.Join(c.setup, ";\n") + ";\n"
}

func (c code) String() string {
	text := c.setupText()
	for _, s := range c.sessions {
		text += strings.Join(slices.Concat([]string{"-- @session " + s.name}, s.handlers(), s.texts()), "\n") + "\n"
	}
	return text
}
