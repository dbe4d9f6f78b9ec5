package expr

import (
	"fmt"
	"strconv"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// maxText stops a few lines of \set x :x || :x from filling the memory.
const maxText = 16 << 20

// Env gives an expression its variables and its random numbers.
type Env interface {
	Lookup(name string) (Value, bool)
	// Random returns a number from lo to hi inclusive. hi-lo+1 is positive.
	Random(lo, hi int64) int64
}

// Expr is a parsed expression. It never changes, so workers can share it.
type Expr struct {
	source    string
	root      node
	variables []string
	random    bool
}

// node computes one part of an expression.
type node func(Env) (Value, error)

// Eval computes the expression.
func (e *Expr) Eval(env Env) (Value, error) { return e.root(env) }

// Test computes the expression as a condition. NULL counts as false.
func (e *Expr) Test(env Env) (bool, error) {
	v, err := e.root.truth(env)
	return v.Text == "true", err
}

// Variables returns the names that the expression reads, each once.
func (e *Expr) Variables() []string { return e.variables }

// Decides returns the variables that the expression reads other than as in ":x IS NULL".
func (e *Expr) Decides() []string {
	var names []string
	tokens := sqltext.Tokens(e.source)
	for i, token := range tokens {
		// In 1 / :x IS NULL the test is of the quotient.
		tested := sqltext.At(tokens, i+1).Is("is") && (i == 0 || tokens[i-1].Is("(", "not", "and", "or"))
		if token.Kind == sqltext.Variable && !tested {
			name, _ := token.Variable()
			names = append(names, name)
		}
	}
	return names
}

// Random reports whether the expression draws a random number.
func (e *Expr) Random() bool { return e.random }

// String returns the expression as written, without comments.
func (e *Expr) String() string { return e.source }

// Describe returns the expression with the value of each variable after its name.
func (e *Expr) Describe(env Env) string {
	var text strings.Builder
	end := 0
	for _, token := range sqltext.Tokens(e.source) {
		if token.Kind != sqltext.Variable {
			continue
		}
		v, err := variable(token)(env)
		if err != nil {
			continue
		}
		shown := v.Literal()
		if v.Kind == Number {
			shown = v.Text
		}
		name, _ := token.Variable()
		text.WriteString(e.source[end:token.Offset] + name + " (" + shown + ")")
		end = token.End()
	}
	return text.String() + e.source[end:]
}

func (n node) truth(env Env) (Value, error) {
	v, err := n(env)
	if err != nil {
		return Value{}, err
	}
	return v.truth()
}

func constant(v Value) node {
	return func(Env) (Value, error) { return v, nil }
}

func variable(token sqltext.Token) node {
	name, asText := token.Variable()
	return func(env Env) (Value, error) {
		v, ok := env.Lookup(name)
		switch {
		case !ok:
			return Value{}, fmt.Errorf("unknown variable :%s", name)
		case asText:
			return v.AsText(), nil
		}
		return v, nil
	}
}

func not(operand node) node {
	return func(env Env) (Value, error) {
		v, err := operand.truth(env)
		if v.Kind == Null {
			return Value{}, err
		}
		return Boolean(v.Text != "true"), err
	}
}

func isNull(operand node, want bool) node {
	return func(env Env) (Value, error) {
		v, err := operand(env)
		return Boolean((v.Kind == Null) == want), err
	}
}

// logical is OR when true decides it, and AND when false does.
func logical(decisive Value, left, right node) node {
	return func(env Env) (Value, error) {
		a, err := left.truth(env)
		if err != nil || a.Text == decisive.Text {
			return decisive, err
		}
		b, err := right.truth(env)
		if a.Kind == Null && b.Text != decisive.Text {
			return Value{}, err
		}
		return Value{Kind: b.Kind, Text: b.Text}, err
	}
}

// strict is an operation whose result is NULL when either operand is.
func strict(left, right node, apply func(env Env, a, b Value) (Value, error)) node {
	return func(env Env) (Value, error) {
		a, err := left(env)
		if err != nil {
			return Value{}, err
		}
		b, err := right(env)
		if err != nil || a.Kind == Null || b.Kind == Null {
			return Value{}, err
		}
		return apply(env, a, b)
	}
}

func binary(operator string, left, right node) node {
	switch operator {
	case "and", "or":
		return logical(Boolean(operator == "or"), left, right)
	case "||":
		return strict(left, right, concatenate)
	case "+", "-", "*", "/", "%":
		return strict(left, right, func(_ Env, a, b Value) (Value, error) {
			a, b, err := both(Value.number, a, b)
			if err != nil {
				return Value{}, err
			}
			return calculate(operator, a, b)
		})
	}
	// A comparison spells out the orders it accepts: <> is "less or greater".
	accepts := strings.Replace(operator, "!=", "<>", 1)
	return strict(left, right, func(_ Env, a, b Value) (Value, error) {
		order, err := compare(a, b)
		return Boolean(strings.IndexByte(accepts, "<=>"[order+1]) >= 0), err
	})
}

func both(convert func(Value) (Value, error), a, b Value) (x, y Value, err error) {
	if x, err = convert(a); err == nil {
		y, err = convert(b)
	}
	return x, y, err
}

func compare(a, b Value) (order int, err error) {
	switch {
	case a.Kind == Bool && b.Kind == Number, a.Kind == Number && b.Kind == Bool:
		return 0, fmt.Errorf("cannot compare %s with %s", a.brief(), b.brief())
	case a.Kind == Number || b.Kind == Number:
		if a, b, err = both(Value.number, a, b); err != nil {
			return 0, err
		}
		return compareNumbers(a, b)
	case a.Kind == Bool || b.Kind == Bool:
		a, b, err = both(Value.truth, a, b)
	}
	return strings.Compare(a.Text, b.Text), err
}

func concatenate(_ Env, a, b Value) (Value, error) {
	if len(a.Text)+len(b.Text) > maxText {
		return Value{}, fmt.Errorf("|| makes a text longer than %d MiB", maxText>>20)
	}
	return String(a.Text + b.Text), nil
}

func random(env Env, a, b Value) (Value, error) {
	lo, loErr := strconv.ParseInt(a.Text, 10, 64)
	hi, hiErr := strconv.ParseInt(b.Text, 10, 64)
	problem := ""
	switch {
	case loErr != nil || hiErr != nil:
		problem = "needs two 64-bit integers"
	case lo > hi:
		problem = "has an empty range"
	case hi-lo+1 <= 0:
		problem = "has too wide a range"
	default:
		return Int(env.Random(lo, hi)), nil
	}
	return Value{}, fmt.Errorf("random(%s, %s) %s", a.brief(), b.brief(), problem)
}
