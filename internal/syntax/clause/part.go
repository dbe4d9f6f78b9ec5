package clause

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// Part is a run of a statement's tokens.
type Part struct {
	Tokens []sqltext.Token
	sql    string
}

// Of is all of sql, without a final semicolon.
func Of(sql string) Part {
	p := Part{sqltext.Tokens(sql), sql}
	if last := len(p.Tokens) - 1; p.At(last).Is(";") {
		return p.Slice(0, last)
	}
	return p
}

// At is the token at i, or an empty one.
func (p Part) At(i int) sqltext.Token { return sqltext.At(p.Tokens, i) }

// Slice is the tokens from one index up to another.
func (p Part) Slice(from, to int) Part { return Part{p.Tokens[min(from, to):to], p.sql} }

// Start is the offset of the first token.
func (p Part) Start() int { return p.At(0).Offset }

// End is the offset after the last token.
func (p Part) End() int { return p.At(len(p.Tokens) - 1).End() }

// String is the part as written.
func (p Part) String() string { return p.sql[p.Start():p.End()] }

// Replace returns the whole statement with text in place of the part.
func (p Part) Replace(text string) string { return p.sql[:p.Start()] + text + p.sql[p.End():] }

// Map returns the part's text with what change makes of each token.
func (p Part) Map(change func(i int, token sqltext.Token) string) string {
	var text strings.Builder
	end := p.Start()
	for i, token := range p.Tokens {
		text.WriteString(p.sql[end:token.Offset] + change(i, token))
		end = token.End()
	}
	return text.String()
}

// outer yields the tokens that are in no brackets, and the outermost brackets.
func (p Part) outer() iter.Seq2[int, sqltext.Token] {
	return func(yield func(int, sqltext.Token) bool) {
		depth := 0
		for i, token := range p.Tokens {
			if token.Is(")", "]") || token.Is("end") && depth > 0 {
				depth--
			}
			if depth == 0 && !yield(i, token) {
				return
			}
			if token.Is("(", "[", "case") {
				depth++
			}
		}
	}
}

// Has reports whether one of the words stands outside all brackets.
func (p Part) Has(words ...string) bool {
	for _, token := range p.outer() {
		if token.Is(words...) {
			return true
		}
	}
	return false
}

// Split cuts the part at those of the words that stand outside all brackets.
func (p Part) Split(words ...string) []Part {
	if len(p.Tokens) == 0 {
		return nil
	}
	var parts []Part
	from := 0
	for i, token := range p.outer() {
		if token.Is(words...) {
			parts, from = append(parts, p.Slice(from, i)), i+1
		}
	}
	return append(parts, p.Slice(from, len(p.Tokens)))
}

// Groups lists what stands in each outermost pair of parentheses.
func (p Part) Groups() []Part {
	var groups []Part
	depth, from := 0, 0
	for i, token := range p.Tokens {
		if token.Is("(") {
			if depth++; depth == 1 {
				from = i + 1
			}
		} else if token.Is(")") {
			if depth--; depth == 0 {
				groups = append(groups, p.Slice(from, i))
			}
		}
	}
	return groups
}

// inQuery reports whether the token at i belongs to a subquery.
func (p Part) inQuery(i int) bool {
	offset := p.Tokens[i].Offset
	for _, group := range p.Groups() {
		if at := slices.IndexFunc(group.Tokens, func(t sqltext.Token) bool { return t.Offset == offset }); at >= 0 {
			return group.At(0).Is("select", "with") || group.inQuery(at)
		}
	}
	return false
}

// Conjuncts cuts a condition into those that must all hold.
func (p Part) Conjuncts() []Part {
	if groups := p.Groups(); len(groups) == 1 && len(groups[0].Tokens) == len(p.Tokens)-2 && !p.Slice(1, len(p.Tokens)-1).Has("or", "select") {
		return groups[0].Conjuncts()
	}
	parts := p.Split("and")
	if len(parts) < 2 {
		return parts
	}
	if p.Has("or", "between") {
		return []Part{p}
	}
	var all []Part
	for _, part := range parts {
		all = append(all, part.Conjuncts()...)
	}
	return all
}

// Column is the name of the column, if the part is nothing else.
func (p Part) Column() (string, bool) {
	for i, token := range p.Tokens {
		if i%2 == 0 && (!isName(token) || isKeywordValue(token)) || i%2 == 1 && !token.Is(".") {
			return "", false
		}
	}
	return p.At(len(p.Tokens) - 1).Value(), len(p.Tokens)%2 == 1
}

func isKeywordValue(t sqltext.Token) bool { return t.Is("true", "false", "null") }

// Equality reads column = value, where the value names no column.
func (p Part) Equality() (Pair, bool) {
	sides := p.Split("=")
	if len(sides) != 2 || p.Has("or") {
		return Pair{}, false
	}
	for i, side := range sides {
		if _, ok := side.Column(); ok && sides[1-i].Constant() {
			return pair(side.At(len(side.Tokens)-1), sides[1-i]), true
		}
	}
	return Pair{}, false
}

// Constant reports whether the part names no column.
func (p Part) Constant() bool {
	for i, token := range p.Tokens {
		if token.Is("any", "all", "select") || isName(token) && !isKeywordValue(token) && !p.At(i-1).Is("::") && !p.At(i+1).Is("(") {
			return false
		}
	}
	return len(p.Tokens) > 0
}

// Literal is the value of a number or a string, with or without a cast.
func (p Part) Literal() (string, bool) {
	first := p.At(0)
	return first.Value(), (first.Kind == sqltext.Number || first.Kind == sqltext.String) && (len(p.Tokens) == 1 || len(p.Tokens) == 3 && p.At(1).Is("::"))
}

// Variables lists the names of the race file's variables in the part.
func (p Part) Variables() []string {
	var names []string
	for _, token := range p.Tokens {
		if token.Kind == sqltext.Variable {
			name, _ := token.Variable()
			names = append(names, name)
		}
	}
	return names
}

var valueList = regexp.MustCompile(`\?( , \?)+`)

// Shape is the same for two statements that differ only in their values, or in
// whether those are written in or sent apart.
func Shape(sql string) string {
	var words []string
	for _, token := range Of(sql).Tokens {
		if word := token.Value(); isName(token) && !isKeywordValue(token) || token.Kind == sqltext.Symbol {
			words = append(words, word)
		} else {
			words = append(words, "?")
		}
	}
	return valueList.ReplaceAllString(strings.ReplaceAll(strings.Join(words, " "), "- ?", "?"), "?")
}

// RefersTo reports whether a column's name points at a table in the way that ORMs
// name them: order_id at orders, category_id at categories or shop_category.
func RefersTo(column, table string) bool {
	thing, ok := strings.CutSuffix(column, "_id")
	return ok && slices.ContainsFunc([]string{thing, thing + "s", thing + "es", strings.TrimSuffix(thing, "y") + "ies"}, func(name string) bool {
		return table == name || strings.HasSuffix(table, "_"+name)
	})
}
