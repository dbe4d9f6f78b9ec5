package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

const (
	maxDepth  = 64
	maxTokens = 10_000 // 1+1+1... is as deep to evaluate as it is long
)

// How tightly operators bind, loosest first, as in SQL.
const (
	bindsOr = iota + 1
	bindsAnd
	bindsNot
	bindsIs
	bindsComparison
	bindsConcatenation
	bindsSum
	bindsProduct
	bindsSign
)

func binding(token sqltext.Token) int {
	switch {
	case token.Is("or"):
		return bindsOr
	case token.Is("and"):
		return bindsAnd
	case token.Is("is"):
		return bindsIs
	case token.Is("=", "<>", "!=", "<", "<=", ">", ">="):
		return bindsComparison
	case token.Is("||"):
		return bindsConcatenation
	case token.Is("+", "-"):
		return bindsSum
	case token.Is("*", "/", "%"):
		return bindsProduct
	}
	return 0
}

// Parse reads an expression.
func Parse(src string) (*Expr, error) {
	tokens, err := tokenize(src)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens, expr: &Expr{source: sqltext.Compact(src)}}
	if p.expr.root, err = p.expression(bindsOr); err != nil {
		return nil, err
	}
	if len(p.tokens) > 0 {
		return nil, p.expected("an operator")
	}
	return p.expr, nil
}

func tokenize(src string) ([]sqltext.Token, error) {
	var tokens []sqltext.Token
	scanner := sqltext.NewScanner(src)
	for token := range scanner.All() {
		switch {
		case scanner.Unclosed():
			return nil, fmt.Errorf("%s is never closed", brief(token.Text))
		case token.Kind == sqltext.Comment:
			continue
		case token.Kind == sqltext.Symbol:
			// In 2*-1 the sign is not part of the operator.
			signs := token.Text[max(1, len(strings.TrimRight(token.Text, "+-"))):]
			token.Text = strings.TrimSuffix(token.Text, signs)
			tokens = append(tokens, token)
			for sign := range strings.SplitSeq(signs, "") {
				tokens = append(tokens, sqltext.Token{Kind: sqltext.Symbol, Text: sign})
			}
		default:
			tokens = append(tokens, token)
		}
		if len(tokens) > maxTokens {
			return nil, fmt.Errorf("the expression has more than %d parts", maxTokens)
		}
	}
	return tokens, nil
}

type parser struct {
	tokens []sqltext.Token // those not read yet
	depth  int
	expr   *Expr
}

func (p *parser) accept(words ...string) bool {
	if len(p.tokens) == 0 || !p.tokens[0].Is(words...) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expected(what string) error {
	if len(p.tokens) == 0 {
		return fmt.Errorf("expected %s at the end of the expression", what)
	}
	found, hint := p.tokens[0], ""
	switch {
	case found.Is("=="):
		hint = "\nwrite = to compare"
	case found.Is("&&", "!"):
		hint = "\nwrite AND, OR and NOT, as in SQL"
	case found.Is("::", "select", "in", "between", "like", "case"),
		found.Kind == sqltext.Word && len(p.tokens) > 1 && p.tokens[1].Is("("):
		hint = "\nlet PostgreSQL compute it: SELECT ... AS name \\gset"
	case found.Kind == sqltext.Word && what == "a value":
		hint = fmt.Sprintf("\nwrite :%[1]s for a variable, or '%[1]s' for text", brief(found.Text))
	case found.Kind == sqltext.QuotedName:
		hint = "\ntext goes in single quotes"
	}
	return fmt.Errorf("expected %s, found %s%s", what, brief(found.Text), hint)
}

// expression reads operands joined by operators that bind at least as tightly as loosest.
func (p *parser) expression(loosest int) (node, error) {
	left, err := p.operand()
	for last := 0; err == nil && len(p.tokens) > 0; {
		operator := p.tokens[0]
		binds := binding(operator)
		if binds < loosest {
			break
		}
		p.tokens = p.tokens[1:]
		switch {
		case binds == bindsComparison && last == bindsComparison:
			return nil, errors.New("comparisons cannot be chained\njoin them with AND")
		case binds == bindsIs:
			left = isNull(left, !p.accept("not"))
			if !p.accept("null") {
				return nil, p.expected("NULL")
			}
		default:
			var right node
			right, err = p.expression(binds + 1)
			left = binary(operator.Value(), left, right)
		}
		last = binds
	}
	return left, err
}

// nested reads an expression one level down, and the closing symbol if there is one.
func (p *parser) nested(loosest int, closing string) (node, error) {
	if p.depth == maxDepth {
		return nil, fmt.Errorf("the expression is nested more than %d deep", maxDepth)
	}
	p.depth++
	inner, err := p.expression(loosest)
	p.depth--
	if err == nil && closing != "" && !p.accept(closing) {
		err = p.expected(`"` + closing + `"`)
	}
	return inner, err
}

func (p *parser) operand() (node, error) {
	if len(p.tokens) == 0 {
		return nil, p.expected("a value")
	}
	token := p.tokens[0]
	switch {
	case p.accept("("):
		return p.nested(bindsOr, ")")
	case p.accept("not"):
		inner, err := p.nested(bindsNot, "")
		return not(inner), err
	case p.accept("-", "+"):
		inner, err := p.nested(bindsSign, "")
		return binary(token.Text, constant(Int(0)), inner), err
	case p.accept("null"):
		return constant(Value{}), nil
	case p.accept("true", "on", "yes"):
		return constant(Boolean(true)), nil
	case p.accept("false", "off", "no"):
		return constant(Boolean(false)), nil
	case p.accept("random"):
		return p.random()
	case token.Kind != sqltext.Number && token.Kind != sqltext.String && token.Kind != sqltext.Variable:
		return nil, p.expected("a value")
	}
	p.tokens = p.tokens[1:]
	switch token.Kind {
	case sqltext.Number:
		number, err := parseNumber(strings.ReplaceAll(token.Text, "_", ""))
		return constant(number), err
	case sqltext.String:
		return constant(String(token.Value())), nil
	}
	if name, _ := token.Variable(); !slices.Contains(p.expr.variables, name) {
		p.expr.variables = append(p.expr.variables, name)
	}
	return variable(token), nil
}

func (p *parser) random() (node, error) {
	if !p.accept("(") || p.accept(")") {
		return nil, errors.New("random needs its range, as in random(1, 10)")
	}
	lo, err := p.nested(bindsOr, ",")
	if err != nil {
		return nil, err
	}
	hi, err := p.nested(bindsOr, ")")
	p.expr.random = true
	return strict(lo, hi, random), err
}
