package footprint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// plan is what PostgreSQL's plan for a statement, with its values, says of the
// rows that it can meet. Views are expanded in it, names are resolved, and
// constants are carried across joins.
type plan struct {
	scans    []*planScan
	joins    []join
	advisory []advisoryLock
	// plain means that it only scans, sorts, locks and writes.
	plain bool
	// whole means that no part of it is skipped or cut short.
	whole bool
}

// planScan is one scan of a table.
type planScan struct {
	table    *Relation
	alias    string
	test     *expression // nil picks all rows
	exact    bool        // no part of its condition was left out
	estimate float64
}

// node is a node of EXPLAIN's output.
type node struct {
	Type         string `json:"Node Type"`
	Relationship string `json:"Parent Relationship"`
	Subplan      string `json:"Subplan Name"`
	Schema       string
	Relation     string `json:"Relation Name"`
	Alias        string
	Rows         float64 `json:"Plan Rows"`
	Output       []string
	Filter       string
	OneTime      string `json:"One-Time Filter"`
	Call         string `json:"Function Call"`
	JoinType     string `json:"Join Type"`
	JoinFilter   string `json:"Join Filter"`
	HashCond     string `json:"Hash Cond"`
	MergeCond    string `json:"Merge Cond"`
	Pruned       int    `json:"Subplans Removed"`
	Plans        []*node
}

// walk is n and all below it.
func (n *node) walk() []*node {
	all := []*node{n}
	for _, child := range n.Plans {
		all = append(all, child.walk()...)
	}
	return all
}

// plan gives nil for a statement that PostgreSQL cannot plan on racedemo's connection.
func (a *Analyzer) plan(q worker.Query) *plan {
	id := fmt.Sprintf("%q %v %v %#v", q.SQL, q.Types, q.Formats, q.Values)
	if p, ok := a.plans[id]; ok {
		return p
	}
	const remembered, longest = 5000, 1 << 20
	if len(id) > longest {
		return nil
	}
	if len(a.plans) == remembered {
		clear(a.plans)
	}
	a.plans[id] = a.explain(q)
	return a.plans[id]
}

func (a *Analyzer) explain(q worker.Query) *plan {
	q.SQL = "EXPLAIN (VERBOSE, FORMAT JSON) " + q.SQL
	q.Types = append(slices.Clone(q.Types), make([]uint32, max(0, len(q.Values)-len(q.Types)))...)
	rows, ok := a.server.ask(planSettings, q)
	var explained []struct{ Plan *node }
	if !ok || len(rows) != 1 || json.Unmarshal(rows[0][0], &explained) != nil || len(explained) != 1 || explained[0].Plan == nil {
		return nil
	}
	p, nodes := &plan{plain: true, whole: true}, explained[0].Plan.walk()
	for _, n := range nodes {
		if n.Pruned > 0 { // by a setting or a time, which may differ for the worker
			return nil
		}
		simple := n.OneTime == "" && n.Subplan == ""
		common := slices.Contains([]string{"Seq Scan", "Result", "Sort", "LockRows", "ModifyTable"}, n.Type)
		p.plain, p.whole = p.plain && simple && (common || n.Type == "Limit"), p.whole && simple && (common || n.Type == "Aggregate")
		for _, text := range append([]string{n.Filter, n.OneTime, n.Call}, n.Output...) {
			p.addAdvisory(text)
		}
		i := slices.IndexFunc(a.catalog.relations[key(n.Relation)], func(r *Relation) bool { return r.Schema == n.Schema && r.Name == n.Relation })
		if i >= 0 && n.Type != "ModifyTable" && a.catalog.relations[key(n.Relation)][i].stored() {
			p.scans = append(p.scans, a.readScan(n, a.catalog.relations[key(n.Relation)][i]))
		}
	}
	p.findJoins(nodes)
	return p
}

// readScan keeps the parts of a scan's condition that depend on its row alone.
// Leaving a part out only makes the condition pick more rows.
func (a *Analyzer) readScan(n *node, table *Relation) *planScan {
	scan := &planScan{table: table, alias: n.Alias, exact: n.Type == "Seq Scan" && table.OnRead == "", estimate: n.Rows}
	var kept []string
	for _, part := range conjuncts(n.Filter) {
		if sql, ok := a.aboutRow(part, scan); ok {
			kept = append(kept, sql)
		} else {
			scan.exact = false
		}
	}
	if kept != nil {
		scan.test = table.expression(strings.Join(kept, " AND "))
	}
	return scan
}

// conjuncts cuts a condition at its outermost ANDs. EXPLAIN brackets every operation.
func conjuncts(text string) [][]sqltext.Token {
	tokens := sqltext.Tokens(text)
	if len(tokens) == 0 {
		return nil
	}
	parts := split(tokens, "and")
	if len(parts) == 1 {
		return [][]sqltext.Token{tokens}
	}
	return parts
}

// split cuts a bracketed expression at each word that stands directly in those brackets.
func split(tokens []sqltext.Token, word string) [][]sqltext.Token {
	var parts [][]sqltext.Token
	depth, start := 0, 1
	for i, token := range tokens {
		switch {
		case token.Is("(", "[", "case"):
			depth++
		case token.Is(")", "]", "end"):
			depth--
		case depth == 1 && token.Is(word):
			parts, start = append(parts, tokens[start:i]), i+1
		}
		if depth == 0 && i < len(tokens)-1 || !tokens[0].Is("(") {
			return [][]sqltext.Token{tokens}
		}
	}
	return append(parts, tokens[start:len(tokens)-1])
}

// pureWords are the keywords whose meaning depends on no session and no other row.
// EXPLAIN prints keywords in capitals, and quotes any name that has one.
var pureWords = strings.Fields(`AND OR NOT IS NULL ANY ALL ARRAY TRUE FALSE UNKNOWN DISTINCT FROM
	CASE WHEN THEN ELSE END COALESCE NULLIF GREATEST LEAST COLLATE TRIM BOTH`)

// aboutRow rewrites an expression with no alias before its columns. It reports
// false if the expression depends on anything but the scan's row.
func (a *Analyzer) aboutRow(tokens []sqltext.Token, scan *planScan) (string, bool) {
	var sql []string
	for i := 0; i < len(tokens); i++ {
		token, name := tokens[i], tokens[i].Value()
		isType := at(tokens, i-1).Is("::") || at(tokens, i-1).Is(".") && at(tokens, i-3).Is("::")
		switch {
		case token.Kind == sqltext.Placeholder, token.Kind == sqltext.Variable:
			return "", false
		case !isName(token):
		case isType:
			if strings.HasPrefix(name, "time") || strings.HasPrefix(name, "reg") || name == "interval" {
				return "", false
			}
		case token.Kind == sqltext.Word && token.Text != name:
			if !slices.Contains(pureWords, token.Text) {
				return "", false
			}
		case at(tokens, i+1).Is("("):
			if name != "varying" && !a.immutable(name) {
				return "", false
			}
		case at(tokens, i+1).Is(".") && !at(tokens, i+3).Is("(") && !at(tokens, i-1).Is("collate"):
			i += 2
			column := scan.table.column(at(tokens, i).Value())
			if name != scan.alias || column < 0 || scan.table.Columns[column].Unstable {
				return "", false
			}
			token.Text = quoteName(scan.table.Columns[column].Name)
		}
		sql = append(sql, token.Text)
	}
	return strings.Join(sql, " "), true
}

// immutable reports whether every function with that name is a plain one whose result depends on its arguments alone.
func (a *Analyzer) immutable(name string) bool {
	if _, known := a.pure[name]; !known {
		rows, ok := a.server.query("SELECT FROM pg_catalog.pg_proc WHERE proname = " + sqltext.Quote(name) +
			" HAVING pg_catalog.bool_and(provolatile = 'i' AND prokind = 'f' AND NOT proretset)")
		// A function of the user's may be called immutable and still read tables.
		a.pure[name] = ok && len(rows) == 1 && a.catalog.functions[key(name)] == nil
	}
	return a.pure[name]
}
