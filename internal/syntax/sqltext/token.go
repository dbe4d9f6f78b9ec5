// Package sqltext reads and writes PostgreSQL's SQL as text: it knows where
// strings, names, comments and variables begin and end, and no grammar.
package sqltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is the class of a token.
type Kind int

// The kinds of token.
const (
	Word        Kind = iota // a keyword or an unquoted name
	QuotedName              // "name"
	String                  // in any kind of quotes, dollar quotes too
	Number                  // without its sign
	Variable                // :name or :'name'
	Placeholder             // $1
	Symbol                  // punctuation or an operator
	Comment                 // from a Scanner only
)

// Token is a piece of SQL as written, Offset bytes into its source.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
}

// Tokens cuts sql into tokens, leaving out white space and comments. A quote
// that is never closed runs to the end.
func Tokens(sql string) []Token {
	var tokens []Token
	for token := range NewScanner(sql).All() {
		if token.Kind != Comment {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// End is the offset just after t.
func (t Token) End() int { return t.Offset + len(t.Text) }

// Is reports whether t is a word, in any case, or a symbol equal to one of words.
func (t Token) Is(words ...string) bool {
	if t.Kind != Word && t.Kind != Symbol {
		return false
	}
	for _, word := range words {
		if len(word) == len(t.Text) && strings.EqualFold(word, t.Text) {
			return true
		}
	}
	return false
}

// Variable returns the name of a Variable token, and whether it is written :'name'.
func (t Token) Variable() (name string, asText bool) {
	return strings.Trim(t.Text, ":'"), strings.HasSuffix(t.Text, "'")
}

// Value returns a word in lower case, the content of a string or quoted name,
// and anything else as written.
func (t Token) Value() string {
	switch t.Kind {
	case Word:
		return strings.Map(lowerASCII, t.Text)
	case String, QuotedName:
		return unquote(t.Text)
	default:
		return t.Text
	}
}

// lowerASCII folds as PostgreSQL does in UTF-8, where É and é stay two names.
func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

var (
	backslashEscape = regexp.MustCompile(`(?s)''|\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	unicodeEscape   = regexp.MustCompile(`\\(?:[[:xdigit:]]{4}|\+[[:xdigit:]]{6}|\\)`)
)

func unquote(text string) string {
	if tag := dollarTag(text); tag != "" {
		return strings.TrimSuffix(text[len(tag):], tag)
	}
	open := strings.IndexAny(text, `'"`)
	if open < 0 {
		return text
	}
	prefix, quote := strings.ToLower(text[:open]), text[open:open+1]
	content := strings.TrimSuffix(text[open+1:], quote)
	if prefix == "e" {
		return backslashEscape.ReplaceAllStringFunc(content, unescape)
	}
	if prefix == "u&" {
		content = unicodeEscape.ReplaceAllStringFunc(content, unescapeUnicode)
	}
	return strings.ReplaceAll(content, quote+quote, quote)
}

func unescape(escape string) string {
	body := escape[1:]
	if i := strings.Index("bfnrt", body); i >= 0 {
		return "\b\f\n\r\t"[i : i+1]
	}
	if n, err := strconv.ParseUint(body, 8, 16); err == nil {
		return string([]byte{byte(n)})
	}
	n, err := strconv.ParseUint(body[1:], 16, 32)
	switch {
	case err != nil:
		return body
	case body[0] == 'x':
		return string([]byte{byte(n)})
	}
	return string(rune(n))
}

func unescapeUnicode(escape string) string {
	n, err := strconv.ParseInt(escape[1:], 16, 32)
	if err != nil {
		return `\`
	}
	return string(rune(n))
}

// Quote writes text as a string literal that means the same whatever
// standard_conforming_strings is.
func Quote(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Compact writes sql for display: without comments, and with one space for
// each run of white space outside its literals.
func Compact(sql string) string {
	var line strings.Builder
	end := 0
	for token := range NewScanner(sql).All() {
		if token.Kind == Comment {
			continue
		}
		if token.Offset > end && line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(token.Text)
		end = token.End()
	}
	return line.String()
}

// Statements cuts SQL at its semicolons. None of the statements is empty.
func Statements(sql string) [][]Token { return Split(Tokens(sql)) }

// Split is Statements for SQL that has been cut into tokens.
func Split(tokens []Token) [][]Token {
	var all [][]Token
	starts := true
	for _, token := range tokens {
		switch {
		case token.Is(";"):
			starts = true
		case starts:
			all, starts = append(all, []Token{token}), false
		default:
			all[len(all)-1] = append(all[len(all)-1], token)
		}
	}
	return all
}

// Has reports whether any of the tokens is one of the words.
func Has(tokens []Token, words ...string) bool {
	return slices.ContainsFunc(tokens, func(token Token) bool { return token.Is(words...) })
}
