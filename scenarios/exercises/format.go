package exercises

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"racedemo/internal/syntax/race"
)

var (
	// nameLine is in files that learners keep, so it may only ever accept more. It
	// allows for a formatter that has wrapped the comment.
	nameLine = regexp.MustCompile(`(?i)\bracedemo[\s*#/-]+exercise\s*:[\s*#/-]*([\pL\pN_]+(?:-[\pL\pN_]+)*)`)

	startLine   = markerLine("YOUR PART STARTS HERE")
	endLine     = markerLine("YOUR PART ENDS HERE")
	teacherLine = markerLine("FOR THE TEACHER")

	sectionLine   = regexp.MustCompile(`(?im)^\s*--+\s*@(setup|session|never|show|shared)\b`)
	directiveLine = regexp.MustCompile(`^@([\w-]+):?\s*(.*)`)
)

func markerLine(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[^\w\n]*` + words + `[^\w\n]*$\n?`)
}

// NameIn is the name of the exercise that a file says it is, if it does.
func NameIn(text string) string {
	if match := nameLine.FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// With is the learner's file with other code in the learner's part.
func (v Version) With(part string) string {
	begin, end := startLine.FindStringIndex(v.Start)[1], len(v.Start)
	if found := endLine.FindStringIndex(v.Start[begin:]); found != nil {
		end = begin + found[0]
	}
	return v.Start[:begin] + part + v.Start[end:]
}

// directive is one entry of the teacher's part, with its further lines joined to it.
type directive struct {
	race.Pos
	name, text string
}

// parseVersion cuts a teacher's file into what learners get, the model answer and
// the hints. It returns the other directives.
func parseVersion(path, text string, language Language) (Version, []directive, error) {
	top := race.Pos{File: path, Line: 1}
	cut := teacherLine.FindStringIndex(text)
	if cut == nil {
		return Version{}, nil, top.Errorf("the exercise has no teacher's part\n"+
			"end it with the line \"%[1]s FOR THE TEACHER\", then \"%[1]s @answer\" and a model answer", language.Comment)
	}
	v := Version{Source: text, Start: strings.TrimRight(text[:cut[0]], "\n") + "\n"}
	if !startLine.MatchString(v.Start) || language == SQL && !endLine.MatchString(v.Start) {
		return v, nil, top.Errorf("the exercise does not mark the learner's part\n"+
			"put it between the lines \"%[1]s YOUR PART STARTS HERE\" and \"%[1]s YOUR PART ENDS HERE\"", language.Comment)
	}
	var all []directive
	pos, rest := race.Pos{File: path, Line: strings.Count(text[:cut[1]], "\n")}, text[cut[1]:]
	for line := range strings.Lines(rest) {
		pos.Line, rest = pos.Line+1, rest[len(line):]
		comment, isComment := language.commentIn(line)
		switch match := directiveLine.FindStringSubmatch(comment); {
		case comment == "":
		case !isComment || match == nil && len(all) == 0:
			return v, nil, pos.Errorf("expected a directive, such as \"%s @hint TEXT\"\ncode goes below @answer", language.Comment)
		case match == nil:
			all[len(all)-1].text += " " + comment
		case strings.EqualFold(match[1], "answer"):
			v.Solution, v.Why = v.With(strings.Trim(rest, "\n")+"\n"), language.openingComment(rest)
			return v.takeHints(all)
		default:
			all = append(all, directive{pos, strings.ToLower(match[1]), match[2]})
		}
	}
	return v, nil, pos.Errorf("the exercise has no model answer\nadd the line \"%s @answer\", and below it the mended learner's part", language.Comment)
}

func (v Version) takeHints(all []directive) (Version, []directive, error) {
	var others []directive
	for _, d := range all {
		switch d.text = strings.TrimSpace(d.text); {
		case d.text == "":
			return v, nil, d.Errorf("@%s needs something after it", d.name)
		case d.name == "hint":
			v.Hints = append(v.Hints, d.text)
		default:
			others = append(others, d)
		}
	}
	return v, others, nil
}

func (l Language) commentIn(line string) (string, bool) {
	text, isComment := strings.CutPrefix(strings.TrimSpace(line), l.Comment)
	return strings.TrimSpace(text), isComment
}

// openingComment joins the comments that stand before any code, leaving out directives.
func (l Language) openingComment(code string) string {
	var words []string
	for line := range strings.Lines(code) {
		comment, isComment := l.commentIn(line)
		if !isComment && comment != "" {
			break
		}
		if !directiveLine.MatchString(comment) {
			words = append(words, strings.Fields(comment)...)
		}
	}
	return strings.Join(words, " ")
}

func parseExercise(path, text string, includes fs.FS) (*Exercise, error) {
	top := race.Pos{File: path, Line: 1}
	e := &Exercise{Name: NameIn(text)}
	if e.Name == "" {
		return nil, top.Errorf("the exercise has no name\nadd the comment \"-- racedemo exercise: NAME\" below its title")
	}
	// A learner gets one file.
	whole, err := race.Standalone([]byte(text), includes)
	if err != nil {
		return nil, top.Errorf("%w", err)
	}
	v, directives, err := parseVersion(path, string(whole), SQL)
	if err != nil {
		return nil, err
	}
	if e.Race, err = race.Parse(path, []byte(v.Start), nil); err != nil {
		return nil, err
	}
	start := e.Race.Strategies[0]
	if len(e.Race.Strategies) > 1 || len(start.Sessions) == 0 {
		return nil, start.Pos.Errorf("an exercise needs a @session for the learner to mend, and at most one @strategy")
	}
	if v.Idle, err = v.idle(start.Sessions[0]); err != nil {
		return nil, err
	}
	own := Size{Workers: max(cmp.Or(e.Race.Check.Workers, 2), len(start.Sessions))}
	e.Versions, e.Sizes = map[Language]Version{SQL: v}, []Size{own}
	for _, d := range directives {
		if err := e.apply(d); err != nil {
			return nil, err
		}
	}
	if len(e.Sizes) == 1 {
		e.Sizes = append(e.Sizes, Size{Workers: own.Workers + 1, Schedules: usualSchedules(own.Workers + 1)})
	}
	return e, nil
}

// idle is the starting file with nothing but SELECT 1 in the learner's session.
func (v Version) idle(session *race.Session) (string, error) {
	header := len(strings.Join(strings.SplitAfter(v.Start, "\n")[:session.Pos.Line], ""))
	end := endLine.FindStringIndex(v.Start)[0]
	if header <= startLine.FindStringIndex(v.Start)[1] || header > end {
		return "", session.Pos.Errorf("the first @session is the learner's, so it belongs in the learner's part\nput any other session below that part")
	}
	if next := sectionLine.FindStringIndex(v.Start[header:end]); next != nil {
		end = header + next[0]
	}
	return v.Start[:header] + "SELECT 1;\n" + v.Start[end:], nil
}

func (e *Exercise) apply(d directive) error {
	switch d.name {
	case "skill":
		e.Skill = d.text
	case "difficulty":
		e.Difficulty = d.text
	case "size", "deadlock-size":
		size, err := e.parseSize(d)
		e.Sizes = append(e.Sizes, size)
		return err
	default:
		names := []string{"skill", "difficulty", "size", "deadlock-size", "hint", "answer"}
		return d.Errorf("unknown directive @%s%s", d.name,
			cmp.Or(race.Suggest("@", d.name, names), "\nthe teacher's part takes @"+strings.Join(names, ", @")))
	}
	return nil
}

func (e *Exercise) parseSize(d directive) (Size, error) {
	size := Size{Workers: e.Sizes[0].Workers, ForDeadlocks: d.name == "deadlock-size"}
	var err error
	if size.Sets, err = race.Settings(d.text); err != nil {
		return size, d.Errorf("@%s %w", d.name, err)
	}
	take := func(name string, otherwise int) int {
		text, given := size.Sets[name]
		if !given {
			return otherwise
		}
		delete(size.Sets, name)
		n, _ := strconv.Atoi(text)
		if n < 1 {
			err = d.Errorf("%s must be a whole number above 0, not %q", name, text)
		}
		return n
	}
	size.Workers = take("workers", size.Workers)
	if size.Schedules = take("schedules", usualSchedules(size.Workers)); err != nil {
		return size, err
	}
	if _, err := e.Race.Values(race.Size{}, size.Sets); err != nil {
		return size, d.Errorf("%w", err)
	}
	return size, nil
}

func usualSchedules(workers int) int {
	switch {
	case workers <= 2:
		return 0
	case workers == 3:
		return 300
	}
	return 60
}

// parseProgram reads the exercise in another language. The program gets the race
// file's opening comment, and its hints take the place of that file's last ones.
func (e *Exercise) parseProgram(path, text string, language Language) (Version, error) {
	v, others, err := parseVersion(path, text, language)
	if err != nil {
		return v, err
	}
	if len(others) > 0 {
		return v, others[0].Errorf("a program takes only @hint and @answer; @%s belongs in the exercise's .sql file", others[0].name)
	}
	sql := e.Versions[SQL]
	v.Hints = slices.Concat(sql.Hints[:max(0, len(sql.Hints)-len(v.Hints))], v.Hints)
	v.Why = cmp.Or(v.Why, sql.Why)
	if NameIn(v.Start) == "" {
		v.Start, v.Solution = e.headed(v.Start, language), e.headed(v.Solution, language)
	}
	return v, nil
}

func (e *Exercise) headed(program string, language Language) string {
	var header strings.Builder
	if strings.HasPrefix(program, "<?php") || strings.HasPrefix(program, "#!") {
		first, rest, _ := strings.Cut(program, "\n")
		header.WriteString(first + "\n")
		program = rest
	}
	task := e.Race.Title + "\n\n" + e.Race.Description
	if marker := startLine.FindStringIndex(task); marker != nil {
		task = task[:marker[0]]
	}
	if task = strings.TrimSpace(task); NameIn(task) == "" {
		task += "\n\nracedemo exercise: " + e.Name
	}
	for line := range strings.SplitSeq(task, "\n") {
		header.WriteString(strings.TrimSpace(language.Comment+" "+line) + "\n")
	}
	return header.String() + "\n" + strings.TrimLeft(program, "\n")
}
