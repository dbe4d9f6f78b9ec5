package testbed

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// vet refuses a @never that asks a question where it should select the wrong
// rows. Its answer would be a row, so right code would be called broken.
func (s *Testbed) vet(ctx context.Context, pos race.Pos, sql string, columns []pgconn.FieldDescription) error {
	tokens := sqltext.Tokens(sql)
	if !yesOrNo(tokens, columns) {
		always, err := s.alwaysReturnsRow(ctx, sql, tokens)
		if err != nil || !always {
			return err
		}
	}
	return pos.Errorf("this @never returns a row whether or not anything is wrong, and any row counts as a violation\n" +
		"select only the rows that must not exist: move the yes/no condition into WHERE or HAVING,\n" +
		"as in SELECT count(*) FROM orders HAVING count(*) > 5")
}

// outermost drops whatever stands in parentheses.
func outermost(tokens []sqltext.Token) []sqltext.Token {
	var outer []sqltext.Token
	depth := 0
	for _, token := range tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0:
			outer = append(outer, token)
		}
	}
	return outer
}

// yesOrNo recognises a query that computes a boolean in place of filtering by it.
func yesOrNo(tokens []sqltext.Token, columns []pgconn.FieldDescription) bool {
	computes := slices.ContainsFunc(columns, func(column pgconn.FieldDescription) bool {
		return column.DataTypeOID == pgtype.BoolOID && column.TableOID == 0
	})
	outer := outermost(tokens)
	filters := sqltext.Has(outer, "where", "having", "join", "except", "intersect")
	constant := false // as in SELECT true FROM ... WHERE
	for i := 1; i < len(outer); i++ {
		constant = constant || outer[i-1].Is("select") && outer[i].Is("true", "false")
	}
	// A subquery or a CTE may have done the filtering.
	plain := len(outer) == len(tokens)
	return computes && (len(columns) == 1 && !constant || !filters && plain)
}

// alwaysReturnsRow recognises an aggregate with no HAVING, and a SELECT with
// neither a table nor a condition.
func (s *Testbed) alwaysReturnsRow(ctx context.Context, sql string, tokens []sqltext.Token) (bool, error) {
	outer := outermost(tokens)
	if sqltext.Has(outer, "having", "group", "except", "intersect") {
		return false, nil
	}
	answer := s.Conn.ExecParams(ctx, "EXPLAIN (FORMAT JSON, COSTS OFF) "+sql, nil, nil, nil, nil).Read()
	if answer.Err != nil {
		return false, answer.Err
	}
	var plans []struct {
		Plan struct {
			Node      string `json:"Node Type"`
			Strategy  string
			Filter    string
			Condition string `json:"One-Time Filter"`
			Plans     []struct {
				Relationship string `json:"Parent Relationship"`
			}
		}
	}
	if err := json.Unmarshal(answer.Rows[0][0], &plans); err != nil {
		return false, err
	}
	top := plans[0].Plan
	if top.Node == "Aggregate" {
		return top.Strategy == "Plain" && top.Filter == "", nil
	}
	for _, child := range top.Plans {
		if child.Relationship == "Outer" {
			return false, nil
		}
	}
	// A condition on params alone is folded away, and may be meant to fail.
	folded := sqltext.Has(outer, "where") && len(top.Plans) == 0
	return top.Node == "Result" && top.Condition == "" && !folded, nil
}
