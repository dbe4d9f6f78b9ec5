package race

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/sqltext"
)

var builtIns = []string{"worker", "workers", "ROW_COUNT", "ERROR", "SQLSTATE"}

// cut splits sql at its variables.
func cut(sql string) []Part {
	var parts []Part
	end := 0
	for token := range sqltext.NewScanner(sql).All() {
		if token.Kind != sqltext.Variable {
			continue
		}
		if token.Offset > end {
			parts = append(parts, Part{SQL: sql[end:token.Offset]})
		}
		name, asText := token.Variable()
		parts, end = append(parts, Part{Variable: name, AsText: asText}), token.End()
	}
	if end < len(sql) {
		parts = append(parts, Part{SQL: sql[end:]})
	}
	return parts
}

// Inline returns the statement with a literal in place of each variable.
func (s *Statement) Inline(lookup func(string) (expr.Value, bool)) (string, error) {
	if len(s.Parts) == 1 && s.Parts[0].Variable == "" {
		return s.Parts[0].SQL, nil
	}
	var sql strings.Builder
	sql.Grow(len(s.SQL))
	for _, part := range s.Parts {
		text := part.SQL
		if part.Variable != "" {
			value, ok := lookup(part.Variable)
			if !ok {
				set := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { _, ok := lookup(name); return !ok })
				return "", s.Errorf("unknown variable :%s%s", part.Variable, Suggest(":", part.Variable, set))
			}
			if part.AsText {
				value = value.AsText()
			}
			text = value.Literal()
		}
		if written := sql.String(); written != "" && text != "" && sticky(written[len(written)-1]) && sticky(text[0]) {
			sql.WriteByte(' ') // or LIMIT:n would become one word
		}
		sql.WriteString(text)
	}
	return sql.String(), nil
}

// sticky reports whether c could join a literal beside it into another token.
func sticky(c byte) bool { return strings.IndexByte(" \t\n()[],;:+-*/<>=|%", c) < 0 }

// Reads reports whether any command of the session reads the variable.
func (s *Session) Reads(variable string) bool {
	for _, name := range s.reads() {
		if name == variable {
			return true
		}
	}
	return false
}

// Decides lists the variables whose values the session's expressions act on.
func (s *Session) Decides() []string {
	var names []string
	for command := range Walk(s.Body) {
		for _, e := range expressions(command) {
			names = append(names, e.Decides()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Random reports whether what the session does can depend on the seed. It cannot
// when each draw has one possible value, as random(1, :rows) has with one row.
func (s *Session) Random(params map[string]expr.Value) bool {
	draws := &drawSpy{params: maps.Clone(params)}
	for command := range Walk(s.Body) {
		if set, ok := command.(*Set); ok {
			delete(draws.params, set.Name)
		}
	}
	for command := range Walk(s.Body) {
		for _, e := range expressions(command) {
			if !e.Random() {
				continue
			}
			if _, err := e.Eval(draws); err != nil || draws.varies {
				return true
			}
		}
	}
	return false
}

// drawSpy knows only the params, so an expression that reads anything else fails.
type drawSpy struct {
	params map[string]expr.Value
	varies bool
}

func (d *drawSpy) Lookup(name string) (expr.Value, bool) {
	value, ok := d.params[name]
	return value, ok
}

func (d *drawSpy) Random(lo, hi int64) int64 {
	d.varies = d.varies || lo != hi
	return lo
}

func expressions(command Command) iter.Seq2[Pos, *expr.Expr] {
	return func(yield func(Pos, *expr.Expr) bool) {
		switch c := command.(type) {
		case *Set:
			yield(c.Pos, c.Value)
		case *Sleep:
			yield(c.Pos, c.Amount)
		case *Statement:
			if c.Until != nil {
				yield(c.Until.Pos, c.Until.Condition)
			}
		case *If:
			for _, branch := range c.Branches {
				if branch.Condition == nil || !yield(branch.Pos, branch.Condition) {
					return
				}
			}
		}
	}
}

func (s *Session) reads() iter.Seq2[Pos, string] {
	return func(yield func(Pos, string) bool) {
		for command := range Walk(s.Body) {
			if statement, ok := command.(*Statement); ok {
				for pos, name := range statement.reads() {
					if !yield(pos, name) {
						return
					}
				}
			}
			for pos, e := range expressions(command) {
				for _, name := range e.Variables() {
					if !yield(pos, name) {
						return
					}
				}
			}
		}
	}
}

func (s *Statement) reads() iter.Seq2[Pos, string] {
	return func(yield func(Pos, string) bool) {
		pos := s.Pos
		for _, part := range s.Parts {
			pos.Line += strings.Count(part.SQL, "\n")
			if part.Variable != "" && !yield(pos, part.Variable) {
				return
			}
		}
	}
}

// resolveVariables refuses a variable that nothing can set, even in a branch
// that few schedules reach.
func (p *parser) resolveVariables() error {
	for _, scope := range append([]*scope{p.shared}, p.scopes...) {
		statements := slices.Clone(scope.Setup)
		for _, never := range scope.Nevers {
			statements = append(statements, never.Query)
		}
		if scope.Show != nil {
			statements = append(statements, scope.Show)
		}
		for _, statement := range statements {
			if err := p.resolveOutsideSession(statement); err != nil {
				return err
			}
		}
		for _, session := range scope.Sessions {
			if err := p.resolveSession(session); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parser) resolveOutsideSession(statement *Statement) error {
	known := func(name string) bool {
		_, ok := p.params[name]
		return ok || name == "workers"
	}
	if statement.Included {
		// As in psql, what names no variable stays: a dump may hold the slice a[:n].
		statement.Parts = keepUnknown(statement.Parts, known)
		return nil
	}
	for pos, name := range statement.reads() {
		if known(name) {
			continue
		}
		hint := "\noutside a session there are only :workers and the params"
		if slices.Contains(builtIns, name) {
			return pos.Errorf(":%s has no value here%s", name, hint)
		}
		return pos.Errorf("unknown variable :%s%s", name, cmp.Or(Suggest(":", name, append(p.file.paramNames(), "workers")), hint))
	}
	return nil
}

// keepUnknown turns the variables that are not known back into SQL.
func keepUnknown(parts []Part, known func(string) bool) []Part {
	if len(parts) == 1 && parts[0].Variable == "" {
		return parts
	}
	var kept []Part
	var sql strings.Builder
	for _, part := range parts {
		switch {
		case part.Variable == "":
			sql.WriteString(part.SQL)
		case known(part.Variable):
			kept = append(kept, Part{SQL: sql.String()}, part)
			sql.Reset()
		case part.AsText:
			sql.WriteString(":'" + part.Variable + "'")
		default:
			sql.WriteString(":" + part.Variable)
		}
	}
	return append(kept, Part{SQL: sql.String()})
}

func (p *parser) resolveSession(session *Session) error {
	settable := settable{names: map[string]bool{}, prefixes: map[string]bool{}}
	for _, name := range builtIns {
		settable.names[name] = true
	}
	var statements []*Statement
	for command := range Walk(session.Body) {
		switch c := command.(type) {
		case *Set:
			settable.names[c.Name] = true
		case *Statement:
			statements = append(statements, c)
			if c.Gset {
				settable.addColumns(c)
			}
		}
	}
	for pos, name := range session.reads() {
		if _, isParam := p.params[name]; !isParam && !settable.has(name) {
			hint := Suggest(":", name, append(p.file.paramNames(), slices.Sorted(maps.Keys(settable.names))...))
			return pos.Errorf("unknown variable :%s%s", name, cmp.Or(hint, "\nno @param, \\set or \\gset gives it a value"))
		}
		settable.names[name] = true
	}
	names := slices.Sorted(maps.Keys(settable.names))
	for _, statement := range statements {
		statement.names = names
	}
	return nil
}

// settable holds every name that a session might set, and errs on the side of more.
type settable struct {
	names map[string]bool
	// prefixes holds that of each \gset, and whether any column at all may follow it.
	prefixes map[string]bool
}

// A column is named after a word of its statement, unless a * or a routine supplies it.
func (s settable) addColumns(statement *Statement) {
	tokens := sqltext.Tokens(statement.SQL)
	anything := !tokens[0].Is("select", "with", "insert", "update", "delete", "merge")
	for i, token := range tokens {
		switch {
		case token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName:
			s.names[statement.Prefix+token.Value()] = true
			anything = anything || token.Is("table")
		case token.Is("*") && i > 0:
			anything = anything || tokens[i-1].Is("select", "distinct", "all", "returning", ",", ".", ")")
		}
	}
	s.prefixes[statement.Prefix] = s.prefixes[statement.Prefix] || anything
}

// madeUpColumn matches the names that PostgreSQL gives to casts and special syntax.
var madeUpColumn = regexp.MustCompile(`^(column\d+|int[248]|float[48]|numeric|bool|bpchar|varchar|varbit|time(stamp)?tz` +
	`|[blr]trim|timezone|date_part|pg_collation_for|is_normalized)$`)

func (s settable) has(name string) bool {
	if s.names[name] {
		return true
	}
	for prefix, anything := range s.prefixes {
		if column, ok := strings.CutPrefix(name, prefix); ok && (anything || madeUpColumn.MatchString(column)) {
			return true
		}
	}
	return false
}
