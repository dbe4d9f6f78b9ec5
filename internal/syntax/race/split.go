package race

import (
	"iter"
	"regexp"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

type itemKind int

const (
	statementItem itemKind = iota
	commandItem            // \name text
	directiveItem          // -- @name text
	commentItem            // one that starts its line, between statements
)

// item is one piece of a file, before its meaning is known.
type item struct {
	Pos
	kind       itemKind
	name       string // in lower case
	text       string
	start, end int // in the source; a statement's semicolon is inside, its COPY data is not

	copyData  []byte
	variables bool // the statement has some
	foreign   bool // it is from an included file or a pasted dump
	dropped   bool // it has no meaning in a scratch database
}

// splitter cuts a source into items.
type splitter struct {
	src     *source
	scanner *sqltext.Scanner
	pending pending
	dump    dumpPart
	ready   []item

	counted int // the offset up to which lines have been counted
	line    int
	lineEnd int
}

// pending is the statement being read.
type pending struct {
	item
	first, last sqltext.Token
	parens      int
	blocks      int  // BEGIN ATOMIC and the CASEs inside it
	copies      bool // it is COPY ... FROM stdin
}

func (p *pending) started() bool { return p.Line > 0 }

func (p *pending) add(token sqltext.Token) {
	label := p.last.Is(".", "as")
	switch {
	case token.Kind == sqltext.Variable:
		p.variables = true
	case token.Is("("):
		p.parens++
	case token.Is(")"):
		p.parens = max(0, p.parens-1)
	case p.parens > 0:
	case token.Is("stdin"):
		p.copies = p.copies || p.first.Is("copy") && p.last.Is("from")
	case token.Is("atomic") && p.last.Is("begin") && p.first.Is("create"),
		token.Is("case") && p.blocks > 0 && !label:
		p.blocks++
	case token.Is("end") && p.blocks > 0 && !label:
		p.blocks--
	}
	p.last, p.end = token, token.End()
}

// split yields the items of src in order, and stops after a mistake.
func split(src *source) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		s := splitter{src: src, scanner: sqltext.NewScanner(src.text), line: 1}
		flush := func(err error) bool {
			for _, it := range s.ready {
				if !yield(it, nil) {
					return false
				}
			}
			s.ready = s.ready[:0]
			if err != nil {
				yield(item{}, err)
			}
			return err == nil
		}
		for token := range s.scanner.All() {
			if !flush(s.take(token)) {
				return
			}
		}
		flush(s.endStatement())
	}
}

// pos must be asked for offsets in rising order.
func (s *splitter) pos(offset int) Pos {
	s.line += strings.Count(s.src.text[s.counted:offset], "\n")
	s.counted = offset
	return Pos{s.src.name, s.line}
}

func (s *splitter) endOfLine(offset int) int {
	if offset > s.lineEnd {
		rest, _, _ := strings.Cut(s.src.text[offset:], "\n")
		s.lineEnd = offset + len(rest)
	}
	return s.lineEnd
}

func (s *splitter) newItem(kind itemKind, token sqltext.Token) item {
	return item{
		Pos: s.pos(token.Offset), kind: kind, text: token.Text, start: token.Offset, end: token.End(),
		foreign: s.src.parent != nil || s.dump != outsideDump,
	}
}

func (s *splitter) take(token sqltext.Token) error {
	switch p := &s.pending; {
	case s.scanner.Unclosed():
		return unclosed(s.pos(token.Offset), token)
	case token.Kind == sqltext.Comment:
		return s.comment(token)
	case token.Is(`\`):
		if err := s.endStatement(); err != nil {
			return err
		}
		return s.command(token)
	case token.Is(";") && p.parens == 0 && p.blocks == 0:
		p.end = token.End()
		if p.copies {
			if err := s.copyData(); err != nil {
				return err
			}
		}
		return s.endStatement()
	case !p.started():
		*p = pending{item: s.newItem(statementItem, token), first: token}
		if token.Is("@") {
			return p.Errorf("a directive is a comment: start the line with -- @")
		}
	}
	s.pending.add(token)
	if s.pending.foreign {
		return nil
	}
	return s.vetWord(token)
}

func unclosed(pos Pos, token sqltext.Token) error {
	what := "string"
	switch token.Kind {
	case sqltext.Comment:
		what = "comment"
	case sqltext.QuotedName:
		what = "quoted name"
	}
	return pos.Errorf("the %s that starts here is never closed", what)
}

func (s *splitter) vetWord(token sqltext.Token) error {
	if token.Kind == sqltext.Word || token.Kind == sqltext.Symbol {
		if err := refuseLookalikes(token.Text); err != nil {
			return s.pos(token.Offset).Errorf("%w", err)
		}
	}
	return nil
}

func (s *splitter) endStatement() error {
	p := s.pending
	s.pending = pending{}
	switch {
	case !p.started():
		return nil
	case p.parens > 0:
		return p.Errorf("this statement has a ( that is never closed")
	case p.blocks > 0:
		return p.Errorf("this statement has a BEGIN ATOMIC without its END")
	case p.copies && p.copyData == nil:
		return p.Errorf("COPY ... FROM stdin needs a semicolon before its rows")
	}
	p.text = s.src.text[p.start:p.last.End()]
	if s.dump == dumpPreamble && !p.first.Is("set", "select", "drop", "alter") {
		s.dump = dumpBody // even if someone has stripped the comments that say so
	}
	if p.foreign {
		p.text = portable(p.text, s.dump)
		p.dropped = p.text == ""
	}
	s.ready = append(s.ready, p.item)
	return nil
}

// copyData takes the lines from the next one up to \. as the pending statement's rows.
func (s *splitter) copyData() error {
	p, text := &s.pending, s.src.text
	lineEnd := s.endOfLine(p.end)
	if len(sqltext.Tokens(text[p.end:lineEnd])) > 0 {
		return p.Errorf("the rows of COPY ... FROM stdin start on the next line, so nothing may follow its semicolon")
	}
	start := min(lineEnd+1, len(text))
	end := start
	for line := range strings.Lines(text[start:]) {
		if strings.HasPrefix(line, `\.`) && strings.TrimSpace(line) == `\.` {
			p.copyData = append([]byte{}, text[start:end]...)
			s.scanner.Seek(end + len(line))
			return nil
		}
		end += len(line)
	}
	return p.Errorf(`the rows of this COPY never end: expected a line with only \. on it`)
}

var directiveLine = regexp.MustCompile(`^--+[\s\pZ\p{Cf}]*@[\s\pZ\p{Cf}]*(\pL[\pL\d_-]*?)(?::|[\s\pZ]|--|$|([^\pL\d_-]))(.*)`)

func (s *splitter) comment(token sqltext.Token) error {
	before := strings.TrimRight(s.src.text[:token.Offset], " \t\f\v")
	startsLine := before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
	if startsLine && s.src.parent == nil {
		if match := directiveLine.FindStringSubmatch(token.Text); match != nil {
			if err := s.endStatement(); err != nil {
				return err
			}
			s.dump = outsideDump
			it := s.newItem(directiveItem, token)
			it.name, it.text = strings.ToLower(match[1]), strings.TrimSpace(match[2]+match[3])
			s.ready = append(s.ready, it)
			return refuseSecondDirective(it)
		}
	}
	if err := s.vetComment(token, startsLine); err != nil {
		return err
	}
	if startsLine && !s.pending.started() {
		s.dump = s.dump.after(token.Text)
		s.ready = append(s.ready, s.newItem(commentItem, token))
	}
	return nil
}

var (
	commandName     = regexp.MustCompile(`^[a-zA-Z_]*`)
	opensQuote      = regexp.MustCompile(`^\s*['"]`)
	trailingComment = regexp.MustCompile(`(^|\s)(--(\s.*)?|/\*.*\*/\s*)$|\s--`)
	nextBranch      = regexp.MustCompile(`(?i)(^|\s)\\(endif|else|elif)\b`)
)

// command reads a backslash command. As in psql, it ends with its line or at the next backslash.
func (s *splitter) command(backslash sqltext.Token) error {
	it := s.newItem(commandItem, backslash)
	lineEnd := s.endOfLine(it.end)
	line := s.src.text[it.end:lineEnd]
	if strings.HasPrefix(line, `\`) { // \\ only separates a command from the SQL after it
		s.scanner.Seek(it.end + 1)
		return nil
	}
	name := commandName.FindString(line)
	it.name, it.end = strings.ToLower(name), it.end+len(name)
	rest := line[len(name):]
	quoted := opensQuote.MatchString(rest)

	switch it.dropped = ignored(it, rest); {
	case it.dropped:
		it.end = lineEnd
	case it.name == "fail" && !quoted: // prose, where an apostrophe opens no string
		if next := nextBranch.FindStringIndex(rest); next != nil {
			rest = rest[:next[0]]
		}
		it.text, it.end = strings.TrimRight(strings.TrimSpace(rest), ";"), it.end+len(rest)
	case isInclude(it) && !quoted: // a path, where a backslash starts no command
		it.text, it.end = strings.TrimRight(withoutComment(rest), "; \t"), lineEnd
	default:
		if err := s.arguments(&it, lineEnd); err != nil {
			return err
		}
	}
	s.scanner.Seek(it.end)
	s.ready = append(s.ready, it)
	if it.foreign {
		return nil
	}
	return refuseStray(it.Pos, commentedName, s.src.text[it.start:it.end])
}

// arguments reads the rest of a command as SQL tokens.
func (s *splitter) arguments(it *item, lineEnd int) error {
	start, last := it.end, sqltext.Token{Offset: it.end}
	s.scanner.Seek(start)
	for token := range s.scanner.All() {
		if token.Offset >= lineEnd || token.Is(`\`) {
			break
		}
		if s.scanner.Unclosed() || token.End() > lineEnd && token.Kind != sqltext.Comment {
			return unclosed(it.Pos, token)
		}
		if err := s.vetWord(token); err != nil && !isInclude(*it) {
			return err
		}
		if it.end = token.End(); token.Kind != sqltext.Comment && !token.Is(";") {
			last = token
		}
	}
	it.text = sqltext.Compact(s.src.text[start:last.End()])
	isText := isInclude(*it) || it.name == "fail" || it.name == "effect" || it.name == "gset"
	if isText && it.text == last.Text && (last.Kind == sqltext.String || last.Kind == sqltext.QuotedName) {
		it.text = last.Value()
	} else if it.name == "effect" && last.Kind == sqltext.Variable && it.text == last.Text {
		return it.Errorf(`\effect takes a fixed name, not the variable %s`, it.text)
	}
	return nil
}

func withoutComment(text string) string {
	if comment := trailingComment.FindStringIndex(text); comment != nil {
		text = text[:comment[0]]
	}
	return strings.TrimSpace(text)
}
