// Package expr holds the values of a session's variables and evaluates the
// expressions of \if, \set and \sleep, with SQL's meaning.
package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// Kind is the class of a value.
type Kind int

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	Text
)

// Value is what a variable holds. The zero Value is NULL.
type Value struct {
	Kind Kind
	Text string // "true" or "false" for a Bool, the exact decimal for a Number
	Type uint32 // the type OID of the column it was read from, or 0
}

// Int returns n as a value.
func Int(n int64) Value { return Value{Kind: Number, Text: strconv.FormatInt(n, 10)} }

// Boolean returns b as a value.
func Boolean(b bool) Value { return Value{Kind: Bool, Text: strconv.FormatBool(b)} }

// String returns text as a value.
func String(text string) Value { return Value{Kind: Text, Text: text} }

// plainNumber leaves out 042 and +4420, which are codes more often than amounts.
var plainNumber = regexp.MustCompile(`^-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d+)?$`)

// ParseValue reads a value as a person types it: a number, true, false, NULL,
// 'quoted text', or else bare text.
func ParseValue(text string) Value {
	switch word := strings.ToLower(text); {
	case word == "null":
		return Value{}
	case word == "true", word == "false":
		return Boolean(word == "true")
	case plainNumber.MatchString(text):
		if number, err := parseNumber(text); err == nil {
			return number
		}
	case strings.HasPrefix(text, "'"):
		scanner := sqltext.NewScanner(text)
		for token := range scanner.All() {
			if token.Text == text && !scanner.Unclosed() {
				return String(token.Value())
			}
		}
	}
	return String(text)
}

// Literal writes v as SQL that can only be data.
func (v Value) Literal() string {
	switch {
	case v.Kind == Null:
		return "NULL"
	case v.Kind == Text:
		return sqltext.Quote(v.Text)
	case v.Kind == Number && v.Text == "NaN":
		return "'NaN'::numeric"
	case v.Kind == Number && infinity(v) != 0:
		return sqltext.Quote(v.Text) + "::float8" // numeric has no infinity before PostgreSQL 14
	case strings.HasPrefix(v.Text, "-"):
		return "(" + v.Text + ")" // or 1-:x would start a comment
	}
	return v.Text
}

// AsText returns what :'name' means: the same value as text. NULL stays NULL.
func (v Value) AsText() Value {
	if v.Kind == Null {
		return Value{}
	}
	return String(v.Text)
}

// Cell returns v as the column of a result.
func (v Value) Cell(name string) result.Cell {
	if v.Kind == Null {
		return result.Cell{Name: name, Text: "NULL", Bare: true}
	}
	return result.Cell{Name: name, Text: v.Text, Bare: v.Kind != Text}
}

// brief writes v short enough for an error message.
func (v Value) brief() string { return brief(v.Literal()) }

func brief(text string) string {
	if short := fmt.Sprintf("%.40s", text); short != text {
		return short + "..."
	}
	return text
}

// truth reads v as a condition, which is a Bool or NULL. A number is true unless
// it is zero, as in pgbench, and text may be one of psql's words.
func (v Value) truth() (Value, error) {
	switch v.Kind {
	case Null, Bool:
		return v, nil
	case Number:
		order, err := compareNumbers(v, Int(0))
		return Boolean(order != 0), err
	}
	switch strings.ToLower(strings.TrimSpace(v.Text)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return Boolean(true), nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return Boolean(false), nil
	}
	return Value{}, fmt.Errorf("%s is neither true nor false", v.brief())
}

// number reads v, which is not NULL, as SQL reads an untyped literal beside a number.
func (v Value) number() (Value, error) {
	if v.Kind == Number {
		return v, nil
	}
	return parseNumber(strings.TrimSpace(v.Text))
}
