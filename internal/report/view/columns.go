package view

import (
	"cmp"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// A list of more than longList columns, as ORMs write them, is cut to about shortList.
const (
	longList  = 5
	shortList = 2
)

// relevance ranks the names of columns by how much a timeline depends on them.
type relevance map[string]int

// The ranks. A column that is at least changed is never left out.
const (
	compared = 1 + iota // in a WHERE clause
	changed             // by an UPDATE that names few columns, or tested by a decision
	stale               // the gap's read would have given another value
)

func newRelevance(t result.Timeline) relevance {
	r := relevance{}
	rank := func(tokens []sqltext.Token, rank int) {
		for _, token := range tokens {
			if isName(token) {
				r[token.Value()] = max(r[token.Value()], rank)
			}
		}
	}
	for _, step := range t.Steps {
		if step.Incidental {
			continue
		}
		tokens := sqltext.Tokens(step.SQL)
		for i, token := range tokens {
			if token.Is("where") {
				rank(tokens[i+1:clauseEnd(tokens, i+1)], compared)
			} else if token.Is("set") {
				if assignments := items(tokens, i+1); len(assignments) <= longList {
					for _, assignment := range assignments {
						rank(assignment[:1], changed)
					}
				}
			}
		}
		for _, note := range step.Notes {
			if note.Kind == result.Decision {
				rank(sqltext.Tokens(note.Text), changed)
			}
		}
	}
	if t.Gap != nil {
		for _, name := range t.Gap.Columns {
			r[name] = stale
		}
	}
	return r
}

// pick says which entries of a list to keep, given the rank of each.
func pick(ranks []int) []bool {
	order := make([]int, len(ranks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[b], ranks[a]) })
	keep := make([]bool, len(ranks))
	for place, i := range order {
		keep[i] = len(ranks) <= longList || place < shortList || ranks[i] >= changed
	}
	return keep
}

// row spells the relevant cells of a row.
func (r relevance) row(row result.Row) string {
	ranks := make([]int, len(row))
	for i, cell := range row {
		ranks[i] = r[cell.Name]
		// Some ORMs select "Product"."stock" AS "Product_stock".
		if at := strings.IndexAny(cell.Name, "_."); at >= 0 {
			ranks[i] = max(ranks[i], r[cell.Name[at+1:]])
		}
	}
	var kept result.Row
	for i, keep := range pick(ranks) {
		if keep && len(kept) < maxCells {
			kept = append(kept, row[i])
		}
	}
	return someCells(kept, len(row), maxValue)
}

// shorten cuts the long lists of columns in a statement.
func (r relevance) shorten(sql string) string {
	tokens := sqltext.Tokens(sql)
	var short strings.Builder
	written := 0
	cut := func(list [][]sqltext.Token, keep []bool) {
		if !slices.Contains(keep, false) || list[0][0].Offset < written {
			return
		}
		var kept []string
		for i, item := range list {
			if keep[i] {
				kept = append(kept, sql[item[0].Offset:item[len(item)-1].End()])
			}
		}
		short.WriteString(sql[written:list[0][0].Offset] + strings.Join(kept, ", ") + ", " + moreColumns(len(list)-len(kept)))
		last := list[len(list)-1]
		written = last[len(last)-1].End()
	}
	for i, token := range tokens {
		switch {
		case token.Is("select", "returning"):
			list := items(tokens, i+1)
			cut(list, pick(r.ranks(list, isColumn)))
		case token.Is("set"):
			// Only the gap can tell which of many assignments is the one that matters.
			list := items(tokens, i+1)
			if ranks := r.ranks(list, isPlainAssignment); slices.Contains(ranks, stale) {
				cut(list, pick(ranks))
			}
		case token.Is("values") && sqltext.At(tokens, i-1).Is(")") && sqltext.At(tokens, i+1).Is("("):
			open := i - 1
			for open > 0 && !tokens[open].Is("(") {
				open--
			}
			columns, values := items(tokens, open+1), items(tokens, i+2)
			if oneRow := !sqltext.At(tokens, clauseEnd(tokens, i+2)+1).Is(","); oneRow && len(columns) == len(values) {
				ranks := r.ranks(columns, isColumn)
				for n, value := range values {
					if sqltext.Has(value, "select") {
						ranks[n] = changed
					} else if value[0].Is("default") {
						ranks[n] = -1
					}
				}
				cut(columns, pick(ranks))
				cut(values, pick(ranks))
			}
		}
	}
	return short.String() + sql[written:]
}

// ranks ranks the entries of a list. One that is not plain is always kept.
func (r relevance) ranks(list [][]sqltext.Token, plain func([]sqltext.Token) bool) []int {
	ranks := make([]int, len(list))
	for i, item := range list {
		if !plain(item) {
			ranks[i] = changed
		}
		for n, token := range item {
			if isName(token) && !sqltext.At(item, n+1).Is(".") {
				ranks[i] = max(ranks[i], r[token.Value()])
			}
		}
	}
	return ranks
}

func isName(token sqltext.Token) bool {
	return token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
}

// isColumn accepts a name, with or without its table and an alias.
func isColumn(item []sqltext.Token) bool {
	return !slices.ContainsFunc(item, func(token sqltext.Token) bool { return !isName(token) && !token.Is(".") || token.Is("distinct") })
}

func isPlainAssignment(item []sqltext.Token) bool {
	return !sqltext.Has(item, "(", "+", "-")
}

// clauseEnd is where the clause that goes on at start ends.
func clauseEnd(tokens []sqltext.Token, start int) int {
	depth := 0
	for i := start; i < len(tokens); i++ {
		switch token := tokens[i]; {
		case token.Is("(", "["):
			depth++
		case token.Is(")", "]") && depth > 0:
			depth--
		case depth == 0 && !tokens[i-1].Is(".", "as") && token.Is(")", ";", "from", "where", "returning", "into", "order", "group", "limit", "for", "union"):
			return i
		}
	}
	return len(tokens)
}

// items cuts the clause that goes on at start at its commas. No item is empty.
func items(tokens []sqltext.Token, start int) [][]sqltext.Token {
	var list [][]sqltext.Token
	end, depth := clauseEnd(tokens, start), 0
	for i := start; i <= end; i++ {
		switch token := sqltext.At(tokens, i); {
		case i == end || depth == 0 && token.Is(","):
			if i > start {
				list = append(list, tokens[start:i])
			}
			start = i + 1
		case token.Is("(", "["):
			depth++
		case token.Is(")", "]"):
			depth--
		}
	}
	return list
}
