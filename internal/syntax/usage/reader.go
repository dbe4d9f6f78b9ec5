package usage

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// reader goes through the tokens once, and keeps track of the clause that it is in.
type reader struct {
	Usage
	tokens []sqltext.Token
	nested bool
	frames []frame
	// selected is where the column of a IN (SELECT b ...) starts, whose use is recorded with a's.
	selected int
}

// frame is the text itself, or what stands in a pair of brackets.
type frame struct {
	query  bool   // it has clauses of its own, unlike a function's arguments
	client bool   // its select list is the statement's result
	clause string // the keyword that began the current clause
	start  int    // where the current item starts: in SET, after the =
	index  int    // how many commas have passed

	table   string   // that is inserted into or updated
	columns []string // that the INSERT lists
	target  string   // the column that the current SET item assigns
}

func (r *reader) at(i int) sqltext.Token { return sqltext.At(r.tokens, i) }
func (r *reader) top() *frame            { return &r.frames[len(r.frames)-1] }

// query is the depth of the innermost frame that has clauses.
func (r *reader) query() int {
	depth := len(r.frames) - 1
	for !r.frames[depth].query {
		depth--
	}
	return depth
}

var clauses = []string{
	"select", "from", "join", "on", "using", "where", "having", "group", "order", "limit", "offset", "fetch", "for", "window",
	"insert", "into", "values", "conflict", "update", "set", "delete", "returning", "union", "intersect", "except", "table",
	"if", "elsif", "return", "perform", "loop", "begin", "declare", "raise",
}

// read takes in what starts at i, and returns where the next thing starts.
func (r *reader) read(i int) int {
	token, f := r.at(i), r.top()
	r.PicksRows = r.PicksRows || r.picksRows(i)
	switch {
	case token.Is("(", "["):
		r.open(f, i)
	case token.Is(")", "]") && len(r.frames) > 1:
		r.frames = r.frames[:len(r.frames)-1]
	case token.Is(";"), token.Is("then", "else") && f.query && f.in("if", "elsif", ""):
		*f = frame{query: true, client: f.client, start: i + 1}
	case token.Is(","):
		if f.start, f.index, f.target = i+1, f.index+1, ""; f.in("on") {
			f.clause = "from"
		}
	case token.Is("distinct", "by", "only", "lateral") && f.start == i:
		f.start++
	case f.query && r.startsClause(i):
		r.begin(f, token.Value(), i)
	case token.Is("as", "::"):
		return i + 2 // what follows is a name, and no value
	default:
		return r.operand(i)
	}
	return i + 1
}

// open starts the frame of the bracket at i, which stands in f.
func (r *reader) open(f *frame, i int) {
	joins := f.query && f.in("from", "join") && r.at(i-1).Is("from", "join", "(", ",")
	inner := frame{start: i + 1, query: joins || r.at(i+1).Is("select", "with", "insert", "update", "delete", "values", "table")}
	switch outer := &r.frames[r.query()]; {
	case joins:
		inner.clause = "from"
	case f.in("into") && inner.query:
		r.supply(f, -1)
	case len(r.frames) == r.query()+2 && outer.in("values") && outer.table != "":
		r.supply(outer, f.index)
	}
	r.frames = append(r.frames, inner)
}

// startsClause is false for a keyword that is a column's name, or a part of DISTINCT ON or DISTINCT FROM.
func (r *reader) startsClause(i int) bool {
	token, before := r.at(i), r.at(i-1)
	if token.Is("insert", "values", "conflict", "update", "set", "delete", "if", "return", "loop", "begin", "declare", "raise") {
		return !isOperator(before) && !before.Is(",", "select", "distinct", "where", "and", "or", "not", "by", "set", "returning")
	}
	return token.Is(clauses...) && !before.Is(".", "distinct")
}

// useAllColumns accounts for SQL that uses columns without naming them.
func (r *reader) useAllColumns() { r.Uses = append(r.Uses, Use{Operand: Operand{Kind: Star}}) }

func (f *frame) in(clauses ...string) bool { return slices.Contains(clauses, f.clause) }

func (r *reader) begin(f *frame, clause string, i int) {
	switch {
	case clause == "if" && r.at(i-1).Is("end"):
		return
	case clause == "update" && r.at(i-1).Is("for", "key"):
		return
	case clause == "table":
		r.useAllColumns()
		if clause = "from"; f.table != "" {
			r.supply(f, -1)
		}
	case clause == "select" && f.table != "":
		f.client = false
		r.supply(f, -1)
	case clause == "returning":
		f.client = len(r.frames) == 1 && !r.nested
	case clause == "into" && !r.at(i-1).Is("insert", "merge"):
		clause = "variables"
	}
	f.clause, f.start, f.index, f.target = clause, i+1, 0, ""
}

// supply records that an INSERT gives a value to one column, or with -1 to all that it lists.
func (r *reader) supply(f *frame, index int) {
	for i, name := range f.columns {
		if index < 0 || i == index {
			r.Supplied = append(r.Supplied, Target{Table: f.table, Name: name})
		}
	}
	if f.columns == nil {
		r.Supplied = append(r.Supplied, Target{Table: f.table, Index: index})
	}
}

func (r *reader) picksRows(i int) bool {
	token, next := r.at(i), r.at(i+1)
	return token.Is("limit", "offset", "fetch", "over", "tablesample", "any_value", "xmlagg", "json_arrayagg", "json_objectagg") ||
		token.Is("distinct") && next.Is("on") || token.Is("array") && next.Is("(") ||
		next.Is("(") && strings.Contains(token.Value(), "_agg")
}

// parse reads the operand that starts at i, if one does, and returns its end.
func (r *reader) parse(i int) (o Operand, end int, ok bool) {
	switch token := r.at(i); {
	case token.Kind == sqltext.Variable:
		o.Kind, end = Variable, i+1
		o.Name, _ = token.Variable()
	case token.Kind == sqltext.String && token.Value() == "now":
		o.Kind, end = Clock, i+1
	case token.Kind == sqltext.Number, token.Kind == sqltext.String, token.Kind == sqltext.Placeholder:
		o.Kind, end = Constant, i+1
	case token.Is("*") && (r.top().start == i || r.at(i+1).Is(",", "from", "into")):
		return Operand{Kind: Star}, i + 1, true
	case !isName(token):
		return o, i + 1, false
	default:
		for o.Name, end = token.Value(), i+1; r.at(end).Is("."); end += 2 {
			o.Qualifier, o.Name = o.Name, r.at(end+1).Value()
		}
		switch called := r.at(end).Is("("); {
		case r.at(end - 1).Is("*"):
			o.Kind = Star
		case IsClock(o.Name) && (called || o.Qualifier == ""):
			for o.Kind = Clock; called && end < len(r.tokens) && !r.at(end-1).Is(")"); {
				end++
			}
		}
		return o, end, true
	}
	if r.at(end).Is("::") { // a cast of a value that is sent does not change which it is
		end += 2
	}
	return o, end, true
}

func isName(token sqltext.Token) bool {
	return token.Text != "" && (token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName)
}
