package race

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Line is a statement or a backslash command of a session, as it was written.
type Line struct {
	Pos
	Command string // such as "if"; empty for a statement
	Text    string // the statement without its semicolon, or the whole command
	Gset    string // the \gset that ends a statement, if one does
}

// Written returns the text from which a copy of a strategy can be made: its own
// sections but for the sessions, and the lines of each session.
func (f *File) Written(strategy *Strategy) (sections string, sessions [][]Line) {
	sessions = make([][]Line, len(strategy.Sessions))
	items, own, section := f.items(), false, item{}
	for i, it := range items {
		if it.kind == directiveItem {
			switch it.name {
			case "strategy", "shared":
				own, section = it.Pos == strategy.Pos, item{}
				continue
			case "setup", "never", "show", "session":
				section = it
			}
		}
		at := slices.IndexFunc(strategy.Sessions, func(s *Session) bool { return s.Pos == section.Pos })
		text := f.source.text[it.start:it.end]
		switch {
		case it.kind == commentItem, it.kind == directiveItem && slices.Contains([]string{"session", "expect", "retry", "catch", "param"}, it.name):
		case it.kind == directiveItem || at < 0:
			if it.copyData != nil {
				text = f.source.text[it.start:startOf(items, i+1, len(f.source.text))]
			}
			if own {
				sections += strings.TrimSpace(text) + "\n"
			}
		case it.dropped:
		case it.kind == statementItem:
			sessions[at] = append(sessions[at], Line{Pos: it.Pos, Text: it.text})
		case it.name == "gset":
			sessions[at][len(sessions[at])-1].Gset = strings.TrimSpace(`\gset ` + it.text)
		case it.name == "fail" || it.name == "effect":
			sessions[at] = append(sessions[at], Line{Pos: it.Pos, Command: it.name, Text: strings.TrimSpace(text)})
		default:
			sessions[at] = append(sessions[at], Line{Pos: it.Pos, Command: it.name, Text: strings.TrimSpace(`\` + it.name + " " + it.text)})
		}
	}
	return sections, sessions
}

func startOf(items []item, i, end int) int {
	if i < len(items) {
		return items[i].start
	}
	return end
}

// items cannot meet a mistake, since the file has been parsed.
func (f *File) items() (all []item) {
	for it, err := range split(f.source) {
		if err == nil {
			all = append(all, it)
		}
	}
	return all
}

// Add returns the file with further strategies at its end.
func (f *File) Add(strategies string) (*File, error) {
	longer := *f.source
	longer.text = strings.TrimRight(longer.text, "\n") + "\n\n"
	if !slices.ContainsFunc(f.items(), isStrategy) {
		longer.text += "-- @strategy " + f.Strategies[0].Name + "\n-- The code above, unchanged.\n\n"
	}
	longer.text += strategies
	return parse(&longer, f.includes)
}

func isStrategy(it item) bool { return it.kind == directiveItem && it.name == "strategy" }

// Text returns the file as it must read when saved in another folder, with
// "@expect broken" under each of the named strategies.
func (f *File) Text(folder string, broken []string) ([]byte, error) {
	var out strings.Builder
	written := 0
	replace := func(from, to int, text string) {
		out.WriteString(f.source.text[written:from] + text)
		written = to
	}
	_, onDisk := f.includes.(disk)
	marking, unmarked := false, false
	for _, it := range f.items() {
		if it.kind == directiveItem && unmarked {
			replace(it.start, it.start, "-- @expect broken\n")
			unmarked = false
		}
		switch {
		case isStrategy(it), it.kind == directiveItem && it.name == "shared":
			marking = isStrategy(it) && slices.Contains(broken, withoutComment(it.text))
			unmarked = marking
		case marking && it.kind == directiveItem && it.name == "expect":
			replace(it.start, min(it.end+1, len(f.source.text)), "")
		case isInclude(it) && onDisk:
			path, err := IncludePath(folder, (&includer{files: f.includes}).locate(f.source, it))
			if err != nil {
				return nil, err
			}
			replace(it.start, it.end, `\ir `+path)
		}
	}
	if replace(len(f.source.text), 0, ""); unmarked {
		out.WriteString("\n-- @expect broken\n")
	}
	if onDisk {
		return []byte(out.String()), nil
	}
	return Standalone([]byte(out.String()), f.includes)
}

// IncludePath names a file from a race file's folder, quoted as \ir reads it.
func IncludePath(folder, name string) (string, error) {
	target, err := resolve(name)
	from, folderErr := resolve(folder)
	if err := cmp.Or(err, folderErr); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(from, target); err == nil {
		target = relative
	}
	if strings.ContainsAny(target, "\r\n") {
		return "", errLineBreak
	}
	return "'" + strings.ReplaceAll(filepath.ToSlash(target), "'", "''") + "'", nil
}

var errLineBreak = errors.New("the file's name has a line break in it")

func resolve(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
