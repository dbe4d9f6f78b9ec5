// Package clause finds the clauses of SELECT, INSERT, UPDATE and DELETE, so that
// a statement can be edited. It resolves no names and may be wrong about unusual
// SQL, so whatever is made from it must be tried on the server.
package clause

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// Name is the keyword that starts a clause.
type Name string

// The clauses. The first four also say what kind of block they start.
const (
	Select     Name = "select"
	Insert     Name = "insert"
	Update     Name = "update"
	Delete     Name = "delete"
	From       Name = "from"
	Where      Name = "where"
	Set        Name = "set"
	Values     Name = "values"
	GroupBy    Name = "group"
	Having     Name = "having"
	OrderBy    Name = "order"
	Limit      Name = "limit"
	Offset     Name = "offset"
	Fetch      Name = "fetch"
	Locking    Name = "for"
	OnConflict Name = "on"
	Returning  Name = "returning"
	window     Name = "window"
)

// Block is one SELECT, INSERT, UPDATE or DELETE, without those nested in it.
type Block struct {
	Verb Name
	// Nested means that it is a subquery, a WITH query, or the query of an INSERT.
	Nested bool
	// Combined means that it is one side of a UNION, INTERSECT or EXCEPT.
	Combined bool
	// Tables starts with the one that is written, if any is.
	Tables []Table
	End    int // the offset after its last token

	clauses map[Name]Part // without their keywords
	starts  map[Name]int
}

// Table is a table, view or WITH query that a block names.
type Table struct {
	SQL   string // as written, with any schema
	Name  string // as the catalog spells it, without the schema
	Alias string // as written; empty if it has none
}

// Blocks lists the blocks of a statement, the outermost first.
func Blocks(sql string) []Block {
	all := blocks(Of(sql), false)
	slices.SortStableFunc(all, func(a, b Block) int {
		switch {
		case a.Nested == b.Nested:
			return 0
		case b.Nested:
			return -1
		}
		return 1
	})
	return all
}

// Main is the outermost block of a statement. It has no verb if there is none.
func Main(sql string) Block {
	if all := Blocks(sql); len(all) > 0 && !all[0].Nested {
		return all[0]
	}
	return Block{}
}

func blocks(p Part, nested bool) []Block {
	var found []Block
	if p.At(0).Is("select", "with", "insert", "update", "delete") {
		sides := p.Split("union", "intersect", "except")
		if p.Has("insert") {
			sides = []Part{p}
		}
		for _, side := range sides {
			for _, b := range read(side) {
				b.Nested, b.Combined = b.Nested || nested, len(sides) > 1
				found = append(found, b)
			}
		}
	}
	for _, group := range p.Groups() {
		found = append(found, blocks(group, true)...)
	}
	return found
}

// read returns one block, and a second for INSERT ... SELECT.
func read(p Part) []Block {
	b := Block{End: p.End(), clauses: map[Name]Part{}, starts: map[Name]int{}}
	var open Name
	from := 0
	end := func(at int) {
		if open != "" {
			b.clauses[open] = p.Slice(from, at)
		}
	}
	for i, token := range p.outer() {
		name := Name(token.Value())
		if token.Kind != sqltext.Word || p.At(i-1).Is(".", "as") || !b.begins(name, open, p.At(i-1), p.At(i+1)) {
			continue
		}
		end(i)
		if b.Verb == "" {
			b.Verb = name
		}
		open, from, b.starts[name] = name, i+1, token.Offset
		if p.At(from).Is("by", "into", "conflict") || name == Delete {
			from++
		}
	}
	if end(len(p.Tokens)); b.Verb == "" {
		return nil
	}
	if b.Verb != Select {
		b.Tables = tables(b.clauses[b.Verb])
	}
	b.Tables = append(b.Tables, tables(b.clauses[From])...)
	if query, ok := b.clauses[Select]; ok && b.Verb == Insert {
		start := slices.IndexFunc(p.Tokens, func(t sqltext.Token) bool { return t.Offset == b.starts[Select] })
		inner := read(p.Slice(start, start+1+len(query.Tokens)))[0]
		inner.Nested = true
		return []Block{b, inner}
	}
	return []Block{b}
}

// begins reports whether a word starts a clause, while another is open.
func (b Block) begins(word, open Name, previous, next sqltext.Token) bool {
	_, seen := b.starts[word]
	switch {
	case b.Verb == "":
		return word == Select || word == Insert || word == Update || word == Delete
	case seen:
		return false
	case word == Returning:
		return true
	case b.Verb == Insert:
		return word == OnConflict && next.Is("conflict") || open == Insert && (word == Values || word == Select)
	case word == From:
		return !previous.Is("distinct", "delete")
	case word == GroupBy, word == OrderBy:
		return next.Is("by")
	case word == Set:
		return open == Update
	}
	return slices.Contains([]Name{Where, Having, window, Limit, Offset, Fetch, Locking}, word)
}

func tables(list Part) []Table {
	var found []Table
	for _, item := range list.Split(",", "join") {
		if item.At(0).Is("only") {
			item = item.Slice(1, len(item.Tokens))
		}
		last := 0
		for item.At(last + 1).Is(".") {
			last += 2
		}
		if !isName(item.At(last)) || item.At(0).Is("lateral") {
			continue
		}
		table := Table{SQL: item.Slice(0, last+1).String(), Name: item.At(last).Value()}
		alias := item.At(last + 1)
		if alias.Is("as") {
			alias = item.At(last + 2)
		}
		if isName(alias) && !alias.Is("on", "using", "left", "right", "full", "inner", "cross", "natural", "default", "overriding") {
			table.Alias = alias.Text
		}
		found = append(found, table)
	}
	return found
}

func isName(t sqltext.Token) bool {
	return t.Text != "" && (t.Kind == sqltext.Word || t.Kind == sqltext.QuotedName)
}

// Clause is what follows a keyword. It is empty if the block has no such clause.
func (b Block) Clause(name Name) Part { return b.clauses[name] }

// Has reports whether the block has one of the clauses.
func (b Block) Has(names ...Name) bool {
	return slices.ContainsFunc(names, func(name Name) bool { _, ok := b.starts[name]; return ok })
}

// Table is the table that the block writes, or the first that it reads.
func (b Block) Table() Table {
	if len(b.Tables) == 0 {
		return Table{}
	}
	return b.Tables[0]
}

// Names reports whether the block names a table.
func (b Block) Names(table string) bool {
	return slices.ContainsFunc(b.Tables, func(t Table) bool { return t.Name == table })
}

// Writes reports whether the block is an INSERT, UPDATE or DELETE.
func (b Block) Writes() bool { return b.Verb != Select && b.Verb != "" }

// Aggregates reports whether a query's rows are not those of its tables, so that it cannot lock them.
func (b Block) Aggregates() bool {
	list := b.clauses[Select]
	for i, token := range list.Tokens {
		if list.At(i+1).Is("(") && !list.inQuery(i) &&
			(token.Is("count", "sum", "min", "max", "avg", "bool_or", "bool_and", "every", "over") || strings.HasSuffix(token.Value(), "_agg")) {
			return true
		}
	}
	return b.Combined || b.Has(GroupBy, Having) || list.At(0).Is("distinct")
}

// written is the order in which clauses may stand at the end of a block.
var written = []Name{Where, GroupBy, Having, window, OrderBy, Limit, Offset, Fetch, Locking, OnConflict, Returning}

// With returns sql, from which the block was read, with text in place of a clause
// and its keyword, or added where that clause belongs.
func (b Block) With(sql string, name Name, text string) string {
	if start, ok := b.starts[name]; ok {
		return sql[:start] + text + sql[b.clauses[name].End():]
	}
	at := b.End
	for _, later := range written[slices.Index(written, name)+1:] {
		if start, ok := b.starts[later]; ok {
			at = min(at, start)
		}
	}
	if at == b.End {
		return sql[:at] + " " + text + sql[at:]
	}
	return sql[:at] + text + " " + sql[at:]
}

// Pair is a column and a value for it.
type Pair struct {
	Column string // as the catalog spells it
	SQL    string // the column as written, without its table
	Value  Part
}

func pair(column sqltext.Token, value Part) Pair { return Pair{column.Value(), column.Text, value} }

// Conditions is the WHERE clause, cut at each AND.
func (b Block) Conditions() []Part { return b.clauses[Where].Conjuncts() }

// Keys lists the columns that the block fixes: by column = value in its WHERE
// clause, or by inserting one row.
func (b Block) Keys() []Pair {
	var pairs []Pair
	if rows := b.Rows(); len(rows) == 1 {
		for i, column := range b.columns() {
			if i < len(rows[0]) {
				pairs = append(pairs, pair(column.At(0), rows[0][i]))
			}
		}
	}
	for _, condition := range b.Conditions() {
		if key, ok := condition.Equality(); ok {
			pairs = append(pairs, key)
		}
	}
	return pairs
}

// Columns is the list of an INSERT, if it has one.
func (b Block) Columns() []string {
	var columns []string
	for _, item := range b.columns() {
		columns = append(columns, item.At(0).Value())
	}
	return columns
}

func (b Block) columns() []Part {
	if groups := b.clauses[Insert].Groups(); len(groups) > 0 {
		return groups[0].Split(",")
	}
	return nil
}

// Rows holds the values of an INSERT: its VALUES, or what its query selects.
func (b Block) Rows() [][]Part {
	var rows [][]Part
	for _, group := range b.clauses[Values].Groups() {
		rows = append(rows, group.Split(","))
	}
	if query := b.clauses[Select]; b.Verb == Insert && len(query.Tokens) > 0 {
		rows = append(rows, query.Split("from", "where")[0].Split(","))
	}
	return rows
}

// Assignments is the SET clause of an UPDATE.
func (b Block) Assignments() []Pair {
	var pairs []Pair
	for _, item := range b.clauses[Set].Split(",") {
		if isName(item.At(0)) && item.At(1).Is("=") {
			pairs = append(pairs, pair(item.At(0), item.Slice(2, len(item.Tokens))))
		}
	}
	return pairs
}

// Outputs lists what the block returns, by the name of each column where that is plain.
func (b Block) Outputs() []Pair {
	list := b.clauses[Returning]
	if b.Verb == Select {
		list = b.clauses[Select]
	}
	var pairs []Pair
	for _, item := range list.Split(",") {
		last := len(item.Tokens) - 1
		column, _ := item.Column()
		switch {
		case item.At(last - 1).Is("as"):
			column, item = item.At(last).Value(), item.Slice(0, last-1)
		case isName(item.At(0)) && item.At(1).Is("(") && item.At(last).Is(")"):
			column = item.At(0).Value()
		}
		pairs = append(pairs, Pair{Column: column, Value: item})
	}
	return pairs
}
