package race

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"racedemo/internal/result"
)

const maxHandlers = 100

var directiveNames = []string{
	"param", "check", "bench", "setup", "never", "show", "strategy", "shared", "expect", "crash", "session", "retry", "catch",
	"serial", "ignore",
}

func (p *parser) directive(it item) error {
	if p.directives++; p.scope == p.shared {
		p.prose = nil // the opening comment has ended
	} else if about := &p.scope.about; about.next == it.Line {
		about.next++ // a directive between comments is no paragraph break
	}
	switch it.name {
	case "param":
		return p.param(it)
	case "check", "bench":
		return p.size(it)
	case "never": // its text is prose, which may hold a --
	default:
		it.text = withoutComment(it.text)
	}
	if it.text != "" && slices.Contains([]string{"setup", "show", "shared", "crash", "serial"}, it.name) {
		return it.Errorf("@%s takes nothing after it, but found %q\nSQL starts on the next line, and a comment with --", it.name, it.text)
	}
	switch it.name {
	case "setup", "never", "show", "session":
		return p.startSection(it)
	case "strategy":
		return p.strategy(it)
	case "shared":
		err := p.endSection()
		p.scope = p.shared
		return err
	case "expect":
		return p.expect(it)
	case "retry", "catch":
		return p.handle(it)
	case "ignore":
		return p.ignore(it)
	case "serial":
		p.scope.Serial = true
		return nil
	case "crash":
		p.scope.Crash = true
		return nil
	}
	return it.Errorf("unknown directive @%s%s", it.name,
		cmp.Or(Suggest("@", it.name, directiveNames), "\nthe directives are @"+strings.Join(directiveNames, ", @")))
}

func (p *parser) startSection(it item) error {
	if err := p.endSection(); err != nil {
		return err
	}
	p.section = it
	switch {
	case it.name == "never" && it.text == "":
		return it.Errorf("@never needs to say what must never happen\nfor example: -- @never more items are sold than existed")
	case it.name == "show" && p.scope.Show != nil:
		return it.Errorf("there is already a @show, with its query on line %d\nselect all the columns in one query", p.scope.Show.Line)
	case it.name == "session" && len(p.scope.Sessions) == maxSessions:
		return it.Errorf("there are more than %d sessions", maxSessions)
	case it.name == "session":
		name := cmp.Or(it.text, "worker")
		if line, taken := p.scope.sessionLines[name]; taken {
			return it.Errorf("there is already a session %q, on line %d", name, line)
		}
		p.scope.sessionLines[name] = it.Line
		p.session = &Session{Pos: it.Pos, Name: name}
		p.scope.Sessions = append(p.scope.Sessions, p.session)
	}
	return nil
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

func (p *parser) strategy(it item) error {
	if err := p.endSection(); err != nil {
		return err
	}
	switch {
	case it.text == "" || strings.ContainsFunc(it.text, isSeparator) || strings.ContainsFunc(it.text, unicode.IsControl):
		return it.Errorf("@strategy needs a name of one word, such as for-update, but found %q", it.text)
	case len(p.scopes) == maxStrategies:
		return it.Errorf("there are more than %d strategies", maxStrategies)
	}
	for _, other := range p.scopes {
		if other.Name == it.text {
			return it.Errorf("there is already a strategy %q, on line %d", it.text, other.Pos.Line)
		}
	}
	p.scope = newScope(it.Pos, it.text)
	p.scopes, p.prose = append(p.scopes, p.scope), &p.scope.about
	return nil
}

func (p *parser) expect(it item) error {
	verdict := result.Verdict(strings.ToLower(it.text))
	switch {
	case verdict != result.Broken && verdict != result.Safe:
		return it.Errorf("@expect takes broken or safe, but found %q", it.text)
	case p.scope.Expect != "":
		return it.Errorf("there is already an @expect here\nan @expect goes below the @strategy that it is about")
	}
	p.scope.Expect = verdict
	return nil
}

// sqlstate takes lower case only beside a digit, so that "error" is not a code.
var sqlstate = regexp.MustCompile(`^([0-9A-Z]{5}|[0-9a-zA-Z]{2}[0-9][0-9a-zA-Z]{2}|[0-9]{2}[0-9a-zA-Z]{3})$`)

// handle reads @retry and @catch.
func (p *parser) handle(it item) error {
	const examples = "\nfor example 40001 (serialization failure), 40P01 (deadlock) or 23505 (duplicate key)"
	session := p.session
	if session == nil {
		if len(p.scope.Sessions) > 0 {
			return it.Errorf("@%s belongs under a @session, or above all the sessions that it is for", it.name)
		}
		session = &p.scope.handlers
	}
	codes, others := &session.Retry, session.Catch
	if it.name == "catch" {
		codes, others = &session.Catch, session.Retry
	}
	typed := strings.FieldsFunc(it.text, isSeparator)
	if len(typed) == 0 {
		return it.Errorf("@%s needs at least one SQLSTATE"+examples, it.name)
	}
	for _, word := range typed {
		word = strings.Trim(word, "'")
		switch code := strings.ToUpper(word); {
		case !sqlstate.MatchString(word) || code == "00000":
			return it.Errorf("%q is not the SQLSTATE of an error"+examples, word)
		case slices.Contains(others, code):
			return it.Errorf("%s cannot be both retried and caught", code)
		case len(*codes) == maxHandlers:
			return it.Errorf("@%s has more than %d SQLSTATEs", it.name, maxHandlers)
		case !slices.Contains(*codes, code):
			*codes = append(*codes, code)
		}
	}
	return nil
}
