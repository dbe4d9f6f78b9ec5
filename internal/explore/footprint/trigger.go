package footprint

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// triggerStatements finds the statements of a simple trigger: one that runs after
// each row, assigns nothing, and reaches tables only in plain writes. With the
// row written in for NEW and OLD, PostgreSQL can plan those like any others.
func (c *Catalog) triggerStatements(f *Function) (statements []string, simple bool) {
	tokens := sqltext.Tokens(f.Body)
	if !f.AfterRow || f.Language != "plpgsql" || strings.TrimSpace(f.Header) != "" || sqltext.Has(tokens, "declare", "for", "loop", "#") {
		return nil, false
	}
	for i := 0; i < len(tokens); i++ {
		starts := at(tokens, i-1).Is(";", "begin", "then", "else")
		if starts && sqltext.Classify(tokens[i:]) == sqltext.Write {
			length := slices.IndexFunc(tokens[i:], func(token sqltext.Token) bool { return token.Is(";") })
			if length < 0 {
				return nil, false
			}
			statements = append(statements, f.Body[tokens[i].Offset:tokens[i+length].Offset])
			i += length
		} else if starts && tokens[i].Is("new", "old") || tokens[i].Is("into") || isName(tokens[i]) && c.relations[key(tokens[i].Value())] != nil {
			return nil, false
		}
	}
	return statements, true
}

// triggerScans gives the scans of the simple triggers that some changes may have fired.
func (a *Analyzer) triggerScans(changes []*change) ([]scan, bool) {
	var scans []scan
	for _, c := range changes {
		for _, f := range a.catalog.Functions {
			if !f.simple || !slices.Contains(c.table.Triggers, f.OID) {
				continue
			}
			for _, sql := range f.statements {
				s := a.catalog.Analyse(sql)
				if !s.scans(outer) {
					continue
				}
				if c.unknown() || s.misplanned || s.asksLocks {
					return nil, false
				}
				p := a.plan(worker.Query{SQL: c.fillIn(sql)})
				if p == nil {
					return nil, false
				}
				scans = append(scans, a.plannedScans(s, p)...)
			}
		}
	}
	return scans, true
}

// fillIn writes the change's values in place of NEW.column and OLD.column.
func (c *change) fillIn(sql string) string {
	tokens := sqltext.Tokens(sql)
	for i := len(tokens) - 3; i >= 0; i-- {
		column := c.table.column(tokens[i+2].Value())
		if !tokens[i].Is("new", "old") || !tokens[i+1].Is(".") || column < 0 {
			continue
		}
		version, literal := c.old, null
		if tokens[i].Is("new") {
			version = c.new
		}
		if version != nil {
			literal = version.values[column]
		}
		sql = sql[:tokens[i].Offset] + "(" + c.table.Columns[column].cast(literal) + ")" + sql[tokens[i+2].End():]
	}
	return sql
}
