package sqltext

import (
	"iter"
	"strings"
)

// Scanner reads tokens one at a time, comments included, so that a large dump
// is never held as tokens.
type Scanner struct {
	src      string
	at       int
	previous Token // the last token that was not a comment
	escapes  bool  // previous is an E'' string, which the next line may continue
	brackets []bracket
	unclosed bool
}

// bracket is what an open ( or [ began, which decides what a colon means.
type bracket byte

const (
	parenthesis bracket = iota
	array
	subscript
)

// NewScanner returns a scanner at the start of src.
func NewScanner(src string) *Scanner {
	s := &Scanner{src: src}
	s.Seek(0)
	return s
}

// Seek carries on from offset, as at the start of a statement.
func (s *Scanner) Seek(offset int) {
	*s = Scanner{src: s.src, at: offset, previous: Token{Kind: Symbol}, brackets: s.brackets[:0]}
}

// Unclosed reports whether the last token is a quote or comment that never ends.
func (s *Scanner) Unclosed() bool { return s.unclosed }

// All yields the remaining tokens. The loop's body may call Seek.
func (s *Scanner) All() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for {
			s.skip(isSpace)
			if s.at == len(s.src) {
				return
			}
			start := s.at
			kind := s.scan()
			token := Token{Kind: kind, Text: s.src[start:s.at], Offset: start}
			s.remember(token)
			if !yield(token) {
				return
			}
		}
	}
}

func (s *Scanner) remember(token Token) {
	if token.Kind == Comment {
		return
	}
	if token.Kind == Symbol {
		switch c := token.Text[0]; {
		case c == '(':
			s.brackets = append(s.brackets, parenthesis)
		case c == '[' && (s.previous.Is("array") || s.inside(array) && s.previous.Is("[", ",")):
			s.brackets = append(s.brackets, array)
		case c == '[':
			s.brackets = append(s.brackets, subscript)
		case (c == ')' || c == ']') && len(s.brackets) > 0:
			s.brackets = s.brackets[:len(s.brackets)-1]
		}
	}
	s.escapes = s.escapes && token.Kind == String
	s.previous = token
}

func (s *Scanner) inside(b bracket) bool {
	return len(s.brackets) > 0 && s.brackets[len(s.brackets)-1] == b
}

// scan moves past one token.
func (s *Scanner) scan() Kind {
	c, next := s.peek(0), s.peek(1)
	switch {
	case c == '\'':
		s.escapes = s.escapes && strings.Contains(s.src[s.previous.End():s.at], "\n")
		return s.quoted(0, s.escapes)
	case c == '"':
		return s.quoted(0, false)
	case next == '\'' && strings.IndexByte("eEbBxXnN", c) >= 0:
		s.escapes = c == 'e' || c == 'E'
		return s.quoted(1, s.escapes)
	case (c == 'u' || c == 'U') && next == '&' && (s.peek(2) == '\'' || s.peek(2) == '"'):
		s.escapes = false
		return s.quoted(2, false)
	case isLetter(c):
		s.skip(func(c byte) bool { return isNamePart(c) || c == '$' })
		return Word
	case isDigit(c) || c == '.' && isDigit(next):
		return s.number()
	case c == '$':
		return s.dollar()
	case c == ':':
		return s.colon()
	case s.atComment():
		return s.comment()
	}
	s.at++
	for isOperator(c) && isOperator(s.peek(0)) && !s.atComment() {
		s.at++
	}
	return Symbol
}

func (s *Scanner) quoted(prefix int, escapes bool) Kind {
	quote, kind := s.peek(prefix), String
	if quote == '"' {
		kind = QuotedName
	}
	for s.at += prefix + 1; s.at < len(s.src); s.at++ {
		switch c := s.src[s.at]; {
		case c == '\\' && escapes, c == quote && s.peek(1) == quote:
			s.at++
		case c == quote:
			s.at++
			return kind
		}
	}
	return s.runOut(kind)
}

func (s *Scanner) runOut(kind Kind) Kind {
	s.at, s.unclosed = len(s.src), true
	return kind
}

func (s *Scanner) number() Kind {
	if s.peek(0) == '0' && strings.IndexByte("xXoObB", s.peek(1)) >= 0 {
		s.skip(isNamePart)
		return Number
	}
	digits := func(c byte) bool { return isDigit(c) || c == '_' }
	s.skip(digits)
	if s.peek(0) == '.' && s.peek(1) != '.' {
		s.at++
		s.skip(digits)
	}
	signed := s.peek(1) == '+' || s.peek(1) == '-'
	if (s.peek(0) == 'e' || s.peek(0) == 'E') && (isDigit(s.peek(1)) || signed && isDigit(s.peek(2))) {
		s.at += 2
		s.skip(digits)
	}
	return Number
}

func (s *Scanner) dollar() Kind {
	if tag := dollarTag(s.src[s.at:]); tag != "" {
		s.escapes = false
		length := strings.Index(s.src[s.at+len(tag):], tag)
		if length < 0 {
			return s.runOut(String)
		}
		s.at += length + 2*len(tag)
		return String
	}
	s.at++
	if !isDigit(s.peek(0)) {
		return Symbol
	}
	s.skip(isDigit)
	return Placeholder
}

// dollarTag returns the $tag$ that text starts with, if any.
func dollarTag(text string) string {
	if !strings.HasPrefix(text, "$") {
		return ""
	}
	end := 1 + nameLength(text[1:])
	if !strings.HasPrefix(text[end:], "$") {
		return ""
	}
	return text[:end+1]
}

func (s *Scanner) colon() Kind {
	separates := s.colonSeparates()
	s.at++
	switch rest := s.src[s.at:]; {
	case s.peek(0) == ':' || s.peek(0) == '=':
		s.at++
	case separates:
	case isLetter(s.peek(0)):
		s.at += nameLength(rest)
		return Variable
	case s.peek(0) == '\'':
		if n := nameLength(rest[1:]); n > 0 && s.peek(n+1) == '\'' {
			s.at += n + 2
			return Variable
		}
	}
	return Symbol
}

// colonSeparates reports whether the colon ahead follows a value, as in the
// slice a[lo:hi] and in json_object('key':value), and so starts no variable.
func (s *Scanner) colonSeparates() bool {
	switch before := s.previous; {
	case !s.inside(subscript):
		return before.Kind == String && before.End() == s.at
	case before.Kind == Symbol:
		return before.Is(")", "]")
	default:
		return !before.Is("case", "when", "then", "else", "and", "or", "not", "between", "like", "ilike", "from")
	}
}

func (s *Scanner) atComment() bool {
	return s.peek(0) == '-' && s.peek(1) == '-' || s.peek(0) == '/' && s.peek(1) == '*'
}

func (s *Scanner) comment() Kind {
	if s.peek(0) == '-' {
		s.skip(func(c byte) bool { return c != '\n' && c != '\r' })
		return Comment
	}
	for depth := 0; s.at+1 < len(s.src); {
		switch s.src[s.at : s.at+2] {
		case "/*":
			depth++
			s.at += 2
		case "*/":
			s.at += 2
			if depth--; depth == 0 {
				return Comment
			}
		default:
			s.at++
		}
	}
	return s.runOut(Comment)
}

// peek returns a byte ahead, or 0 past the end.
func (s *Scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.src) {
		return s.src[s.at+ahead]
	}
	return 0
}

func (s *Scanner) skip(wanted func(byte) bool) {
	for s.at < len(s.src) && wanted(s.src[s.at]) {
		s.at++
	}
}

// IsName reports whether text can be the name of a variable.
func IsName(text string) bool { return text != "" && nameLength(text) == len(text) }

func nameLength(text string) int {
	n := 0
	for n < len(text) && (isLetter(text[n]) || n > 0 && isDigit(text[n])) {
		n++
	}
	return n
}

func isSpace(c byte) bool    { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isNamePart(c byte) bool { return isLetter(c) || isDigit(c) }
func isOperator(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|`?", c) >= 0 }
