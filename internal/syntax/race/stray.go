package race

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"racedemo/internal/syntax/sqltext"
)

// This file refuses text that looks like a directive, a space or a quote and is
// not one. Ignoring it would give a verdict on a race that the user did not write.

const curlyQuotes = "‘’‚‛“”„‟«»"

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// visible removes the characters that show nothing, except plain white space.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case isInvisible(r):
			return -1
		}
		return r
	}, text)
}

// refuseLookalikes names what web pages and word processors put in place of
// spaces and quotes. PostgreSQL would read them as letters of a name.
func refuseLookalikes(word string) error {
	for i, r := range word {
		// Persian and Indic words have joiners between their letters.
		before, _ := utf8.DecodeLastRuneInString(word[:i])
		joins := (r == '\u200c' || r == '\u200d' || unicode.Is(unicode.Variation_Selector, r)) && i > 0 && before > unicode.MaxASCII
		switch {
		case unicode.IsSpace(r) || strings.ContainsRune(curlyQuotes, r):
			return fmt.Errorf("the character %U only looks like a space or a quote\ntype a plain one in its place", r)
		case isInvisible(r) && !joins:
			return fmt.Errorf("there is an invisible character here, %U\ndelete it, or type the line again", r)
		}
	}
	return nil
}

// refuseMisquoted checks a param's value. A curly apostrophe inside it, as in O’Brien, is text.
func refuseMisquoted(value string) error {
	first, _ := utf8.DecodeRuneInString(value)
	if strings.ContainsRune(curlyQuotes, first) {
		return fmt.Errorf("%s starts with the curly quote %U, which would be part of the value\nuse plain single quotes", value, first)
	}
	if first == '\'' {
		return nil
	}
	if shown := visible(value); shown != value && strings.IndexFunc(shown, func(r rune) bool { return r > unicode.MaxASCII }) < 0 {
		return refuseLookalikes(strings.Join(strings.Fields(value), ""))
	}
	return nil
}

var (
	commentedName = regexp.MustCompile(`(?:--|[–—]) *[@＠] *(\pL+)(?:[^\pL\d_.-]|$)`)
	bareName      = regexp.MustCompile(`(?:^| )@(\pL+)(?: |$)`)
)

// refuseStray reports a directive that pattern finds in text, where it would have no effect.
func refuseStray(pos Pos, pattern *regexp.Regexp, text string) error {
	for _, match := range pattern.FindAllStringSubmatch(visible(text), -1) {
		if name := strings.ToLower(match[1]); slices.Contains(directiveNames, name) {
			return pos.Errorf("@%s is a directive, and needs a line of its own that starts with -- @\n"+
				"move it there or, if this is only a comment, remove the @", name)
		}
	}
	return nil
}

// refuseSecondDirective checks what follows a directive on its line.
func refuseSecondDirective(it item) error {
	if it.name == "session" { // any other takes prose, or refuses words that it does not know
		if err := refuseStray(it.Pos, bareName, withoutComment(it.text)); err != nil {
			return err
		}
	}
	return refuseStray(it.Pos, commentedName, it.text)
}

// switchedOff matches a directive that is commented out, or that a comment talks about.
var switchedOff = regexp.MustCompile(`^--+(?: *[^ @＠-]| +-)`)

// vetComment checks a -- comment that was not read as a directive.
func (s *splitter) vetComment(token sqltext.Token, startsLine bool) error {
	comment := token.Text
	if !strings.HasPrefix(comment, "--") || !strings.ContainsAny(comment, "@＠") {
		return nil
	}
	pos := s.pos(token.Offset)
	if s.src.parent != nil {
		// Schemas have @param and the like in their comments, but a rule there is meant as one.
		if match := directiveLine.FindStringSubmatch(comment); startsLine && match != nil && strings.EqualFold(match[1], "never") {
			return pos.Errorf("an included file cannot hold a @never\nmove the rule to the race file")
		}
		return nil
	}
	if i := strings.IndexAny(comment, "\u0085\u2028\u2029\v\f"); i >= 0 && commentedName.MatchString(comment[i:]) {
		r, _ := utf8.DecodeRuneInString(comment[i:])
		return pos.Errorf("the character %U only looks like the end of a line\ntype a plain one in its place", r)
	}
	if startsLine && switchedOff.MatchString(visible(comment)) {
		return nil
	}
	return refuseStray(pos, commentedName, comment)
}
