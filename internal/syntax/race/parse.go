package race

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// Load reads the race file at path. It may be a pipe, as in <(racedemo show oversell).
func Load(path string) (*File, error) {
	src, err := readRace(disk{}, path, fs.ModeNamedPipe)
	if err != nil {
		return nil, err
	}
	return parse(src, disk{})
}

// Parse reads a race file whose \i and \ir commands name files in includes.
func Parse(name string, source []byte, includes fs.FS) (*File, error) {
	src, err := decodeRace(name, source)
	if err != nil {
		return nil, err
	}
	return parse(src, includes)
}

// parser gives items their meaning.
type parser struct {
	file     *File
	includer includer
	shared   *scope   // what stands above the first @strategy
	scopes   []*scope // one for each @strategy
	scope    *scope   // the one being read
	params   map[string]Param
	settings []setting

	section    item       // the @setup, @never, @show or @session being read, if any
	query      *Statement // that of a @never or @show
	session    *Session
	open       []*If      // the session's \if commands that await their \endif
	last       *Statement // what a \gset would belong to
	statements int

	opening    prose
	prose      *prose // where comments go, if anywhere
	directives int
}

// scope holds what is written for one strategy, or for all of them.
type scope struct {
	Strategy
	about        prose
	handlers     Session // @retry and @catch for all of its sessions
	sessionLines map[string]int
}

func newScope(pos Pos, name string) *scope {
	return &scope{Strategy: Strategy{Pos: pos, Name: name}, sessionLines: map[string]int{}}
}

func parse(src *source, includes fs.FS) (*File, error) {
	top := Pos{src.name, 1}
	p := &parser{
		file: &File{Name: src.name, source: src, includes: includes}, includer: includer{files: includes},
		shared: newScope(top, ""), params: map[string]Param{},
	}
	p.scope, p.prose = p.shared, &p.opening
	if err := p.read(src); err != nil {
		return nil, err
	}
	if p.directives == 0 {
		return nil, top.Errorf("the file has no directives\nthe smallest race file has a -- @setup and a -- @session")
	}
	for _, step := range []func() error{p.endSection, p.resolveSettings, p.resolveVariables, p.assemble} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	title, description, _ := strings.Cut(p.opening.String(), "\n")
	p.file.Title, p.file.Description = strings.TrimSpace(title), strings.Trim(description, "\n")
	return p.file, nil
}

func (p *parser) read(src *source) error {
	for it, err := range split(src) {
		switch {
		case err != nil, it.dropped:
		case it.kind == commentItem:
			if p.prose != nil {
				p.prose.add(it)
			}
		case it.kind == directiveItem:
			err = p.directive(it)
		case it.kind == statementItem:
			err = p.statement(it)
		case isInclude(it):
			err = p.include(src, it)
		default:
			err = p.command(it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) include(from *source, it item) error {
	if p.section.name != "setup" {
		return it.Errorf(`\%s belongs under -- @setup`, it.name)
	}
	src, err := p.includer.open(from, it)
	if err != nil {
		return err
	}
	return p.read(src)
}

func (p *parser) statement(it item) error {
	if p.statements++; p.statements > maxStatements {
		return it.Errorf("there are more than %d statements\ndump data as COPY, without --inserts", maxStatements)
	}
	statement := &Statement{Pos: it.Pos, SQL: it.text, Included: it.foreign, CopyData: it.copyData}
	statement.Parts = []Part{{SQL: it.text}}
	if it.variables {
		statement.Parts = cut(it.text)
	}
	switch section := p.section.name; {
	case section == "":
		return it.Errorf("this SQL is outside any section\nput it under -- @setup, -- @never, -- @show or -- @session")
	case section == "setup":
		p.scope.Setup = append(p.scope.Setup, statement)
	case it.copyData != nil:
		return it.Errorf("COPY ... FROM stdin belongs under -- @setup")
	case section == "session":
		p.add(statement)
		p.last = statement
	case p.query != nil:
		return it.Errorf("the @%s on line %d already has its query\nstart another section before this statement", section, p.section.Line)
	case !isQuery(it.text):
		// A statement that returns no rows would pass for a rule that holds.
		return it.Errorf("@%s needs a query, such as a SELECT", section)
	default:
		p.query = statement
	}
	return nil
}

func isQuery(sql string) bool {
	return sqltext.Classify(sqltext.Tokens(sql)).In(sqltext.Query, sqltext.Show)
}

func (p *parser) endSection() error {
	section, query := p.section, p.query
	switch {
	case len(p.open) > 0:
		return p.open[len(p.open)-1].Errorf(`this \if has no \endif`)
	case section.name == "session" && len(p.session.Body) == 0:
		return section.Errorf("session %q %w", p.session.Name, ErrEmptySession)
	case (section.name == "never" || section.name == "show") && query == nil:
		return section.Errorf("@%s needs a query on the lines below it", section.name)
	case section.name == "never":
		p.scope.Nevers = append(p.scope.Nevers, Never{Pos: section.Pos, Text: section.text, Query: query})
	case section.name == "show":
		p.scope.Show = query
	}
	p.section, p.query, p.session, p.last, p.prose = item{}, nil, nil, nil, nil
	return nil
}

// assemble makes each strategy complete in itself.
func (p *parser) assemble() error {
	shared := p.shared
	if len(p.scopes) == 0 {
		p.scopes = append(p.scopes, newScope(shared.Pos, "default"))
	}
	inherited := false
	for _, own := range p.scopes {
		sessions := own.Sessions
		if len(sessions) == 0 {
			sessions, inherited = shared.Sessions, true
		}
		strategy := &Strategy{
			Pos: own.Pos, Name: own.Name, About: own.about.String(),
			Expect:  cmp.Or(own.Expect, shared.Expect),
			Crash:   own.Crash || shared.Crash,
			Serial:  own.Serial || shared.Serial,
			Ignores: slices.Concat(shared.Ignores, own.Ignores),
			Setup:   append(slices.Clip(shared.Setup), own.Setup...), OwnSetup: own.Setup,
			Nevers: append(slices.Clip(shared.Nevers), own.Nevers...),
			Show:   cmp.Or(own.Show, shared.Show),
		}
		for _, session := range sessions {
			strategy.Sessions = append(strategy.Sessions, session.inherit(own.handlers).inherit(shared.handlers))
		}
		p.file.Strategies = append(p.file.Strategies, strategy)
	}
	if !inherited && len(shared.Sessions) > 0 {
		// Its author thinks that it runs, and would trust a verdict reached without it.
		unused := shared.Sessions[0]
		return unused.Pos.Errorf("session %q never runs, because every strategy has sessions of its own\n"+
			"repeat it under each strategy that needs it", unused.Name)
	}
	return nil
}

// inherit returns a copy of s that also handles the errors that only outer does.
func (s Session) inherit(outer Session) *Session {
	unhandled := func(codes []string) []string {
		return slices.DeleteFunc(slices.Clone(codes), func(code string) bool {
			return slices.Contains(s.Retry, code) || slices.Contains(s.Catch, code)
		})
	}
	s.Retry, s.Catch = slices.Concat(s.Retry, unhandled(outer.Retry)), slices.Concat(s.Catch, unhandled(outer.Catch))
	return &s
}

// prose collects comments as text.
type prose struct {
	lines []string
	next  int // the line after the last comment
}

func (p *prose) add(comment item) {
	if comment.Line > p.next && len(p.lines) > 0 && p.lines[len(p.lines)-1] != "" {
		p.lines = append(p.lines, "")
	}
	p.next = comment.Line
	text, block := strings.CutPrefix(comment.text, "/*")
	if block {
		text = strings.TrimSuffix(text, "*/")
	}
	for line := range strings.SplitSeq(text, "\n") {
		if block {
			line = strings.TrimLeft(strings.TrimSpace(line), "*")
		} else {
			line = strings.TrimLeft(line, "-")
		}
		p.lines = append(p.lines, strings.TrimRight(strings.TrimPrefix(line, " "), " \t"))
		p.next++
	}
}

func (p *prose) String() string { return strings.Trim(strings.Join(p.lines, "\n"), "\n") }
