package usage

import "racedemo/internal/syntax/sqltext"

// operand takes in the operand at i, if there is one, and returns where the next thing starts.
func (r *reader) operand(i int) int {
	o, end, ok := r.parse(i)
	if !ok || i == r.selected {
		return end
	}
	f, depth := r.top(), r.query()
	outer, first := &r.frames[depth], r.top().start == i
	listed := len(r.frames) == depth+2 // directly in a pair of brackets
	switch {
	case f.query && first && f.in("from", "join", "using", "into", "update") && o.Kind == Name:
		return r.table(o.Name, end)
	case f.query && f.in("for", "variables"), f.query && f.in("return") && o.Qualifier == "" && r.at(i).Is("new", "old"):
		return end
	case listed && outer.in("into", "insert"):
		outer.columns = append(outer.columns, o.Name)
		return end
	case listed && outer.in("conflict") && first:
		return end
	case f.query && first && r.at(end).Is("=", ":=") && (f.in("set") && f.target == "" || f.in("", "begin") && o.Qualifier == "new"):
		if !f.in("set") {
			f.clause, f.table = "set", ""
		}
		r.Assigned = append(r.Assigned, o.Name)
		f.target, f.start = o.Name, end+1
		return end + 1
	case outer.in("set") && outer.target == "": // as in SET (a, b) = ... or SET a[1] = ...
		r.Assigned = append(r.Assigned, o.Name, o.Qualifier)
	case listed && outer.in("values") && outer.table != "" && !r.at(i).Is("default"):
		r.supply(outer, f.index)
	}
	if o.Kind == Name && r.at(end).Is("(") || r.at(i).Is("default") {
		return end // a function's name
	}
	if other, ok := r.matchedWithQuery(i, end); ok {
		r.Uses = append(r.Uses, Use{Operand: o, Role: Matched, Others: []Operand{other}})
		return end
	}
	if others, after := r.matched(i, end); others != nil {
		r.Uses = append(r.Uses, Use{Operand: o, Role: Matched, Others: others})
		return after
	}
	if f.query && first && f.in("order") {
		r.sortResult(o)
	}
	if o.Kind != Constant {
		r.classify(o, i, end)
	}
	return end
}

// sortResult accounts for an ORDER BY that names a column of the result by its alias or its number.
func (r *reader) sortResult(o Operand) {
	for _, use := range r.Uses {
		if use.Role == Returned && (o.Kind == Constant || o.Qualifier == "" && o.Name == use.Into.Name && o != use.Operand) {
			if use.Role = Sorted; use.Part {
				use.Role = Tested
			}
			r.Uses = append(r.Uses, use)
		}
	}
}

// table records a table and its alias.
func (r *reader) table(name string, end int) int {
	f := r.top()
	if f.in("into", "update") {
		f.table, f.columns = name, nil
	}
	r.Tables[name] = append(r.Tables[name], name)
	if r.at(end).Is("as") {
		end++
	}
	if alias := r.at(end); isName(alias) && !alias.Is(clauses...) {
		r.Tables[alias.Value()] = append(r.Tables[alias.Value()], name)
		if end++; r.at(end).Is("(") && !f.in("into") { // it renames the columns
			r.useAllColumns()
		}
	}
	return end
}

// matched recognises a = b, a <> b, a IN (b, c) and a = ANY (b), where each is a plain operand.
func (r *reader) matched(i, end int) (others []Operand, after int) {
	if r.at(end).Is("not") {
		end++
	}
	list := r.at(end).Is("in")
	if !list && !r.at(end).Is("=", "<>", "!=") || isOperator(r.at(i-1)) {
		return nil, 0
	}
	if end++; r.at(end).Is("any", "all") {
		list, end = true, end+1
	}
	for more := true; more; more = list && r.at(end).Is(",") {
		if list {
			end++
		}
		other, next, ok := r.parse(end)
		if !ok || r.at(end).Is("select", "with", "case", "not") || isOperator(r.at(next)) || r.at(next).Is("(", "[") {
			return nil, 0
		}
		others, end = append(others, other), next
	}
	if !list {
		return others, end
	}
	if !r.at(end).Is(")") {
		return nil, 0
	}
	return others, end + 1
}

// matchedWithQuery recognises a IN (SELECT b FROM ...), where a and b are plain operands.
func (r *reader) matchedWithQuery(i, end int) (Operand, bool) {
	if r.at(i-1).Is("(") && r.at(end).Is(")") {
		i, end = i-1, end+1
	}
	if !r.at(i-1).Is("where", "and", "or", "not", "(") || !r.at(end).Is("in") || !r.at(end+2).Is("select") {
		return Operand{}, false
	}
	other, next, ok := r.parse(end + 3)
	// An ORDER BY may name b by its number, and a UNION adds other values.
	if !ok || other.Kind != Name || !r.at(next).Is("from") || sqltext.Has(r.bracketed(end+1), "order", "union", "intersect", "except") {
		return Operand{}, false
	}
	r.selected = end + 3
	return other, true
}

// bracketed is the tokens from the bracket at i to the one that closes it.
func (r *reader) bracketed(i int) []sqltext.Token {
	depth := 0
	for end, token := range r.tokens[i:] {
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			if depth--; depth == 0 {
				return r.tokens[i : i+end]
			}
		}
	}
	return r.tokens[i:]
}

func isOperator(token sqltext.Token) bool {
	return token.Kind == sqltext.Symbol && !token.Is("(", ")", "[", "]", ",", ";")
}

// classify records a use that is no match.
func (r *reader) classify(o Operand, i, end int) {
	depth := r.query()
	outer, level := &r.frames[depth], len(r.frames)-1
	use := Use{Operand: o}
	argument := r.at(i-1).Is("(") || r.at(i-1).Is("distinct") && r.at(i-2).Is("(")
	function := r.at(r.top().start - 2)
	if r.at(i - 1).Is("distinct") {
		function = r.at(i - 3)
	}
	if argument = argument && level > depth && r.at(end).Is(")"); argument && function.Is("min", "max") {
		r.PicksRows = true
		r.Uses = append(r.Uses, Use{Operand: o, Role: Sorted})
		i, end, level = r.top().start-2, end+1, level-1
	}
	item := depth // the frame whose item is what is stored or returned
	if outer.in("values") && level > depth {
		item++
	}
	whole := level == item && r.frames[item].start == i && r.endsItem(end)
	switch {
	case r.at(end).Is("is") && (r.at(end+1).Is("null") || r.at(end+2).Is("null")) && !isOperator(r.at(i-1)),
		argument && function.Is("count"), whole && outer.in("group"),
		outer.in("select") && whole && depth > 0 && r.isExists(depth):
		use.Role = Counted
	case whole && outer.in("order"):
		use.Role = Sorted
	case outer.in("set") && outer.target != "":
		use.Role, use.Into, use.Part = Stored, Target{Table: outer.table, Name: outer.target}, !whole
	case outer.in("values") && outer.table != "" && level > depth:
		use.Role, use.Into, use.Part = Stored, Target{Table: outer.table, Index: r.frames[item].index}, !whole
		if use.Into.Index < len(outer.columns) {
			use.Into.Name = outer.columns[use.Into.Index]
		}
	case outer.in("where", "on", "having", "if", "elsif"), outer.in("select", "returning") && r.compares(outer.start):
		use.Role = Tested
	case outer.in("select", "returning") && outer.client && (whole || sqltext.Has(r.item(outer.start), "as")):
		use.Role, use.Into.Name, use.Part = Returned, r.resultName(outer.start), !whole
	}
	r.Uses = append(r.Uses, use)
}

func (r *reader) endsItem(i int) bool {
	token := r.at(i)
	return token.Text == "" || token.Is(",", ")", ";", "as", "asc", "desc", "nulls") || token.Is(clauses...)
}

// isExists reports whether a frame is the query of an EXISTS.
func (r *reader) isExists(depth int) bool {
	i := r.frames[depth].start
	for i > 0 && !r.at(i).Is("select") {
		i--
	}
	return r.at(i-1).Is("(") && r.at(i-2).Is("exists")
}

// item is the tokens of the select list's item that starts at i, less what stands in brackets.
func (r *reader) item(i int) []sqltext.Token {
	var outer []sqltext.Token
	for depth := 0; i < len(r.tokens); i++ {
		switch token := r.at(i); {
		case token.Is("(", "["):
			depth++
		case depth > 0 && token.Is(")", "]"):
			depth--
		case depth > 0:
		case token.Is(",", ")", ";") || token.Is(clauses...) && !r.at(i-1).Is(".", "as"):
			return outer
		default:
			outer = append(outer, token)
		}
	}
	return outer
}

// compares reports whether an item is a yes or a no.
func (r *reader) compares(start int) bool {
	item := r.item(start)
	return sqltext.Has(item, "<", ">", "<=", ">=", "between") && !sqltext.Has(item, "case")
}

// resultName is what PostgreSQL calls an item: its alias, or else the column or function in it.
func (r *reader) resultName(start int) string {
	item := r.item(start)
	for len(item) > 2 && item[len(item)-2].Is("::") {
		item = item[:len(item)-2]
	}
	return sqltext.At(item, len(item)-1).Value()
}
