package race

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/sqltext"
)

const valueSyntax = `('(?:[^']|'')*'|[^\s\pZ'"][^\s\pZ]*?)`

var (
	paramLine   = regexp.MustCompile(`^([^\s\pZ=]+)[\s\pZ=]+` + valueSyntax + `(?:[\s\pZ]+|$)`)
	settingPair = regexp.MustCompile(`^([^\s\pZ=]+)\s*=\s*` + valueSyntax + `,?(?:[\s\pZ]+|$)`)
)

func (p *parser) param(it item) error {
	match := paramLine.FindStringSubmatch(it.text)
	if match == nil || match[2] == "--" || match[2] == "=" {
		return it.Errorf("@param needs a name and a default\nfor example: -- @param stock 10, with any text that has spaces in single quotes")
	}
	name := match[1]
	switch _, taken := p.params[name]; {
	case !sqltext.IsName(name):
		return it.Errorf("%q cannot name a param: use letters, digits and _", name)
	case slices.Contains(builtIns, name):
		return it.Errorf("%q cannot name a param: :%s is built in", name, name)
	case taken:
		return it.Errorf("there is already a param %q", name)
	}
	if err := refuseMisquoted(match[2]); err != nil {
		return it.Errorf("%w", err)
	}
	help := strings.TrimPrefix(it.text[len(match[0]):], "-- ")
	p.params[name] = Param{Name: name, Default: expr.ParseValue(match[2]), Help: help}
	p.file.Params = append(p.file.Params, p.params[name])
	return nil
}

// setting is one KEY=VALUE of a @check or @bench line. It is kept until the
// end, because its @param may come later.
type setting struct {
	Pos
	size       *Size
	name, text string
}

func (p *parser) size(it item) error {
	if p.scope != p.shared {
		return it.Errorf("@%s is for the whole file, so it belongs above the first @strategy", it.name)
	}
	size := &p.file.Check
	if it.name == "bench" {
		size = &p.file.Bench
	}
	found, err := pairs(it.text)
	if err != nil {
		return it.Errorf("@%s %w", it.name, err)
	}
	for _, pair := range found {
		p.settings = append(p.settings, setting{it.Pos, size, pair[0], pair[1]})
	}
	return nil
}

func pairs(text string) (found [][2]string, err error) {
	for {
		match := settingPair.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("takes KEY=VALUE pairs, such as workers=2, but found %q", text)
		}
		found = append(found, [2]string{match[1], match[2]})
		if text = text[len(match[0]):]; text == "" || strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*") {
			return found, nil
		}
	}
}

// Settings reads KEY=VALUE pairs, as on a @check line. An error reads on from the directive's name.
func Settings(text string) (map[string]string, error) {
	found, err := pairs(text)
	settings := map[string]string{}
	for _, pair := range found {
		settings[pair[0]] = pair[1]
	}
	return settings, err
}

func (p *parser) resolveSettings() error {
	for _, s := range p.settings {
		if err := p.apply(s); err != nil {
			return s.Errorf("%w", err)
		}
	}
	return nil
}

func (p *parser) apply(s setting) (err error) {
	param, known := p.params[s.name]
	workers := !known && strings.EqualFold(s.name, "workers")
	switch _, twice := s.size.Params[s.name]; {
	case twice, workers && s.size.Workers != 0:
		return fmt.Errorf("%s is set twice", s.name)
	case workers:
		if s.size.Workers, err = strconv.Atoi(s.text); err != nil || s.size.Workers < 1 || s.size.Workers > MaxWorkers {
			return fmt.Errorf("workers must be a whole number from 1 to %d, not %q", MaxWorkers, s.text)
		}
		return nil
	case !known:
		return unknownChoice("param", s.name, append(p.file.paramNames(), "workers"))
	case s.size.Params == nil:
		s.size.Params = map[string]expr.Value{}
	}
	s.size.Params[s.name], err = param.parse(s.text)
	return err
}

// parse reads text as a value of the same kind as the default.
func (p Param) parse(text string) (expr.Value, error) {
	value := expr.ParseValue(text)
	if err := refuseMisquoted(text); err != nil {
		return value, err
	}
	switch want := p.Default.Kind; {
	case !utf8.ValidString(text):
		return value, fmt.Errorf("the value of %s is not valid UTF-8", p.Name)
	case want == value.Kind:
	case want == expr.Number:
		return value, fmt.Errorf("%s must be a number, not %q", p.Name, text)
	case want == expr.Bool:
		return value, fmt.Errorf("%s must be true or false, not %q", p.Name, text)
	case want == expr.Text && value.Kind != expr.Null:
		return expr.String(text), nil
	}
	return value, nil
}

func (f *File) paramNames() []string {
	names := make([]string, len(f.Params))
	for i, param := range f.Params {
		names[i] = param.Name
	}
	return names
}

// Values returns the value of every param: its default, unless size or, above
// that, sets gives another.
func (f *File) Values(size Size, sets map[string]string) (map[string]expr.Value, error) {
	values := make(map[string]expr.Value, len(f.Params))
	for _, param := range f.Params {
		values[param.Name] = param.Default
	}
	maps.Copy(values, size.Params)
	names := f.paramNames()
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		i := slices.Index(names, name)
		switch {
		case name == "workers":
			return nil, errors.New("workers is not a param\nuse --workers")
		case len(names) == 0:
			return nil, fmt.Errorf("unknown param %q: %s has no params", name, f.Name)
		case i < 0:
			return nil, unknownChoice("param", name, names)
		}
		value, err := f.Params[i].parse(sets[name])
		if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}
