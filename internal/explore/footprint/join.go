package footprint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// join says that a row of one scan matters only if a column of it equals a
// column of some row that another scan picks.
type join struct{ to, from joinSide }

type joinSide struct {
	scan *planScan
	sql  *expression
}

// findJoins reads the equalities between the columns of two scans.
func (p *plan) findJoins(nodes []*node) {
	results := map[string]string{} // what each subquery that runs once returns
	var merged []string            // EXPLAIN names a column of a UNION after its first branch alone
	for _, n := range nodes {
		if slices.Contains([]string{"Append", "Merge Append", "Recursive Union", "SetOp"}, n.Type) {
			for _, below := range n.walk() {
				merged = append(merged, below.Alias)
			}
		}
		if name := initPlan.FindStringSubmatch(n.Subplan); name != nil && len(n.Output) == 1 {
			results[cmp.Or(name[2], "( "+name[1]+" ) . col1")] = n.Output[0]
		}
	}
	for _, n := range nodes {
		narrowed := n.narrowed()
		for _, text := range []string{n.HashCond, n.MergeCond, n.JoinFilter, n.scanFilter()} {
			for _, part := range conjuncts(text) {
				sides := split(part, "=")
				if len(sides) != 2 {
					continue
				}
				left, right := p.side(sides[0], results), p.side(sides[1], results)
				for _, j := range []join{{left, right}, {right, left}} {
					if j.to.scan != nil && j.from.scan != nil && j.to.scan != j.from.scan &&
						slices.Contains(narrowed, j.to.scan.alias) && !slices.Contains(merged, j.from.scan.alias) {
						p.joins = append(p.joins, j)
					}
				}
			}
		}
	}
}

var initPlan = regexp.MustCompile(`^(InitPlan \d+)(?: \(returns (\$\d+)\))?$`)

func (n *node) scanFilter() string {
	if n.Relation == "" {
		return ""
	}
	return n.Filter
}

// narrowed lists the scans whose rows cannot matter unless they meet n's conditions.
// That leaves out the side of an outer join that is kept whole.
func (n *node) narrowed() []string {
	aliases := []string{n.Alias}
	for _, child := range n.Plans {
		kept := map[string]string{"Left": "Outer", "Anti": "Outer", "Right": "Inner", "Right Anti": "Inner", "Full": child.Relationship}
		if n.JoinType != "" && child.Subplan == "" && kept[n.JoinType] != child.Relationship {
			aliases = append(aliases, child.passedOn()...)
		}
	}
	return aliases
}

// passedOn lists the scans whose rows n hands on one by one. Below a limit or an
// aggregate, a row matters even if it is not joined.
func (n *node) passedOn() []string {
	if n.Relation != "" && n.Type != "ModifyTable" {
		return []string{n.Alias}
	}
	var aliases []string
	for _, child := range n.Plans {
		if child.Subplan == "" && (n.JoinType != "" || slices.Contains([]string{"Hash", "Sort", "Materialize", "Memoize"}, n.Type)) {
			aliases = append(aliases, child.passedOn()...)
		}
	}
	return aliases
}

// plainColumn matches a column, or one cast to a type that no setting affects. Either is NULL where the column is.
var plainColumn = regexp.MustCompile(`^(?:\S+ \. \S+|\( \S+ \. \S+ \) :: (text|bigint|integer|numeric))$`)

func (p *plan) side(tokens []sqltext.Token, results map[string]string) joinSide {
	if result, ok := results[spaced(tokens)]; ok {
		// The subquery's own rows are not narrowed by what is compared with its result.
		tokens = sqltext.Tokens(result)
	}
	match := plainColumn.FindStringSubmatch(spaced(tokens))
	if match == nil {
		return joinSide{}
	}
	if match[1] != "" {
		tokens = tokens[1:]
	}
	for _, scan := range p.scans {
		if column := scan.table.column(at(tokens, 2).Value()); scan.alias == tokens[0].Value() && column >= 0 && !scan.table.Columns[column].Unstable {
			return joinSide{scan, scan.table.expression(strings.TrimSuffix(quoteName(tokens[2].Value())+"::"+match[1], "::"))}
		}
	}
	return joinSide{}
}

func spaced(tokens []sqltext.Token) string {
	words := make([]string, len(tokens))
	for i, token := range tokens {
		words[i] = token.Text
	}
	return strings.Join(words, " ")
}

// tests gives each scan's test, narrowed through the joins by the rows that the
// tables hold now. A change to those rows conflicts with the scan that picks
// them, so the narrowing holds in every order that the search skips. That needs
// the scans to be narrowed one after another, and never in a circle.
func (a *Analyzer) tests(p *plan) map[*planScan]*expression {
	tests := map[*planScan]*expression{}
	sources := map[*planScan][]*row{}
	left := slices.SortedStableFunc(slices.Values(p.scans), func(x, y *planScan) int {
		return cmp.Or(cmp.Compare(rank(x.test == nil), rank(y.test == nil)), cmp.Compare(x.estimate, y.estimate))
	})
	usable := func(j join) bool { return sources[j.from.scan] != nil && slices.Contains(left, j.to.scan) }
	for len(left) > 0 {
		next := left[0]
		if i := slices.IndexFunc(p.joins, usable); i >= 0 {
			next = p.joins[i].to.scan
		}
		tests[next] = next.test
		for _, j := range p.joins {
			if j.to.scan == next && usable(j) {
				tests[next] = j.narrow(tests[next], sources[j.from.scan])
			}
		}
		left = slices.DeleteFunc(left, func(scan *planScan) bool { return scan == next })
		feeds := slices.ContainsFunc(p.joins, func(j join) bool { return j.from.scan == next && slices.Contains(left, j.to.scan) })
		if feeds && tests[next] != nil && slices.ContainsFunc(left, func(scan *planScan) bool { return scan.table.traced }) {
			sources[next] = a.visible(next.table, tests[next])
		}
	}
	return tests
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

func (j join) narrow(test *expression, rows []*row) *expression {
	sql := "false"
	if len(rows) > 0 {
		sql = j.to.sql.sql + " IN (SELECT " + j.from.sql.sql + " FROM " + rowsAsTable(rows, j.from.sql.columns) + ")"
	}
	if test == nil {
		return &expression{sql, j.to.sql.columns}
	}
	return &expression{test.sql + " AND " + sql, slices.Compact(slices.Sorted(slices.Values(slices.Concat(test.columns, j.to.sql.columns))))}
}

// visible is every version that a test picks and that some worker could see: the
// committed ones, and those that this run has written. It is nil if that is not known.
func (a *Analyzer) visible(table *Relation, test *expression) []*row {
	rows, ok := a.committed(table, test)
	for _, c := range a.log.changes[table.Position] {
		ok = ok && !c.unknown()
		for _, version := range c.versions() {
			if ok && a.picks(condition{test: test}, version) {
				rows = append(rows, version)
			}
		}
	}
	if !ok || len(rows) > maxRows {
		return nil
	}
	return rows
}
