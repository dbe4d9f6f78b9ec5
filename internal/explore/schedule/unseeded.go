package schedule

import (
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/syntax/sqltext"
)

var unseededCall = regexp.MustCompile(`(?i)\b(gen_random_uuid|uuid_generate_v4|uuidv4|gen_random_bytes)\s*\(`)

// Unseeded names a random function that no seed controls, if the workers store its
// values and they or the rules go by the order of those. Equal values never come up,
// so nothing else about them can change an outcome.
func (r *Runner) Unseeded() string {
	var sources []string
	for number := 1; number <= r.trial.Workers; number++ {
		sources = append(sources, r.testbed.Group.Describe(number).Sources...)
	}
	for _, never := range r.trial.Strategy.Nevers {
		sources = append(sources, never.Query.SQL)
	}
	for _, sql := range sources {
		code := r.withFunctions(sql)
		if call := unseededCall.FindStringSubmatch(code); call != nil && ordersBy(code, call[1]) {
			return strings.ToLower(call[1])
		}
		for _, table := range r.catalog.Analyse(sql).Written {
			call := unseededCall.FindStringSubmatch(code + " " + table.OnWrite)
			if call != nil && sqltext.Has(sqltext.Tokens(code), "insert", "merge") && r.ordersByUUID(sources, table) {
				return strings.ToLower(call[1])
			}
		}
	}
	return ""
}

func (r *Runner) withFunctions(sql string) string {
	for _, function := range r.catalog.Analyse(sql).Functions {
		sql += ";" + function.Body
	}
	return sql
}

func (r *Runner) ordersByUUID(sources []string, table *footprint.Relation) bool {
	return slices.ContainsFunc(sources, func(sql string) bool {
		return slices.Contains(r.catalog.Analyse(sql).Read, table) && slices.ContainsFunc(table.Columns, func(column footprint.Column) bool {
			return (column.Type == "uuid" || column.Random) && ordersBy(r.withFunctions(sql), column.Name)
		})
	})
}

// ordersBy reports whether SQL sorts by a name, or compares it for size.
func ordersBy(sql, name string) bool {
	tokens, sorting := sqltext.Tokens(sql), false
	for i, token := range tokens {
		before := sqltext.At(tokens, i-1)
		if before.Is(".") {
			before = sqltext.At(tokens, i-3)
		}
		sorting = token.Is("by") && before.Is("order") || sorting && !token.Is(")", ";", "limit", "offset", "for", "fetch")
		if strings.EqualFold(token.Value(), name) && token.Kind != sqltext.String && (sorting || before.Is("<", ">", "<=", ">=") ||
			sqltext.At(tokens, i+1).Is("<", ">", "<=", ">=") || before.Is("(") && sqltext.At(tokens, i-2).Is("min", "max")) {
			return true
		}
	}
	return false
}
